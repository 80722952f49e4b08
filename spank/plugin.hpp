// What the plugin's files share.
#pragma once

extern "C" {
#include <slurm/spank.h>
}

#include <poll.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/request.hpp"
#include "support/child.hpp"

namespace fabric_diag {

struct Option {
  std::string text;
  Request request;
};

template <class Value>
Value step_item(spank_t spank, spank_item_t item) {
  Value value{};
  spank_get_item(spank, item, &value);
  return value;
}

// Slurm's own copy, if there is one. Only the program's name is used: its arguments may hold
// secrets.
inline char* program_in_slurm(spank_t spank) {
  int count = 0;
  char** arguments = nullptr;
  spank_get_item(spank, S_JOB_ARGV, &count, &arguments);
  return count > 0 ? arguments[0] : nullptr;
}

inline std::string program_of(spank_t spank) {
  const char* const program = program_in_slurm(spank);
  return program == nullptr ? "" : program;
}

// False at the deadline. The end of the input counts.
inline bool await_readable(int fd, Deadline deadline) {
  for (pollfd watched{fd, POLLIN, 0}; ::poll(&watched, 1, deadline.poll_milliseconds()) <= 0;) {
    if (deadline.passed()) return false;
  }
  return true;
}

// Until nobody has the pipe's other end, or the deadline. It reads nothing.
inline void await_hang_up(int fd, Deadline deadline) {
  for (pollfd hang_up{fd, 0, 0};
       ::poll(&hang_up, 1, deadline.poll_milliseconds()) <= 0 && !deadline.passed();) {
  }
}

inline int program_word_count(spank_t spank) {
  int count = 0;
  char** arguments = nullptr;
  spank_get_item(spank, S_JOB_ARGV, &count, &arguments);
  return count;
}

// All that can be read from it.
inline std::string text_in(const Descriptor& file) {
  std::string text;
  std::array<char, 16384> block;
  for (ssize_t count = 0; file && (count = ::read(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return text;
}

// release.cpp
bool is_for_another_release();
std::string release_mismatch();

// command_line.cpp
struct SlurmOption {
  const char* shortest_name;  // Slurm takes any abbreviation that is unique
  char letter;                // 0 for none
  std::vector<const char*> variables;
};
// False only if it surely was not. The last `program_words` of the line are the application's.
bool may_be_given(const SlurmOption& option, int program_words);

// option.cpp
void register_option(spank_t spank);
// Empty when the option was not given or inherited, or is `off`.
const std::optional<Option>& given_option();
bool user_said_off();
// Slurm reads the inherited value again before each component's own options.
void expect_inherited_option();

// command.cpp: `fabric-diag SUBCOMMAND`, with the plugstack line's config=FILE.
void read_plugin_arguments(int count, char** arguments);
std::vector<std::string> command_words(const std::string& subcommand);
// False when the site's configuration surely sets no default mode. It costs one small read.
bool site_may_have_defaults();

// site_default.cpp: for a job that has not said what it wants.
std::optional<Option> site_default(spank_t spank, const Variables& users_environment);

// srun.cpp: as the user, where srun runs.
void remember_environment();
void end_component();  // after the options of each part of a heterogeneous step
void begin_step(spank_t spank);
void withhold_if_signalled(spank_t spank);  // by a signal that came during begin_step
void end_step();

// batch.cpp: `fabric-diag watch-batch`, which runs as the user beside a batch script.
void prepare_batch_watcher();  // as root, like the next two
void hand_over_batch_watcher();
void end_batch_watcher(spank_t spank);
// As the user. Returns once it has recorded the node.
void start_batch_watcher(Command command, Deadline deadline);

// As a process that the application will not meet.
// It is killed when the other end of `lifeline` is closed.
void start_watcher(Command command, const ChildSetup& setup, const Descriptor* lifeline = nullptr);

// node_watcher.cpp: `fabric-diag watch-node`, which runs as the user beside a step's tasks.
void prepare_node_watcher(std::uint32_t tasks);  // as root, like the next two
void hand_over_node_watcher();
void tell_node_watcher(spank_t spank);     // that a task has ended
void start_node_watcher(Command command);  // as the user

// stepd.cpp: on each node.
void prepare_node(spank_t spank);  // as root
void exit_if_withheld(spank_t spank);
void record_task(spank_t spank);  // as the user
void end_task(spank_t spank);     // as root

}  // namespace fabric_diag
