// The decisions of `verify`: whom to test suspects against, and what the result says of each.
#pragma once

#include "model/diagnosis.hpp"
#include "model/site_record.hpp"
#include "prolog/baseline.hpp"
#include "prolog/inquiry.hpp"

namespace fabric_diag {

// With fewer, a bad link cannot be told from a bad peer.
inline constexpr std::size_t kFewestPeers = 2;

// Nodes of the partition that are in service and not `distrusted`: the idle ones first, and among
// those the neighbours of the suspects, which are likely to have the same hardware.
Nodes choose_peers(const NodeStates& states, const Nodes& suspects, const Nodes& distrusted,
                   const std::string& partition);

struct Ruling {
  std::string node;
  Standing standing = Standing::Undecided;
  std::string grounds;
  Charge charge = {};                   // of a confirmed one
  std::optional<Finding> finding = {};  // that confirmed it
  std::string drain_account = {};       // if a drain was tried

  // Not a warning, nor what its partner or its switch may have caused.
  bool is_own_fault() const;
};

// From the pair probe and from the passive check of its snapshots, since a node may have been
// drained for something that the probe's traffic never touches.
std::vector<Ruling> rule_on(const Nodes& suspects, const Nodes& peers, const Report& report,
                            const Baseline& baseline,
                            const std::map<std::string, Inquiry>& inquiries = {});

}  // namespace fabric_diag
