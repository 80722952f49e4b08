// What the ranks' TCP connections carry and lose, and whether it queues on its way out.
#pragma once

#include <set>

#include "collect/meters/device_meter.hpp"
#include "collect/running/connections.hpp"
#include "collect/running/tasks.hpp"

namespace fabric_diag {

class TcpMeter {
 public:
  // Whether the queues are worth a look: the ranks have sent something lately.
  bool is_in_use() const { return is_in_use_; }
  // A queue's length is only that of the moment, so this is called several times for a sample.
  void glance_at_queues();

  // `age_seconds` is how long the ranks have run. `devices` has just been read.
  void read(const std::vector<RunningTask>& tasks, const DeviceMeter& devices, double seconds,
            double age_seconds, LinkSample& sample);

 private:
  // Leaves only the ranks' connections to other nodes.
  void keep_own(TcpConnections& connections, const std::vector<RunningTask>& tasks);

  std::optional<TcpConnections> last_;
  std::set<std::uint64_t> others_;  // this user's sockets that are known to be no rank's
  std::optional<std::uint64_t> timeouts_;
  bool is_in_use_ = false;
  int glances_ = 0;
  std::map<int, int> times_filled_;  // by the interface's index
};

}  // namespace fabric_diag
