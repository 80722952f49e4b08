#include "collect/meters/intruder_meter.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include <array>
#include <utility>

#include "collect/running/usage.hpp"
#include "support/processes.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kLeastIntruderCpus = 0.03;
constexpr std::size_t kMostIntruders = 16;
constexpr uid_t kFirstPersonalUid = 1000;

// Each network namespace has its own files there, and anyone may look at them.
ino_t network_of(pid_t pid) {
  struct stat status {};
  ::stat(fmt::format("/proc/{}/net/dev", pid).c_str(), &status);
  return status.st_ino;
}

}  // namespace

std::optional<Owner> IntruderMeter::owner_of_stranger(pid_t pid, const std::string& name,
                                                      const std::vector<RunningTask>& tasks) const {
  // It handles the job's own packets.
  if (starts_with(name, "ksoftirqd") || pid == ::getpid()) return std::nullopt;
  if (starts_with(name, "slurmstepd")) return Owner::Job;
  const auto process = user_process(pid, Kept::Identity);
  if (!process) {
    const auto uid = owner_of(pid);
    if (!uid) return std::nullopt;
    return *uid < kFirstPersonalUid ? Owner::System : Owner::OtherUser;
  }
  const bool is_of_step = is_part_of(*process, step_);
  const auto works_for = [&](const RunningTask& task) {
    if (has_mpi_loaded(task.process)) {
      return task.process.pid == pid || (is_of_step && process->program == task.process.program);
    }
    return is_of_step || std::count(task.family.begin(), task.family.end(), pid) != 0;
  };
  if (std::any_of(tasks.begin(), tasks.end(), works_for)) return std::nullopt;
  return is_one_of(value_of(process->environment, "SLURM_JOB_ID"), step_.job_ids) ? Owner::Job
                                                                                  : Owner::User;
}

void IntruderMeter::scan(pid_t thread, const std::vector<RunningTask>& tasks) {
  std::array<cpu_set_t, 8> allowed{};
  ::sched_getaffinity(thread, sizeof allowed, allowed.data());
  const double now = monotonic_seconds();
  const double seconds = now - std::exchange(scanned_at_, now);
  const std::map<pid_t, double> before = std::exchange(cpu_seconds_, {});
  found_.clear();
  for (const pid_t pid : process_ids_in("/proc")) {
    const double used = cpu_seconds_[pid] = cpu_seconds_of(pid);
    const auto was = before.find(pid);
    const double cpus = (used - (was == before.end() ? 0 : was->second)) / seconds;
    if (before.empty() || cpus < kLeastIntruderCpus) continue;
    const std::vector<pid_t> threads = runnable_threads(pid);
    const Vitals vitals = vitals_of(pid);
    const auto is_in_the_way = [&](pid_t one) {
      return CPU_ISSET_S(vitals_of(one).cpu, sizeof allowed, allowed.data());
    };
    if (!is_in_the_way(pid) && std::none_of(threads.begin(), threads.end(), is_in_the_way))
      continue;
    if (const auto owner = owner_of_stranger(pid, vitals.name, tasks)) {
      found_.push_back({pid, *owner, vitals.name, static_cast<float>(cpus),
                        network_of(pid) == network_of(::getpid())});
    }
  }
  std::sort(found_.begin(), found_.end(),
            [](const Intruder& a, const Intruder& b) { return a.cpus > b.cpus; });
  found_.resize(std::min(found_.size(), kMostIntruders));
}

std::vector<Intruder> IntruderMeter::read(pid_t thread, const std::vector<RunningTask>& tasks) {
  if (cpu_seconds_.empty()) {
    scan(thread, tasks);
  } else if (thrift_.allows()) {
    thrift_.spend_on([&] { scan(thread, tasks); });
  }
  return found_;
}

void IntruderMeter::forget() {
  if (thrift_.allows()) cpu_seconds_.clear();
  found_.clear();
}

}  // namespace fabric_diag
