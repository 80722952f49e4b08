// The node's TCP connections, with their own byte counts: a device's counters also count what
// other jobs and file systems send.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "support/text.hpp"

namespace fabric_diag {

struct TcpConnection {
  std::string local;  // addresses
  std::string remote;
  bool established = false;  // otherwise it is being set up
  bool resending = false;    // what it sent has timed out
  std::uint64_t bytes = 0;   // acknowledged and received
  int remote_port = 0;
  bool has_received = false;
  double silent_seconds = 0;  // since it last received
  bool is_this_users = false;
  std::uint64_t sent_bytes = 0;
  std::uint32_t sent_packets = 0;
  std::uint32_t resent_packets = 0;
  std::uint32_t needless_packets = 0;  // of those: the peer said that it had them already

  bool is_pending() const { return !established || resending; }
  bool is_local() const { return starts_with(remote, "127.") || remote == "::1"; }
};

inline constexpr std::size_t kMostStuckConnections = 4;  // that are recorded for one rank

using TcpConnections = std::map<std::uint64_t, TcpConnection>;  // by the socket's inode

// Throws if the kernel does not answer.
TcpConnections list_tcp_connections();

}  // namespace fabric_diag
