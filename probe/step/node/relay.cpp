#include "step/node/relay.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <thread>
#include <vector>

#include "step/wire.hpp"
#include "support/programs.hpp"

namespace fabric_diag {
namespace {

constexpr std::array kNodeVariables = {"SLURMD_NODENAME", "SLURM_TOPOLOGY_ADDR",
                                       "SLURM_TOPOLOGY_ADDR_PATTERN", "SLURM_STEP_ID",
                                       "SLURM_STEP_GPUS"};
constexpr double kRelayWaitSeconds = 30;

// An abstract address: it leaves no file behind.
Descriptor local_socket(const std::string& name, decltype(::connect)* attach) {
  sockaddr_un address{AF_UNIX, {}};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    socket.close();
  return socket;
}

// Anyone on the node can use an abstract address.
bool is_same_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

struct RelayedAgent {
  Descriptor socket;
  std::string unread;
};

}  // namespace

void run_relay(const std::string& name) {
  std::signal(SIGPIPE, SIG_IGN);
  const Descriptor listener = local_socket(name, ::bind);
  if (!listener || ::listen(listener.get(), SOMAXCONN) != 0) throw_errno("listen on", name);
  std::string introduction;
  for (const char* variable : kNodeVariables) {
    introduction += value_of(current_environment(), variable) + "\n";
  }

  std::vector<RelayedAgent> agents;
  for (std::string orders;;) {
    std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}, {listener.get(), POLLIN, 0}};
    for (const RelayedAgent& agent : agents) watched.push_back({agent.socket.get(), POLLIN, 0});
    ::poll(watched.data(), watched.size(), -1);
    for (std::size_t i = 0; i < agents.size(); ++i) {
      RelayedAgent& agent = agents[i];
      if (watched[i + 2].revents != 0 && !read_some(agent.socket.get(), agent.unread))
        agent.socket.close();
      while (const auto line = take_line(agent.unread)) write_all(STDOUT_FILENO, *line + "\n");
    }
    if (watched[0].revents != 0 && !read_some(STDIN_FILENO, orders)) return;
    while (const auto line = take_line(orders)) {
      for (const RelayedAgent& agent : agents) write_all(agent.socket.get(), *line + "\n");
    }
    if (watched[1].revents == 0) continue;
    Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (is_same_user(socket) && write_all(socket.get(), introduction)) {
      agents.push_back({std::move(socket), ""});
    }
  }
}

Descriptor join_relay(const std::string& name, Variables& environment, std::string& orders) {
  const Deadline deadline = Deadline::in(kRelayWaitSeconds);
  Descriptor socket;
  while (!(socket = local_socket(name, ::connect)) || !is_same_user(socket)) {
    if (deadline.passed()) throw_errno("connect to", name);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  for (const char* variable : kNodeVariables) {
    while (orders.find('\n') == std::string::npos) {
      if (!read_some(socket.get(), orders)) throw_errno("read from", name);
    }
    environment[variable] = take_line(orders).value_or("");
  }
  return socket;
}

}  // namespace fabric_diag
