#include "collect/running/stacks.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>

#include "collect/running/tasks.hpp"
#include "collect/running/usage.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kDebuggersAtOnce = 8;
constexpr double kDebuggerSeconds = 15;
constexpr std::size_t kMostFramesInPath = 8;
constexpr std::array kSystemLibraries = {"libc.so*", "libc-*", "libpthread*"};
constexpr std::array kRuntimeFunctions = {"_start", "std::*", "__gnu_cxx::*"};

struct Frame {
  std::string function;  // "" when it has no name
  std::string file;      // the library's or the program's path
};

// eu-stack:  #1  0x00007f0c8f2a1b2c PMPI_Allreduce - /usr/lib/libmpi.so.40
// gdb:       #1  0x00007f0c8f2a1b2c in PMPI_Allreduce () from /usr/lib/libmpi.so.40
Frame read_frame(std::string_view line) {
  Frame frame;
  // Given debugging symbols, gdb names the source file instead of the library.
  if (contains(line, " at ../sysdeps/") || contains(line, " __GI_")) frame.file = "libc.so";
  for (const std::string_view mark : {" - ", " from "}) {
    const std::size_t at = line.find(mark);
    if (at == std::string_view::npos || !frame.file.empty()) continue;
    frame.file = line.substr(at + mark.size());
    line = line.substr(0, at);
  }
  // Whatever follows the name, such as arguments, is dropped unread.
  for (const std::string& word : split(line.substr(0, line.find_first_of("(<@")), " ")) {
    if (word[0] != '#' && !starts_with(word, "0x") && word != "in" && word != "??") {
      frame.function = word;
    }
  }
  return frame;
}

// "PMPI_Allreduce" gives "MPI_Allreduce"; anything that is no MPI call gives "".
std::string mpi_call_in(const Frame& frame) {
  std::string name = frame.function.substr(starts_with(frame.function, "PMPI_") ? 1 : 0);
  const bool is_call = starts_with(name, "MPI_") && name.size() > 4 &&
                       std::isupper(static_cast<unsigned char>(name[4])) != 0;
  return is_call ? name : "";
}

bool in_system_library(const Frame& frame) {
  return name_matches_any(Path(frame.file).filename().native(), kSystemLibraries);
}

// "__GI___libc_read" gives "read".
std::string system_call_name(std::string_view name) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "_IO_", "__", "_"}) {
    if (starts_with(name, prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name);
}

std::string call_path_from(std::vector<Frame>::const_iterator frame,
                           std::vector<Frame>::const_iterator end) {
  std::vector<std::string> names;
  for (; frame != end && names.size() < kMostFramesInPath; ++frame) {
    if (frame->function.empty() || name_matches_any(frame->function, kRuntimeFunctions)) continue;
    if (!in_system_library(*frame)) names.insert(names.begin(), frame->function);
  }
  return join(names, " > ");
}

// Neither tool is to fetch debugging information, nor gdb to run scripts or print values.
std::optional<Command> debugger_command(Variables environment) {
  environment.erase("DEBUGINFOD_URLS");
  if (const auto tool = find_program("eu-stack", environment)) {
    return Command{{*tool, "-1", "-m", "-p"}, environment};
  }
  if (const auto tool = find_program("gdb", environment)) {
    return Command{{*tool, "-nx", "-batch", "-iex", "set print frame-arguments none", "-iex",
                    "set auto-load off", "-ex", "backtrace 256", "-p"},
                   environment};
  }
  return std::nullopt;
}

// Both tools attach with SIGSTOP, which outlives one that dies at the wrong moment.
class Resumer {
 public:
  explicit Resumer(const std::vector<WatchedRank*>& ranks) : ranks_(ranks) {}
  Resumer(const Resumer&) = delete;
  Resumer& operator=(const Resumer&) = delete;
  ~Resumer() {
    for (const WatchedRank* rank : ranks_) {
      if (!left_cleanly || is_stopping(rank->pid)) ::kill(rank->pid, SIGCONT);
    }
  }

  bool left_cleanly = false;

 private:
  const std::vector<WatchedRank*>& ranks_;
};

RankStack stack_in(const Captured& captured, const std::string& tool) {
  RankStack stack = read_stack(captured.output);
  if (!stack.call.empty()) return stack;
  stack.problem = contains(captured.output, "Operation not permitted") ? "ptrace is not allowed"
                  : !captured.status           ? tool + " did not finish in time"
                  : captured.status->signalled ? tool + " was killed"
                                               : tool + " printed no stack";
  return stack;
}

void take_batch(const std::vector<WatchedRank*>& batch, const Command& debugger,
                Deadline deadline) {
  std::vector<Command> commands(batch.size(), debugger);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    commands[i].arguments.push_back(std::to_string(batch[i]->pid));
  }
  Resumer resumer(batch);
  const std::vector<Captured> results = capture_all(commands, deadline.or_in(kDebuggerSeconds));
  resumer.left_cleanly = std::all_of(results.begin(), results.end(), [](const Captured& one) {
    return one.status && !one.status->signalled;
  });
  for (std::size_t i = 0; i < batch.size(); ++i) {
    batch[i]->stack = stack_in(results[i], Path(debugger.arguments[0]).filename());
  }
}

}  // namespace

RankStack read_stack(std::string_view output) {
  std::vector<Frame> frames;  // the innermost first
  for (const std::string_view line : split_lines(output)) {
    if (starts_with(line, "#")) frames.push_back(read_frame(line));
  }
  if (frames.empty()) return {};
  const auto is_mpi_call = [](const Frame& frame) { return !mpi_call_in(frame).empty(); };
  const auto call = std::find_if(frames.crbegin(), frames.crend(), is_mpi_call);
  if (call != frames.crend()) {
    return {mpi_call_in(*call), true, call_path_from(call.base(), frames.cend()), ""};
  }
  // A call that ends in a jump leaves no frame of its own.
  const auto below = std::find_if(frames.crbegin(), frames.crend(), [](const Frame& frame) {
    return !communication_libraries(frame.file).empty();
  });
  if (below != frames.crend()) {
    return {"the MPI library", true, call_path_from(below.base(), frames.cend()), ""};
  }
  const auto own = std::find_if_not(frames.cbegin(), frames.cend(), in_system_library);
  const auto named = std::find_if(std::make_reverse_iterator(own), frames.crend(),
                                  [](const Frame& frame) { return !frame.function.empty(); });
  return {named == frames.crend() ? "its own code" : system_call_name(named->function), false,
          call_path_from(own, frames.cend()), ""};
}

void take_stacks(std::vector<WatchedRank>& ranks, const Variables& environment, Deadline deadline,
                 const std::function<bool()>& abandoned) {
  const auto debugger = debugger_command(environment);
  for (auto next = ranks.begin(); next != ranks.end();) {
    std::vector<WatchedRank*> batch;
    for (; next != ranks.end() && batch.size() < kDebuggersAtOnce; ++next) {
      // A debugger would wait for a rank that sleeps uninterruptibly, and stop it later.
      if (next->state != RankState::Live || state_of(next->pid) > RankState::Uninterruptible ||
          is_stopping(next->pid)) {
        continue;
      }
      if (!debugger) {
        next->stack.problem = "neither eu-stack nor gdb is on PATH";
      } else if (deadline.passed() || abandoned()) {
        next->stack.problem = "there was no time left";
      } else {
        batch.push_back(&*next);
      }
    }
    if (debugger) take_batch(batch, *debugger, deadline);
  }
}

}  // namespace fabric_diag
