// Signals that end a probe: to this process, or to the job's steps and so to the probe's tasks.
#pragma once

#include <optional>
#include <string_view>

#include "step/plan.hpp"

namespace fabric_diag {

// From here on the signals that users and Slurm send only set a flag and end the current poll(), so
// that the probe can end its step and keep what it has. A closed pipe or a file that is too large
// is an error, not a signal.
void catch_interruptions();
// Each of those signals that `sender` sends is also written to standard output, as one byte.
void echo_interruptions(pid_t sender);
bool interrupted();
// How many of them have asked this process to end.
int requests_to_end();
// By Ctrl-C and nothing else.
bool interrupted_by_keyboard();

struct StepSignal {
  int number = 0;
  double at = 0;  // monotonic
};

// The signal of which srun's messages say that it ended a task; 0 if none did that a user would
// send. An mpirun that fails has its daemons terminated, so beside one that proves nothing.
int signal_to_tasks(std::string_view srun_output, bool beside_mpirun);

// A signal to the job ends all tasks. One to a single process, as from an administrator or a daemon
// that frees memory, is not the application's to get.
bool has_reached_whole_step(int number, std::string_view srun_output, std::size_t tasks);

// From 26.05 on, Slurm ends a step whose rank aborts with SIGTERM, which no user has sent.
bool says_step_ended_for_failure(std::string_view srun_output);

// Counts as an interruption, unless its number is 0.
void note_step_signal(StepSignal signal);
std::optional<StepSignal> step_signal();

// If some part of the run went wrong because the job was ended, that is an interruption too.
void notice_cancellation(const ProbePlan& plan, const ProbeRun& run);

// An interrupted probe is incomplete however far it got, and ranks that a signal ended are no
// evidence of anything.
void note_interruption(ProbeRun& run);

}  // namespace fabric_diag
