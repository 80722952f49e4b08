#include "control.hpp"

#include <execinfo.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "protocol.hpp"

namespace fabric_diag {
namespace {

void send_bytes(const char* bytes) {
  ::send(STDIN_FILENO, bytes, std::strlen(bytes), MSG_NOSIGNAL);
}

void send_stack(int /*signal*/) {
  std::array<void*, 32> frames{};
  const int count = ::backtrace(frames.data(), frames.size());
  send_bytes(verb::kStack);
  send_bytes("\n");
  ::backtrace_symbols_fd(frames.data(), count, STDIN_FILENO);
  send_bytes(verb::kStackEnd);
  send_bytes("\n");
}

std::string last_words;

void set_alarm(double seconds) {
  constexpr long kMicroseconds = 1000000;
  const auto total = static_cast<long>(seconds * kMicroseconds);
  const itimerval once{{}, {total / kMicroseconds, total % kMicroseconds}};
  ::setitimer(ITIMER_REAL, &once, nullptr);
}

}  // namespace

void tell_controller(const std::string& line) { send_bytes((line + "\n").c_str()); }

std::optional<std::string> next_instruction() {
  static std::string pending;
  for (int pause_ms = 2; pending.find('\n') == std::string::npos;) {
    pollfd agent{STDIN_FILENO, POLLIN, 0};
    if (::poll(&agent, 1, pause_ms) <= 0) {
      keep_library_going();
      pause_ms = std::min(pause_ms * 2, 50);
      continue;
    }
    std::array<char, 4096> block{};
    const ssize_t count = ::read(STDIN_FILENO, block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
    if (count > 0) pending.append(block.data(), static_cast<std::size_t>(count));
  }
  std::string line = pending.substr(0, pending.find('\n'));
  pending.erase(0, line.size() + 1);
  return line;
}

LastWords::LastWords(const std::string& line, double seconds) {
  last_words = line + "\n";
  std::signal(SIGALRM, [](int /*signal*/) { send_bytes(last_words.c_str()); });
  set_alarm(seconds);
}

LastWords::~LastWords() { set_alarm(0); }

void send_stack_on_request() {
  // The first backtrace loads the unwinder, which a signal handler must not do.
  void* frame = nullptr;
  ::backtrace(&frame, 1);
  std::signal(SIGURG, send_stack);
}

}  // namespace fabric_diag
