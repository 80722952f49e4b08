#include "collect/running/connections.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <sys/socket.h>

#include <array>

#include "collect/running/netlink.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// From netinet/tcp.h, which cannot be included beside linux/tcp.h.
constexpr unsigned kTcpEstablished = 1;
constexpr unsigned kTcpSynSent = 2;
// Of tcpi_dsack_dups, which the headers of Linux 4.18 lack.
constexpr std::size_t kNeedlessResendsOffset = 216;

std::string endpoint_text(int family, const void* address) {
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, address, text.data(), text.size());
  return text.data() + (starts_with(text.data(), kMappedIpv4) ? kMappedIpv4.size() : 0);
}

void add_connection(std::string_view body, TcpConnections& connections) {
  const auto socket = struct_at<inet_diag_msg>(body);
  TcpConnection connection{endpoint_text(socket.idiag_family, socket.id.idiag_src),
                           endpoint_text(socket.idiag_family, socket.id.idiag_dst),
                           socket.idiag_state == kTcpEstablished};
  connection.remote_port = ntohs(socket.id.idiag_dport);
  connection.is_this_users = socket.idiag_uid == ::getuid();
  const std::string_view details = netlink_attribute(body, sizeof socket, INET_DIAG_INFO);
  const auto info = struct_at<tcp_info>(details);
  connection.resending = info.tcpi_retransmits > 0;
  connection.bytes = info.tcpi_bytes_acked + info.tcpi_bytes_received;
  connection.has_received = info.tcpi_bytes_received > 0;
  connection.silent_seconds = 1e-3 * info.tcpi_last_data_recv;
  connection.sent_bytes = info.tcpi_bytes_acked;
  connection.sent_packets = info.tcpi_data_segs_out;
  connection.resent_packets = info.tcpi_total_retrans;
  connection.needless_packets =
      struct_at<std::uint32_t>(details.substr(std::min(details.size(), kNeedlessResendsOffset)));
  connections[socket.idiag_inode] = std::move(connection);
}

bool add_connections(std::uint8_t family, TcpConnections& connections) {
  const inet_diag_req_v2 wanted{family,
                                IPPROTO_TCP,
                                1U << (INET_DIAG_INFO - 1),
                                0,
                                1U << kTcpEstablished | 1U << kTcpSynSent,
                                inet_diag_sockid{}};
  return netlink_dump(NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, bytes_of(wanted),
                      [&](std::string_view body) { add_connection(body, connections); });
}

}  // namespace

TcpConnections list_tcp_connections() {
  TcpConnections connections;
  add_connections(AF_INET6, connections);  // many nodes run without IPv6
  if (!add_connections(AF_INET, connections)) throw_errno("list", "the TCP connections");
  return connections;
}

}  // namespace fabric_diag
