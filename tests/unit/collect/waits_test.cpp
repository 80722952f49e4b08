#include "collect/running/waits.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>
#include <thread>

#include "collect/running/calls.hpp"
#include "collect/running/samples.hpp"
#include "collect/running/usage.hpp"
#include "scratch.hpp"

namespace fabric_diag {
namespace {

class Forked {
 public:
  explicit Forked(const std::function<void()>& work) : pid(::fork()) {
    if (pid != 0) return;
    work();
    ::_exit(0);
  }
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;
  ~Forked() {
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
  }

  const pid_t pid;
};

template <class Condition>
bool comes_true(Condition holds) {
  const Deadline deadline = Deadline::in(60);
  while (!holds() && !deadline.passed()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return holds();
}

Wait wait_in(const Forked& child, const std::string& call) {
  Wait wait;
  EXPECT_TRUE(comes_true([&] { return (wait = wait_of(child.pid)).call == call; })) << wait.call;
  return wait;
}

}  // namespace

TEST(Waits, NameThePeerOfASocket) {
  const OpenPort server = open_port();
  const Forked child([&] {
    const sockaddr_in address{AF_INET, htons(server.number), {htonl(INADDR_LOOPBACK)}, {}};
    pollfd socket{::socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0};
    if (::connect(socket.fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
      ::ppoll(&socket, 1, nullptr, nullptr);
    }
  });
  EXPECT_EQ(wait_in(child, "ppoll").peer, "127.0.0.1:" + std::to_string(server.number));
}

TEST(Waits, NameAFileThatDoesNotOpenOrYield) {
  const Scratch scratch;
  const std::string fifo = std::filesystem::canonical(scratch.write("x", "")).string() + ".fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const Forked child([&] {
    char byte = 0;
    ::_exit(static_cast<int>(::read(::openat(AT_FDCWD, fifo.c_str(), O_RDONLY), &byte, 1)));
  });
  EXPECT_EQ(wait_in(child, "openat").path, fifo);
  const Descriptor writer(::open(fifo.c_str(), O_WRONLY));
  EXPECT_EQ(wait_in(child, "read").path, fifo);
}

TEST(Calls, AreAnsweredOnlyByAnOpenPort) {
  const OpenPort open = open_port();
  const OpenPort closed = open_port();
  ::shutdown(closed.socket.get(), SHUT_RDWR);
  EXPECT_THAT(call_all({{"127.0.0.1", open.number}, {"127.0.0.1", closed.number}, {"x", 1}},
                       Deadline::in(60)),
              testing::ElementsAre(true, false, false));
}

TEST(Samples, FindAProcessInItsOwnCode) {
  const Forked child([] {
    for (volatile long count = 0;; count = count + 1) continue;
  });
  ASSERT_TRUE(comes_true([&] { return is_runnable(child.pid); }));
  CodeSampler sampler(child.pid, 0.2);
  const double start = cpu_seconds_of(child.pid);
  ASSERT_TRUE(comes_true([&] { return cpu_seconds_of(child.pid) > start + 0.1; }));
  const CodeSamples samples = sampler.take();
  if (samples.all == 0) GTEST_SKIP() << "this kernel allows no sampling";
  EXPECT_GT(samples.in_own_code, samples.all / 2);
  EXPECT_EQ(samples.in_mpi, 0);
}

}  // namespace fabric_diag
