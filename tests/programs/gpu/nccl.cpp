// Stands in for NCCL, over TCP on the interface that NCCL_SOCKET_IFNAME names. Like the real one,
// it blocks in the first call with a peer, and hangs if a send and its receive differ in size.
#include <ifaddrs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "standin.hpp"

namespace {

constexpr int kInvalidArgument = 4;
constexpr int kInvalidUsage = 5;

union Id {
  sockaddr_in root;
  std::array<char, 128> bytes;
};

struct Comm {
  int rank = 0;
  std::vector<sockaddr_in> addresses;
  std::vector<int> sockets;
};

int listener = -1;
sockaddr_in own_address;

bool start_listening() {
  const char* const chosen = std::getenv("NCCL_SOCKET_IFNAME");
  const char* const prefix = chosen == nullptr ? "fab" : chosen;
  ifaddrs* all = nullptr;
  if (listener >= 0 || ::getifaddrs(&all) != 0) return listener >= 0;
  for (const ifaddrs* one = all; one != nullptr && listener < 0; one = one->ifa_next) {
    if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET ||
        std::strncmp(one->ifa_name, prefix, std::strlen(prefix)) != 0) {
      continue;
    }
    listener = ::socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof own_address;
    if (::bind(listener, one->ifa_addr, size) != 0 || ::listen(listener, SOMAXCONN) != 0)
      std::abort();
    ::getsockname(listener, reinterpret_cast<sockaddr*>(&own_address), &size);
  }
  ::freeifaddrs(all);
  if (listener < 0) std::puts("bootstrap.cc:126 NCCL WARN Bootstrap : no socket interface found");
  return listener >= 0;
}

template <class T>
void read_exactly(int socket, T* items, std::size_t count) {
  auto* const bytes = reinterpret_cast<char*>(items);
  for (std::size_t done = 0; done < count * sizeof(T);) {
    const ssize_t got = ::recv(socket, bytes + done, count * sizeof(T) - done, 0);
    if (got <= 0) standin::hang();
    done += got;
  }
}

void keep(Comm& comm, int peer, int socket) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  comm.sockets.at(peer) = socket;
}

// The higher rank calls the lower.
int socket_to(Comm& comm, int peer) {
  while (comm.sockets.at(peer) < 0) {
    if (peer < comm.rank) {
      const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
      const auto* address = reinterpret_cast<const sockaddr*>(&comm.addresses[peer]);
      if (::connect(socket, address, sizeof(sockaddr_in)) != 0) standin::hang();
      ::send(socket, &comm.rank, sizeof comm.rank, MSG_NOSIGNAL);
      keep(comm, peer, socket);
    } else {
      const int socket = ::accept(listener, nullptr, nullptr);
      int caller = 0;
      read_exactly(socket, &caller, 1);
      keep(comm, caller, socket);
    }
  }
  return comm.sockets[peer];
}

void enqueue_bytes(standin::Stream& stream, int socket, bool sends, char* data, std::size_t bytes) {
  stream.emplace_back([=, done = std::size_t{0}]() mutable {
    const int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
    const ssize_t moved = sends ? ::send(socket, data + done, bytes - done, flags)
                                : ::recv(socket, data + done, bytes - done, flags);
    if (moved > 0) done += moved;
    return done == bytes;
  });
}

void enqueue_message(standin::Stream& stream, int socket, bool sends, char* data,
                     std::size_t bytes) {
  if (!sends) {
    using Clock = std::chrono::steady_clock;
    stream.emplace_back([bytes, done = Clock::time_point::max()]() mutable {
      done = std::min(done, Clock::now() + standin::time_on_bus(bytes));
      return Clock::now() >= done;
    });
  }
  const auto size = std::make_shared<std::size_t>(bytes);
  enqueue_bytes(stream, socket, sends, reinterpret_cast<char*>(size.get()), sizeof bytes);
  stream.emplace_back([=] { return *size == bytes; });
  enqueue_bytes(stream, socket, sends, data, bytes);
}

}  // namespace

extern "C" {

int ncclGetVersion(int* code) {
  *code = 22705;
  return 0;
}
const char* ncclGetErrorString(int error) {
  return error == kInvalidUsage ? "invalid usage" : "invalid argument";
}
int ncclGroupStart() { return 0; }
int ncclGroupEnd() { return 0; }
int ncclCommGetAsyncError(Comm* /*comm*/, int* error) { return *error = 0; }
int ncclCommDestroy(Comm* comm) {
  delete comm;
  return 0;
}

int ncclGetUniqueId(Id* id) {
  if (!start_listening()) return kInvalidUsage;
  id->root = own_address;
  return 0;
}

int ncclCommInitRank(Comm** made, int ranks, Id id, int rank) {
  if (!start_listening()) return kInvalidUsage;
  standin::load_kernels();
  const char* const debug = std::getenv("NCCL_DEBUG");
  if (debug != nullptr && std::strcmp(debug, "INFO") == 0)
    std::puts("node:1:1 [0] NCCL INFO Using network Socket");
  Comm& comm = *(*made = new Comm{rank, std::vector(ranks, id.root), std::vector(ranks, -1)});
  if (rank > 0) {
    ::send(socket_to(comm, 0), &own_address, sizeof own_address, MSG_NOSIGNAL);
    read_exactly(socket_to(comm, 0), comm.addresses.data(), ranks);
    return 0;
  }
  for (int peer = 1; peer < ranks; ++peer)
    read_exactly(socket_to(comm, peer), &comm.addresses[peer], 1);
  for (int peer = 1; peer < ranks; ++peer) {
    ::send(comm.sockets[peer], comm.addresses.data(), ranks * sizeof(sockaddr_in), MSG_NOSIGNAL);
  }
  return 0;
}

int ncclSend(const void* data, std::size_t count, int type, int peer, Comm* comm,
             standin::Stream* stream) {
  if (type != 0) return kInvalidArgument;
  if (standin::is_planted("send-hangs") || standin::has_dead_path()) standin::hang();
  enqueue_message(*stream, socket_to(*comm, peer), true, standin::other_view(data), count);
  return 0;
}

int ncclRecv(void* data, std::size_t count, int type, int peer, Comm* comm,
             standin::Stream* stream) {
  if (type != 0) return kInvalidArgument;
  enqueue_message(*stream, socket_to(*comm, peer), false, standin::other_view(data), count);
  return 0;
}

// Sums of 32-bit integers only, up the chain of ranks and down again.
int ncclAllReduce(const void* terms, void* sums, std::size_t count, int type, int operation,
                  Comm* comm, standin::Stream* stream) {
  if (type != 2 || operation != 0) return kInvalidArgument;
  const auto* const own = reinterpret_cast<const std::int32_t*>(standin::other_view(terms));
  auto* const total = reinterpret_cast<std::int32_t*>(standin::other_view(sums));
  const int rank = comm->rank;
  const auto pass = [&](int peer, bool sends) {
    if (peer < 0 || peer == static_cast<int>(comm->sockets.size())) return;
    enqueue_message(*stream, socket_to(*comm, peer), sends, standin::other_view(sums),
                    count * sizeof *own);
  };
  pass(rank - 1, false);
  stream->emplace_back([=] {
    for (std::size_t at = 0; at < count; ++at) total[at] = own[at] + (rank > 0 ? total[at] : 0);
    total[count - 1] += standin::is_planted("wrong-sum") ? 1 : 0;
    return true;
  });
  pass(rank + 1, true);
  pass(rank + 1, false);
  pass(rank - 1, true);
  return 0;
}

}  // extern "C"
