// The node's TCP connections, with their own byte counts: a device's counters also count what
// other jobs and file systems send.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fabric_diag {

struct TcpConnection {
  std::string local;  // addresses
  std::string remote;
  bool established = false;  // otherwise it is being set up
  bool resending = false;    // what it sent has timed out
  std::uint64_t bytes = 0;   // acknowledged and received
};

using TcpConnections = std::map<std::uint64_t, TcpConnection>;  // by the socket's inode

// Without those over the loopback interface. Throws if the kernel does not answer.
TcpConnections list_tcp_connections();

}  // namespace fabric_diag
