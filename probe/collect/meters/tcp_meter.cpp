#include "collect/meters/tcp_meter.hpp"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <utility>

#include "collect/running/netlink.hpp"
#include "collect/running/usage.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostLossyPeers = 4;

// netstat has a line of names, then one of their values.
std::uint64_t count_tcp_timeouts() {
  const std::vector<std::string> lines = split(read_attribute("/proc/net/netstat"), "\n");
  if (lines.size() < 2) return 0;
  const std::vector<std::string> names = split(lines[0], " ");
  const std::vector<std::string> values = split(lines[1], " ");
  const auto place = static_cast<std::size_t>(std::find(names.begin(), names.end(), "TCPTimeouts") -
                                              names.begin());
  return place < values.size() ? parse_unsigned(values[place]).value_or(0) : 0;
}

std::vector<PeerLoss> worst_losses(const std::map<std::string, PeerLoss>& by_peer) {
  std::vector<PeerLoss> losses;
  for (const auto& entry : by_peer) {
    if (entry.second.resent > 0 || entry.second.is_unanswered) losses.push_back(entry.second);
  }
  std::sort(losses.begin(), losses.end(),
            [](const PeerLoss& a, const PeerLoss& b) { return a.resent > b.resent; });
  losses.resize(std::min(losses.size(), kMostLossyPeers));
  return losses;
}

}  // namespace

void TcpMeter::glance_at_queues() {
  ++glances_;
  netlink_dump(NETLINK_ROUTE, RTM_GETQDISC, bytes_of(tcmsg{}), [&](std::string_view object) {
    const auto queue = struct_at<tcmsg>(object);
    const auto counts = struct_at<tc_stats>(netlink_attribute(object, sizeof queue, TCA_STATS));
    if (queue.tcm_parent == TC_H_ROOT && counts.qlen > 0) ++times_filled_[queue.tcm_ifindex];
  });
}

void TcpMeter::keep_own(TcpConnections& connections, const std::vector<RunningTask>& tasks) {
  std::optional<std::set<std::uint64_t>> open;
  const auto is_open_in_a_rank = [&](std::uint64_t inode) {
    if (!open) {
      open.emplace();
      for (const RunningTask& task : tasks) {
        for (const pid_t pid : task.family) open->merge(open_files_of(pid).sockets);
      }
    }
    return open->count(inode) != 0;
  };
  const std::set<std::uint64_t> others = std::exchange(others_, {});
  for (auto entry = connections.begin(); entry != connections.end();) {
    const auto& [inode, connection] = *entry;
    const bool may_be_own = connection.is_this_users && !connection.is_local();
    const bool is_own = may_be_own && ((last_ && last_->count(inode) != 0) ||
                                       (others.count(inode) == 0 && is_open_in_a_rank(inode)));
    if (may_be_own && !is_own) others_.insert(inode);
    entry = is_own ? std::next(entry) : connections.erase(entry);
  }
}

void TcpMeter::read(const std::vector<RunningTask>& tasks, const DeviceMeter& devices,
                    double seconds, double age_seconds, LinkSample& sample) try {
  TcpConnections now = list_tcp_connections();
  keep_own(now, tasks);
  std::map<std::string, PeerLoss> by_peer;
  const TcpConnection* busiest = nullptr;
  std::uint64_t most_bytes = 0;
  double ever_sent_bytes = 0;
  for (const auto& [inode, connection] : now) {
    if (!last_) break;
    const TcpConnection was = last_->count(inode) != 0 ? last_->at(inode) : TcpConnection();
    const std::uint64_t sent = connection.sent_bytes - was.sent_bytes;
    sample.tcp_sent += static_cast<float>(static_cast<double>(sent) / seconds);
    sample.tcp_received +=
        static_cast<float>(static_cast<double>(connection.bytes - was.bytes - sent) / seconds);
    ever_sent_bytes += static_cast<double>(connection.sent_bytes);
    if (sent > most_bytes) busiest = &connection;
    most_bytes = std::max(most_bytes, sent);
    PeerLoss& loss = by_peer[connection.remote];
    loss.address = connection.remote;
    loss.sent += connection.sent_packets - was.sent_packets;
    const std::uint32_t resent = connection.resent_packets - was.resent_packets;
    loss.resent += resent - std::min(resent, connection.needless_packets - was.needless_packets);
    loss.is_unanswered = loss.is_unanswered || (connection.resending && was.resending && sent == 0);
  }
  sample.losses = worst_losses(by_peer);
  if (busiest != nullptr) {
    sample.queue = devices.queue_at(busiest->local);
    sample.queue.busiest_peer = busiest->remote;
    sample.queue.usual_sent = static_cast<float>(ever_sent_bytes / std::max(age_seconds, seconds));
    const int filled =
        times_filled_[static_cast<int>(::if_nametoindex(sample.queue.device.c_str()))];
    sample.queue.looks = glances_;
    sample.queue.filled = static_cast<float>(filled) / static_cast<float>(std::max(glances_, 1));
  }
  if (!now.empty()) {
    const std::uint64_t timeouts = count_tcp_timeouts();
    sample.timeouts = static_cast<std::uint32_t>(
        timeouts - std::exchange(timeouts_, timeouts).value_or(timeouts));
  }
  is_in_use_ = busiest != nullptr || (!last_ && !now.empty());
  glances_ = 0;
  times_filled_.clear();
  last_ = std::move(now);
} catch (const std::system_error&) {
  // Without a list of connections, whatever the interfaces carry may be the job's. But there is
  // always a little, if only the samples themselves.
  const float rate = sample.all_devices - sample.rdma;
  sample.tcp_sent = rate < kChatterBytesPerSecond ? 0 : rate;
  sample.is_guessed = true;
}

}  // namespace fabric_diag
