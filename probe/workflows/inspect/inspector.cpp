#include "workflows/inspect/inspector.hpp"

#include <poll.h>

#include <algorithm>
#include <csignal>
#include <future>

#include "collect/running/namespaces.hpp"
#include "collect/running/stacks.hpp"
#include "collect/running/usage.hpp"
#include "collect/running/watch.hpp"
#include "step/container/job_container.hpp"
#include "step/interruption.hpp"
#include "step/reach_test.hpp"
#include "step/wire.hpp"
#include "store/codec.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/watch/node_sampler.hpp"

namespace fabric_diag {
namespace {

std::vector<RunningTask> tasks_here(const std::vector<std::string>& job_ids) {
  return tasks_among(list_user_processes(), job_ids,
                     value_of(current_environment(), "SLURMD_NODENAME"));
}

class Inspector {
 public:
  explicit Inspector(std::vector<std::string> job_ids) : job_ids_(std::move(job_ids)) {}

  void run() {
    watch_ = list_tasks(tasks_here(job_ids_));
    send_watch();
    while (!abandoned(100)) {
      while (const auto line = take_line(orders_)) {
        if (!tester_.obey(*line, task_, node_)) obey(split(*line, " "));
      }
    }
  }

 private:
  // Takes in what orders there are. True once the controller has gone.
  bool abandoned(int wait_milliseconds) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    const bool readable = ::poll(&input, 1, wait_milliseconds) > 0;
    return interrupted() || (readable && !read_some(STDIN_FILENO, orders_));
  }

  void send(Topic topic, std::string body) const {
    write_all(STDOUT_FILENO, to_wire({task_, topic, std::move(body)}));
  }

  void send_watch() {
    watch_.host = value_of(environment_, "SLURMD_NODENAME");
    send(Topic::Watch, encode(watch_));
  }

  void obey(const std::vector<std::string>& words) {
    if (words.size() < 2) return;
    const double seconds = parse_number(words.back()).value_or(0);
    const bool is_for_me = words[1] == std::to_string(task_);
    if (words[0] == ask::kWatch) {
      watch(words[1], seconds);
    } else if (words[0] == ask::kStacks) {
      take_stacks(watch_.ranks, environment_, Deadline::in(seconds), [&] { return abandoned(0); });
      send_watch();
    } else if (words[0] == ask::kTopology && is_for_me) {
      send(Topic::Topology, encode(collect_topology(node_, "/")));
    } else if (words[0] == ask::kProfile && is_for_me) {
      send(Topic::Profile, encoded_profile());
    }
  }

  std::string as_ranks_see(const std::function<std::string()>& look) const {
    return contained_ == 0 ? look()
                           : seen_in_container_of(contained_, look, Deadline::in(2 * kToolSeconds));
  }

  std::string encoded_profile() const {
    const auto ask_tools = [&] {
      return encode(collect_profile(node_, request_.environment, Deadline::in(kToolSeconds)));
    };
    try {
      if (!request_.without_software) return as_ranks_see(ask_tools);
    } catch (const std::exception&) {
      // The ranks have ended, and their container with them.
    }
    SoftwareProfile unknown;
    unknown.key = node_.profile;
    return encode(unknown);
  }

  void take_snapshot_of(const UserProcess& rank) {
    contained_ = is_in_container(rank.pid) ? rank.pid : 0;
    if (contained_ != 0) {
      watch_.container = {runtime_in(rank.environment), ""};
      try {
        node_ = decode<NodeSnapshot>(as_ranks_see([&] { return encode(take_snapshot(request_)); }),
                                     "the container's snapshot");
        return;
      } catch (const std::exception& error) {
        watch_.container->problem = error.what();
        request_.without_software = true;
      }
    }
    node_ = take_snapshot(request_);
  }

  void watch(const std::string& step, double seconds) {
    const StepOnNode here{job_ids_, step, value_of(environment_, "SLURMD_NODENAME")};
    const std::vector<RunningTask> tasks = tasks_of(here, Kept::Everything);
    watch_ = {};
    if (!tasks.empty()) {
      request_ = snapshot_request_for(tasks, environment_);
      auto series = std::async(std::launch::async, sample_for_window, here, seconds);
      watch_ = watch_tasks(tasks, seconds);
      send(Topic::Series, encode(series.get()));
      // After the window, so that its counters hold none of our own work.
      take_snapshot_of(leading_task(tasks).process);
      send(Topic::Snapshot, encode(node_));
    }
    send_watch();
  }

  std::vector<std::string> job_ids_;
  Variables environment_ = current_environment();
  int task_ = static_cast<int>(parse_unsigned(value_of(environment_, "SLURM_PROCID")).value_or(0));
  std::string orders_;
  SnapshotRequest request_;
  pid_t contained_ = 0;  // a rank, if they are in a container
  NodeSnapshot node_;
  NodeWatch watch_;
  ReachTester tester_{[this](Topic topic, std::string body) { send(topic, std::move(body)); }};
};

}  // namespace

void run_inspector(const std::vector<std::string>& job_ids) {
  catch_interruptions();
  Inspector(job_ids).run();
}

void resume_ranks(const std::vector<std::string>& job_ids, const std::string& step,
                  const std::string& stopped_before) {
  const std::vector<std::string> leave = expand_hosts(stopped_before);
  for (const RunningTask& task : tasks_here(job_ids)) {
    if (task.step == step && !is_one_of("rank" + std::to_string(task.rank), leave) &&
        is_stopping(task.process.pid)) {
      ::kill(task.process.pid, SIGCONT);
    }
  }
}

}  // namespace fabric_diag
