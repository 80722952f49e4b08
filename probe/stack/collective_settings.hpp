// The settings with which each MPI chooses how to do its collectives.
#pragma once

#include "model/team_tests.hpp"
#include "stack/settings.hpp"

namespace fabric_diag {

inline constexpr const char* kHcollVariable = "OMPI_MCA_coll_hcoll_enable";

// Those of the node that overrule the library's own choice for this call.
std::vector<Setting> forced_collective_settings(const NodeSnapshot& node, CollectiveCall call);

// Takes them all back, and turns off the offloads that are on unasked. "" stands for unset.
Variables default_collective_settings(const NodeSnapshot& node);

// The first of these is that. Each of the others has another algorithm for every call.
std::vector<Variables> other_collective_settings(const NodeSnapshot& node);

}  // namespace fabric_diag
