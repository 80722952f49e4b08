#include "step/beacons.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "model/timings.hpp"
#include "stack/plan.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// More nodes have enough rounds to see as much by themselves.
constexpr std::size_t kMostBeaconNodes = 96;
constexpr std::size_t kMostBeaconStreams = 8;
constexpr double kBeaconSeconds = 4;
constexpr double kShortestOutageSeconds = 2.5 * Beacon::kIntervalSeconds;

struct Flash {
  std::uint32_t stream = 0;
  std::uint32_t number = 0;
  double sent_seconds = 0;  // on the sender's wall clock
};

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

// The network that the node's name leads to counts only where there is no other.
std::map<std::string, std::string> fabric_addresses(const NodeSnapshot& node) {
  std::map<std::string, std::string> named;
  std::map<std::string, std::string> others;
  for (const NetInterface* interface : addressed_interfaces(node)) {
    if (interface->kind == InterfaceKind::Bridge) continue;
    const std::string address = ipv4_addresses(*interface).front();
    (is_one_of(address, node.system.hostname_addresses) ? named : others)[interface->name] =
        address;
  }
  return others.empty() ? named : others;
}

// IPoIB and RoCE's interface share the port's cable.
std::vector<std::string> ways_of_mpi(const NodeSnapshot& node) {
  const Plan plan = make_plan(node, {});
  const auto port = best_port(node);
  return port && !plan.over_tcp ? port->port->interfaces : names_of(plan.interfaces);
}

}  // namespace

std::optional<std::string> BeaconRing::join(int task, const NodeSnapshot& node, int port) {
  if (nodes_ < 2 || nodes_ > kMostBeaconNodes) return std::nullopt;
  posts_[task] = {node.name, port, fabric_addresses(node), ways_of_mpi(node)};
  if (posts_.size() != nodes_) return std::nullopt;
  // One word for each stream: TASK,ADDRESS,PORT.
  std::string order = ask::kBeacons;
  bool is_closed = true;
  auto sender = std::prev(posts_.end());
  for (auto next = posts_.begin(); next != posts_.end(); sender = next++) {
    Post& post = next->second;
    bool takes_way_of_mpi = false;
    for (const auto& [interface, address] : post.addresses) {
      const auto own = sender->second.addresses.find(interface);
      if (own == sender->second.addresses.end() || own->second == address || post.port == 0 ||
          post.streams == kMostBeaconStreams) {
        continue;
      }
      ++post.streams;
      takes_way_of_mpi = takes_way_of_mpi || is_one_of(interface, post.ways_of_mpi);
      order += fmt::format(" {},{},{}", sender->first, address, post.port);
    }
    is_closed = is_closed && takes_way_of_mpi;
  }
  if (is_closed) lit_at_ = monotonic_seconds();
  return order;
}

void BeaconRing::note_heard(int task, std::size_t streams) {
  if (const auto post = posts_.find(task); post != posts_.end())
    post->second.streams_heard = streams;
}

std::optional<double> BeaconRing::watching_since() const {
  const auto hears_all = [](const auto& post) {
    return post.second.streams_heard >= post.second.streams;
  };
  return std::all_of(posts_.begin(), posts_.end(), hears_all) ? lit_at_ : std::nullopt;
}

void BeaconRing::note_outage(int task) {
  const auto to = posts_.find(task);
  if (to == posts_.end()) return;
  const auto from = std::prev(to == posts_.begin() ? posts_.end() : to);
  outages_.push_back({from->second.host, to->second.host});
}

int Beacon::open() {
  socket_ = Descriptor(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{AF_INET, 0, {}, {}};
  socklen_t size = sizeof address;
  auto* const name = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket_.get(), name, size) != 0 || ::getsockname(socket_.get(), name, &size) != 0)
    return 0;
  // The first call has the kernel note when each datagram comes, however late it is read.
  timeval ignored{};
  ::ioctl(socket_.get(), SIOCGSTAMP, &ignored);
  return ntohs(address.sin_port);
}

void Beacon::aim(const std::string& line, int task) {
  end_ = Deadline::in(kBeaconSeconds);
  for (const std::string& word : split(line, " ")) {
    const std::vector<std::string> parts = split(word, ",");
    if (parts.size() != 3 || parts[0] != std::to_string(task)) continue;
    const auto port = static_cast<std::uint16_t>(parse_unsigned(parts[2]).value_or(0));
    sockaddr_in target{AF_INET, htons(port), {}, {}};
    if (::inet_pton(AF_INET, parts[1].c_str(), &target.sin_addr) == 1) targets_.push_back(target);
  }
}

Beacon::News Beacon::tend() {
  if (!is_lit() || !due_.passed()) return {};
  due_ = Deadline::in(kIntervalSeconds);
  send_flashes();
  const std::size_t heard_before = heard_.size();
  const bool has_outage = receive_flashes() && !std::exchange(has_reported_, true);
  return {heard_.size() > heard_before ? heard_.size() : 0, has_outage};
}

void Beacon::send_flashes() {
  for (std::uint32_t stream = 0; stream < targets_.size(); ++stream) {
    timeval now{};
    ::gettimeofday(&now, nullptr);
    const Flash flash{stream, sent_, seconds_of(now)};
    ::sendto(socket_.get(), &flash, sizeof flash, 0, reinterpret_cast<sockaddr*>(&targets_[stream]),
             sizeof targets_[stream]);
  }
  ++sent_;
}

// Neither agent's own lateness counts: numbers show what was lost, and the kernel's times what was
// held up, as it is while an address is being resolved.
bool Beacon::receive_flashes() {
  bool has_outage = false;
  Flash flash;
  while (::recv(socket_.get(), &flash, sizeof flash, 0) == sizeof flash &&
         flash.stream < kMostBeaconStreams) {
    timeval came{};
    ::ioctl(socket_.get(), SIOCGSTAMP, &came);
    Stream& stream = heard_[flash.stream];
    const double transit = seconds_of(came) - flash.sent_seconds;
    const double least = std::min(stream.least_transit_seconds.value_or(transit), transit);
    const double most = std::max(stream.most_transit_seconds.value_or(transit), transit);
    const double lost = kIntervalSeconds * (static_cast<double>(flash.number) - stream.next);
    has_outage = has_outage || lost > kShortestOutageSeconds || most - least > kTellingStallSeconds;
    stream = {std::max(stream.next, flash.number + 1), least, most};
  }
  return has_outage;
}

}  // namespace fabric_diag
