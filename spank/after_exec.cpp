#include "spank/after_exec.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include <system_error>

#include "model/handover.hpp"
#include "spank/controller.hpp"
#include "spank/held_signals.hpp"
#include "spank/plugin.hpp"

namespace fabric_diag {
namespace {

constexpr double kObserverSeconds = 2;

// Slurm kills what is left of a step as soon as its tasks have ended. Root reads nothing from it.
std::optional<Pipe> observer_runs;

// A short program would be gone before anyone had looked. So the kernel is to stop the task when
// its exec closes the pipe. It does so only while the observer, which lets it go on, has its end.
void stop_task_on_close(const Descriptor& read_end) {
  if (::fcntl(read_end.get(), F_SETOWN, ::getpid()) != 0 ||
      ::fcntl(read_end.get(), F_SETSIG, SIGSTOP) != 0 ||
      ::fcntl(read_end.get(), F_SETFL, O_ASYNC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot watch for the task's exec");
  }
}

// Nothing between the stop and SIGCONT can wait on a disk, or be ended by any signal but SIGKILL.
std::string environment_at_exec(pid_t task, const Descriptor& read_end) {
  const std::string path = "/proc/" + std::to_string(task) + "/environ";
  for (char none = 0; ::read(read_end.get(), &none, 1) < 0 && errno == EINTR;) continue;
  std::string text;
  try {
    text = text_in(Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  } catch (const std::exception&) {
    text.clear();
  }
  ::kill(task, SIGCONT);
  return text;
}

Variables variables_in(const std::string& text, const Variables& before) {
  if (text.empty()) return before;
  std::vector<const char*> entries;
  for (std::size_t at = 0; at < text.size(); at += std::string_view(entries.back()).size() + 1) {
    entries.push_back(text.c_str() + at);
  }
  entries.push_back(nullptr);
  Variables variables = variables_from(entries.data());
  // Slurm removes these as it applies them, to the task and not to the observer.
  for (const auto& entry : before) {
    if (entry.first.rfind("SLURM_RLIMIT_", 0) == 0) variables.insert(entry);
  }
  return variables;
}

}  // namespace

void announce_task_prolog(int program_words) {
  // A parallel debugger stops the tasks at their exec too, and wants them to stay so.
  const auto* const debugged = static_cast<int*>(::dlsym(RTLD_DEFAULT, "MPIR_being_debugged"));
  if (debugged != nullptr && *debugged != 0) return;
  if (site_has_task_prolog() ||
      may_be_given({"--task-p", 0, {"SLURM_TASK_PROLOG"}}, program_words)) {
    ::setenv(kTaskPrologVariable, "1", 1);
  }
}

void prepare_observer() { observer_runs.emplace(); }

void leave_observer_to_first_task() {
  if (observer_runs) observer_runs->write_end.close();
}

void await_observer() {
  if (observer_runs)
    await_readable(observer_runs->read_end.get(), Deadline::in(kLongestStepEndSeconds));
  observer_runs.reset();
}

int observers_descriptor() { return observer_runs ? observer_runs->write_end.get() : -1; }

void after_exec(const Variables& before, const std::function<void(Variables)>& work) {
  static std::optional<Descriptor> closed_by_exec;
  Pipe exec;
  Pipe ready;
  stop_task_on_close(exec.read_end);
  closed_by_exec = std::move(exec.write_end);
  const pid_t task = ::getpid();
  in_orphan([&] {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    closed_by_exec.reset();
    ready.write_end.close();
    work(variables_in(environment_at_exec(task, exec.read_end), before));
  });
  ready.write_end.close();
  await_readable(ready.read_end.get(), Deadline::in(kObserverSeconds));
}

}  // namespace fabric_diag
