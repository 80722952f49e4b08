// Lists with an item for each node. The first is stored whole, and each later one as
//   {"like": PLACE OF AN EARLIER ITEM, ...only what differs from that item}
// model_json.hpp says how a difference is read.
#pragma once

#include <functional>

#include "model/probe_run.hpp"
#include "store/model_json.hpp"

namespace fabric_diag {

void for_each_stored(const std::vector<NodeSnapshot>& nodes, const std::function<void(Json)>& take);
// `nodes` holds the items before it.
void add_stored(const Json& item, std::vector<NodeSnapshot>& nodes);

}  // namespace fabric_diag
