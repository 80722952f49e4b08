#include "workflows/watch/node_watcher.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <utility>

#include "collect/running/watch.hpp"
#include "diagnose/running/activity.hpp"
#include "model/handover.hpp"
#include "step/interruption.hpp"
#include "step/watch/hub.hpp"
#include "store/codec.hpp"
#include "support/processes.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"
#include "workflows/watch/node_sampler.hpp"

namespace fabric_diag {
namespace {

constexpr double kCallSeconds = 120;
// By then the tasks have become the application.
constexpr double kSettlingSeconds = 0.4;
constexpr double kShortestShareOfInterval = 0.4;

struct LaunchedRank {
  int number = 0;
  Descriptor handle;  // becomes readable when it ends
};

class NodeWatcher {
 public:
  NodeWatcher(const WatchContact& contact, const std::string& node, Descriptor hub)
      : step_{contact.job_ids, contact.step, node, contact.is_outside_steps},
        interval_seconds_(contact.interval_seconds),
        hub_(std::move(hub)),
        sampler_(step_, contact.interval_seconds, contact.stall_seconds) {}

  void run() {
    send(Topic::Hello, join(sampler_.meter().addresses(), " "));
    for (Deadline first_sample = Deadline::in(kSettlingSeconds);;) {
      std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}, {hub_.get(), POLLIN, 0}};
      for (const auto& entry : ranks_) watched.push_back({entry.second.handle.get(), POLLIN, 0});
      ::poll(watched.data(), watched.size(),
             first_sample.or_in(sampler_.meter().next_glance().seconds_left()).poll_milliseconds());
      notice_ended_ranks(watched.begin() + 2);
      if (watched[0].revents != 0 && !hear_of_failure()) return send(Topic::Goodbye, "");
      if (watched[1].revents != 0 && !obey()) return;
      if (sampler_.meter().next_glance().passed()) sampler_.meter().glance();
      if (!first_sample.passed()) continue;
      first_sample = Deadline::in(1e9);
      sample();
    }
  }

 private:
  // With this node's time, by which the hub puts the nodes' events in order.
  void send(Topic topic, std::string body) const {
    write_all(hub_.get(), to_wire({0, Topic::Clock, fmt::format("{:.4f}", monotonic_seconds())}) +
                              to_wire({0, topic, std::move(body)}));
  }

  void depart(int rank, Exit exit, int code) const {
    send(Topic::Departure, encode(Departure{step_.node, monotonic_seconds(), rank, exit, code,
                                            requests_to_end() > 0}));
  }

  void fail(int rank, int status) {
    if (std::exchange(has_failed_, true)) return;
    depart(rank, WIFSIGNALED(status) ? Exit::Signal : Exit::Status,
           WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
  }

  // False once the last task has ended.
  bool hear_of_failure() {
    TaskFailure failure{};
    if (::read(STDIN_FILENO, &failure, sizeof failure) != sizeof failure) return false;
    fail(static_cast<int>(failure.rank), failure.wait_status);
    return true;
  }

  // Slurm knows only of mpirun's daemons, and Open MPI's succeed whatever becomes of their ranks.
  void notice_ended_ranks(std::vector<pollfd>::const_iterator watched) {
    for (auto& [pid, rank] : ranks_) {
      if ((watched++)->revents == 0) continue;
      const std::optional<int> status = wait_status_of(pid, rank.handle);
      if (status.value_or(0) != 0) fail(rank.number, status.value_or(0));
      if (!status && !std::exchange(has_lost_a_rank_, true)) depart(rank.number, Exit::Unseen, 0);
      rank.handle.close();
    }
  }

  NodeSample sample() {
    if (!rested_.passed()) return {};
    rested_ = Deadline::in(kShortestShareOfInterval * interval_seconds_);
    NodeSample taken = sampler_.take();
    // A batch script's links are those of its steps, whose own watchers tell of them.
    if (step_.is_outside_steps && sampler_.meter().tasks().empty()) return {};
    if (step_.step != kMpirunStep) return taken;
    std::map<pid_t, LaunchedRank> known = std::exchange(ranks_, {});
    for (const RunningTask& task : sampler_.meter().tasks()) {
      // The first of a task's processes is what mpirun waits for.
      const pid_t pid = task.family.front();
      if (!ranks_.insert(known.extract(pid)).inserted)
        ranks_[pid] = {task.rank, process_handle(pid)};
    }
    return taken;
  }

  NodeWatch look() const {
    const std::vector<RunningTask> tasks = tasks_of(step_, Kept::Identity);
    NodeWatch seen = tasks.empty() ? NodeWatch() : watch_tasks(tasks, kLookWindowSeconds);
    seen.host = step_.node;
    fold_polling_ranks(seen, kLookWindowSeconds);
    return seen;
  }

  // False once the hub has gone.
  bool obey() {
    if (!read_some(hub_.get(), orders_)) return false;
    std::set<std::string> wanted;
    while (const auto order = take_line(orders_)) wanted.insert(*order);
    if (wanted.count(ask::kSample) != 0) send(Topic::Sample, encode(sample()));
    if (wanted.count(ask::kLook) != 0) send(Topic::Watch, encode(look()));
    return true;
  }

  StepOnNode step_;
  double interval_seconds_;
  Descriptor hub_;
  NodeSampler sampler_;
  std::string orders_;
  Deadline rested_ = Deadline::in(0);
  std::map<pid_t, LaunchedRank> ranks_;
  bool has_lost_a_rank_ = false;
  bool has_failed_ = false;
};

}  // namespace

void watch_node(const WatchContact& contact, const std::string& address, const std::string& node) {
  if (Descriptor hub = call_hub(address, contact, node, Deadline::in(kCallSeconds))) {
    NodeWatcher(contact, node, std::move(hub)).run();
  }
}

}  // namespace fabric_diag
