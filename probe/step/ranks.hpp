#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpi/protocol.hpp"
#include "support/deadline.hpp"

namespace fabric_diag {

// The beacons from one node to another were lost or held up for a while.
struct Outage {
  std::string from;
  std::string to;
};

// The running ranks, as the controller sees them.
class Ranks {
 public:
  virtual ~Ranks() = default;

  // By world rank; empty for a rank that did not reply. The order's sequence is set here.
  virtual std::vector<std::optional<Reply>> exchange(Order order, Deadline deadline) = 0;
  // It has died, or let an order go unanswered.
  virtual bool is_lost(int rank) const = 0;
  // False once the step has ended or the user has interrupted.
  virtual bool usable() const = 0;
  // Those since the last call.
  virtual std::vector<Outage> take_outages() = 0;
};

}  // namespace fabric_diag
