// A node's ports and interfaces, against how they were when the step began.
#pragma once

#include <map>

#include "model/node_sample.hpp"
#include "support/files.hpp"

namespace fabric_diag {

class DeviceMeter {
 public:
  explicit DeviceMeter(Path root);

  std::vector<std::string> addresses() const;
  // Adds the devices' rates and changes.
  void read(LinkSample& sample);
  // Of the interface with this address, in the last reading.
  SendQueue queue_at(const std::string& address) const;

 private:
  Path root_;
  // Those that had a link and an address, or lie below one that had. A container's come and go.
  std::vector<NetInterface> interfaces_;
  std::map<std::string, double> port_rates_;  // of those that were active
  std::map<std::string, double> interface_rates_;
  CounterSample earlier_;
  CounterSample last_;
};

}  // namespace fabric_diag
