#include "step/watch/hub.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <array>
#include <climits>
#include <random>

#include "slurm/step_room.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kIntroductionSeconds = 10;
constexpr std::size_t kLongestGreeting = 1024;
constexpr std::size_t kMostStrangers = 64;

std::string new_password() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Descriptor listen_on(int port) {
  for (const int family : {AF_INET6, AF_INET}) {
    Descriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int no = 0;
    const int yes = 1;
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    // The family and the port lie alike in both kinds of address, and the rest is zero.
    sockaddr_in6 address{};
    address.sin6_family = static_cast<sa_family_t>(family);
    address.sin6_port = htons(static_cast<std::uint16_t>(port));
    if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
      return socket;
    }
  }
  return {};
}

// A site that sets the range may let nothing else through.
Descriptor listen_within(const std::string& port_range) {
  const std::string lack = lack_of_ports({0, 1, 1, true}, {{"SrunPortRange", port_range}});
  if (!lack.empty()) throw std::runtime_error(lack);
  const std::vector<std::string> ends = split(port_range.empty() ? "0-0" : port_range, "-");
  for (int port = std::stoi(ends.at(1)); port >= std::stoi(ends.at(0)); --port) {
    if (Descriptor socket = listen_on(port)) return socket;
  }
  throw_errno("listen on", "a port");
}

void send_at_once(const Descriptor& socket) {
  const int yes = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
}

void await_input(const Descriptor& events, const Descriptor& source,
                 int operation = EPOLL_CTL_ADD) {
  epoll_event wanted{EPOLLIN, {}};
  wanted.data.fd = source.get();
  ::epoll_ctl(events.get(), operation, source.get(), &wanted);
}

}  // namespace

WatchHub::WatchHub(const std::vector<std::string>& nodes, const std::string& port_range)
    : lines_of_nodes_(nodes.size(), -1),
      listener_(listen_within(port_range)),
      events_(::epoll_create1(EPOLL_CLOEXEC)) {
  for (std::size_t node = 0; node < nodes.size(); ++node) newcomers_[nodes[node]] = node;
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  contact_.host = host.data();
  contact_.port = ntohs(address.sin6_port);
  contact_.password = new_password();
  await_input(events_, listener_);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

void WatchHub::accept_callers() {
  while (true) {
    Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // It would stay readable for ever.
    if (!socket && (errno == EMFILE || errno == ENFILE))
      await_input(events_, listener_, EPOLL_CTL_DEL);
    if (!socket) return;
    if (lines_.size() + visitors_.size() >= lines_of_nodes_.size() + kMostStrangers) continue;
    send_at_once(socket);
    await_input(events_, socket);
    const int fd = socket.get();
    lines_.emplace(fd, Line{std::move(socket), Deadline::in(kIntroductionSeconds)});
  }
}

bool WatchHub::admit(Line& line, const std::string& greeting) {
  const std::vector<std::string> words = split(greeting, " ");
  if (words.empty() || words[0] != contact_.password) return false;
  if (words.size() == 1) {
    await_input(events_, line.socket, EPOLL_CTL_DEL);
    visitors_.push_back(std::move(line.socket));
    return false;
  }
  const auto newcomer = newcomers_.extract(words[1]);
  if (!newcomer) return false;
  line.node = newcomer.mapped();
  lines_of_nodes_[*line.node] = line.socket.get();
  return true;
}

bool WatchHub::read_line(Line& line, std::vector<Event>& events) {
  const bool is_open = read_some(line.socket.get(), line.unread);
  std::string stray;
  while (const auto text = take_line(line.unread)) {
    if (!line.node) {
      if (!admit(line, *text)) return false;
    } else if (auto message = line.reader.take(*text, stray)) {
      events.push_back({*line.node, std::move(message)});
    }
  }
  if (!line.node) return is_open && line.unread.size() <= kLongestGreeting;
  if (is_open) return true;
  lines_of_nodes_[*line.node] = -1;
  events.push_back({*line.node, std::nullopt});
  return false;
}

std::vector<WatchHub::Event> WatchHub::take() {
  std::array<epoll_event, 256> ready{};
  const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(), 0);
  std::vector<Event> events;
  bool has_callers = false;
  for (int i = 0; i < count; ++i) {
    const auto line = lines_.find(ready.at(i).data.fd);
    has_callers = has_callers || line == lines_.end();
    if (line != lines_.end() && !read_line(line->second, events)) lines_.erase(line);
  }
  if (has_callers) accept_callers();
  return events;
}

void WatchHub::tell_all(const std::string& order) const {
  const std::string text = order + "\n";
  for (const int fd : lines_of_nodes_) {
    if (fd >= 0) ::send(fd, text.data(), text.size(), MSG_NOSIGNAL);
  }
}

bool WatchHub::is_unacknowledged(std::size_t node) const {
  int bytes = 0;
  return ::ioctl(lines_of_nodes_.at(node), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

void WatchHub::drop_strangers() {
  for (auto line = lines_.begin(); line != lines_.end();) {
    const bool is_late = !line->second.node && line->second.introduction.passed();
    line = is_late ? lines_.erase(line) : std::next(line);
  }
}

Descriptor call_hub(const std::string& address, const WatchContact& contact,
                    const std::string& node, Deadline deadline) {
  addrinfo wanted{};
  wanted.ai_flags = AI_NUMERICHOST;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(contact.port).c_str(), &wanted, &found) != 0)
    return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> place(found, ::freeaddrinfo);
  Descriptor socket(::socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (::connect(socket.get(), place->ai_addr, place->ai_addrlen) != 0 && errno != EINPROGRESS)
    return {};
  pollfd answer{socket.get(), POLLOUT, 0};
  while (::poll(&answer, 1, deadline.poll_milliseconds()) <= 0 && !deadline.passed()) continue;
  if (answer.revents != POLLOUT) return {};
  ::fcntl(socket.get(), F_SETFL, 0);
  send_at_once(socket);
  return write_all(socket.get(), fmt::format("{} {}\n", contact.password, node)) ? std::move(socket)
                                                                                 : Descriptor();
}

}  // namespace fabric_diag
