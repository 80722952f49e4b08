#include "collect/meters/rank_meter.hpp"

#include <array>
#include <utility>

#include "collect/running/watch.hpp"
#include "support/processes.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Below this share, a rank's other threads are a library's helpers.
constexpr double kLeastThreadedShare = 0.2;
constexpr double kLeastRestingShare = 0.25;
constexpr double kPagingFaultsPerSecond = 20;
// By kernel function. A pipe, like a file, is no peer.
constexpr std::array kFileWaits = {
    "pipe_*",     "anon_pipe_*", "wait_for_partner", "request_wait_answer",
    "fuse_*",     "locks_*",     "fcntl_setlk",      "ptlrpc_*",
    "rpc_wait_*", "nfs*",        "cxiWait*"};
constexpr std::array kTimerWaits = {"hrtimer_nanosleep", "do_nanosleep", "do_wait",
                                    "__do_sys_pause",    "sigsuspend",   "do_sigtimedwait"};

template <class Number>
Number rise_of(Number earlier, Number later) {
  return std::max(earlier, later) - earlier;
}

}  // namespace

RankMeter::RankMeter(const RunningTask& task, double interval_seconds)
    : identity_(list_tasks({task}).ranks.front()),
      delayed_thread_(task.process.pid),
      sampler_(task.process.pid, interval_seconds) {
  std::vector<pid_t> family = task.family;
  std::stable_partition(family.begin(), family.end(),
                        [&](pid_t pid) { return pid == identity_.pid; });
  for (const pid_t pid : family) {
    members_.push_back({pid, cpu_seconds_of(pid), vitals_of(pid), io_bytes_of(pid)});
  }
  turns_[identity_.pid] = turns_of(identity_.pid);
}

std::uint64_t RankMeter::add_usage(Member& member, RankUsage& usage) {
  const double cpu_seconds = cpu_seconds_of(member.pid);
  // Nothing else changes while it does not run.
  if (cpu_seconds == member.cpu_seconds) return 0;
  Member now{member.pid, cpu_seconds, vitals_of(member.pid), io_bytes_of(member.pid)};
  const Member was = std::exchange(member, now);
  usage.cpu_seconds += rise_of(was.cpu_seconds, now.cpu_seconds) +
                       rise_of(was.vitals.childrens_seconds, now.vitals.childrens_seconds);
  usage.kernel_seconds += rise_of(was.vitals.kernel_seconds, now.vitals.kernel_seconds);
  usage.page_faults += rise_of(was.vitals.minor_faults, now.vitals.minor_faults);
  usage.io_bytes += rise_of(was.io_bytes, now.io_bytes);
  const auto is_new = [&](pid_t child) {
    return std::none_of(members_.begin(), members_.end(),
                        [&](const Member& one) { return one.pid == child; });
  };
  const std::vector<pid_t> children =
      identity_.has_mpi ? std::vector<pid_t>() : children_of(now.pid);
  is_stale_ = is_stale_ || state_in(now.vitals) == RankState::Ended ||
              now.vitals.name != was.vitals.name ||
              std::any_of(children.begin(), children.end(), is_new);
  return rise_of(was.vitals.major_faults, now.vitals.major_faults);
}

void RankMeter::add_turns(RankReading& reading, double seconds) {
  const auto add = [&](pid_t thread, std::map<pid_t, Turns>& kept) {
    const Turns now = kept[thread] = turns_of(thread);
    const auto was = turns_.find(thread);
    if (was == turns_.end()) return 0.0;
    reading.turns += rise_of(was->second.count, now.count);
    const double delay_seconds = rise_of(was->second.delay_seconds, now.delay_seconds);
    if (delay_seconds > reading.delay_seconds) delayed_thread_ = thread;
    reading.delay_seconds = std::max(reading.delay_seconds, delay_seconds);
    return rise_of(was->second.cpu_seconds, now.cpu_seconds);
  };
  std::map<pid_t, Turns> kept;
  const double main_seconds = add(identity_.pid, kept);
  if (reading.seen.usage.cpu_seconds - main_seconds > kLeastThreadedShare * seconds) {
    sampler_.follow_running_threads();
    for (const pid_t thread : threads_of(identity_.pid)) {
      if (thread != identity_.pid) add(thread, kept);
    }
  } else if (const auto user_seconds = sampler_.user_seconds_in(reading.seen.samples)) {
    // The kernel's own split is by ticks, with which a rank that yields can keep step.
    reading.seen.usage.kernel_seconds = std::max(0.0, main_seconds - *user_seconds);
  }
  turns_ = std::move(kept);
}

Rest RankMeter::rest_of(std::uint64_t major_faults, double seconds) const {
  const RankState state = state_in(vitals());
  if (state == RankState::Stopped || state == RankState::Traced) return Rest::Stopped;
  if (static_cast<double>(major_faults) >= kPagingFaultsPerSecond * seconds) {
    return is_swapped_out(identity_.pid) ? Rest::Swap : Rest::File;
  }
  if (state == RankState::Uninterruptible || vitals().state == 'I') return Rest::File;
  const std::string function = vitals().state == 'S' ? kernel_wait_of(identity_.pid) : "";
  if (function.empty()) return rest_;
  if (name_matches_any(function, kTimerWaits)) return Rest::Timer;
  return name_matches_any(function, kFileWaits) ? Rest::File : Rest::Peer;
}

RankReading RankMeter::read(double seconds) {
  RankReading reading{identity_};
  RankUsage& usage = reading.seen.usage;
  std::uint64_t major_faults = 0;
  for (Member& member : members_) major_faults += add_usage(member, usage);
  reading.seen.state = state_in(vitals());
  if (usage.cpu_seconds > 0) {
    reading.seen.samples = sampler_.take();
    add_turns(reading, seconds);
  }
  usage.runnable_share = std::min(1.0, (usage.cpu_seconds + reading.delay_seconds) / seconds);
  (usage.runnable_share < 0.5 ? usage.sleeps : usage.preemptions) = reading.turns;
  const bool is_first = !std::exchange(has_been_read_, true);
  if (major_faults > 0 ||
      (usage.runnable_share < 1 - kLeastRestingShare && (usage.cpu_seconds > 0 || is_first))) {
    rest_ = rest_of(major_faults, seconds);
  } else if (usage.cpu_seconds > 0) {
    rest_ = Rest::Timer;
  }
  reading.rest = rest_;
  return reading;
}

}  // namespace fabric_diag
