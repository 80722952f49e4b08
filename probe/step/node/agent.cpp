#include "step/node/agent.hpp"

#include <poll.h>

#include <array>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "collect/running/waits.hpp"
#include "collect/snapshot.hpp"
#include "mpi/protocol.hpp"
#include "step/beacons.hpp"
#include "step/node/rank_process.hpp"
#include "step/node/relay.hpp"
#include "step/reach_test.hpp"
#include "step/wire.hpp"
#include "store/codec.hpp"
#include "support/ownership.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kShortLineBytes = 200;

int first_number_of(const Variables& environment, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const auto number = parse_unsigned(value_of(environment, name)))
      return static_cast<int>(*number);
  }
  return 0;
}

// Slurm's I/O sockets use Nagle's algorithm, so a node's second reply to an order would wait 40 ms
// for the first to be acknowledged, as would the next order to a node that sent none.
bool is_idle_reply(const std::string& lines) {
  return starts_with(lines, verb::kReply) && split_lines(lines).size() == 1 &&
         protocol_message<Reply>(lines).readings.empty();
}

class Agent {
 public:
  explicit Agent(const AgentOptions& options)
      : options_(options), environment_(current_environment()) {
    for (const std::string& setting : options.settings) {
      const std::string name = setting.substr(0, setting.find('='));
      environment_.erase(name);
      if (setting.size() > name.size() + 1) environment_[name] = setting.substr(name.size() + 1);
    }
    if (options.relay.empty()) {
      task_ = first_number_of(environment_, {"SLURM_PROCID"});
      local_task_ = first_number_of(environment_, {"SLURM_LOCALID"});
      return;
    }
    task_ =
        first_number_of(environment_, {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK"});
    local_task_ = first_number_of(environment_, {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"});
    relay_ = join_relay(options.relay, environment_, orders_);
    input_ = output_ = relay_.get();
  }
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() {
    rank_.reset();
    for (std::thread& errand : errands_) errand.join();
  }

  void run() {
    SnapshotRequest request;
    request.environment = environment_;
    request.environment.erase("SLURM_JOB_NAME");  // here it is the name of the probe's step
    request.program = options_.program;
    request.launcher = options_.launcher;
    request.nccl_command = options_.nccl_command;
    request.node_variables_checked = !options_.relay.empty();
    node_ = take_snapshot(request);
    // Where the cache is not shared, its path may lead to another user's file.
    const bool is_compiled = options_.job == AgentJob::Probe && !options_.compiled.empty();
    if (is_compiled) compiled_ = open_own_file(options_.compiled);
    lacks_probe_ = is_compiled && !compiled_;
    if (lacks_probe_) send(Topic::LacksProbe, "");
    send(Topic::Arrived, node_.name);
    if (leads_node() && options_.job != AgentJob::PmixTest) {
      send(Topic::Snapshot, encode(node_));
      idle_counters_ = sample_counters("/");
      send(Topic::Counters, encode(idle_counters_));
      if (options_.job == AgentJob::Probe) send(Topic::Beacon, std::to_string(beacon_.open()));
    }
    if (options_.job != AgentJob::Survey && !lacks_probe_) start_rank();
    while (serve()) continue;
  }

 private:
  bool leads_node() const { return local_task_ == 0; }

  void start_rank(std::string_view sent_probe = {}) {
    try {
      if (!sent_probe.empty()) compiled_ = probe_from_text(sent_probe);
      AgentOptions options = options_;
      if (compiled_) options.compiled = path_of(compiled_);
      const TaskPlace place{task_, local_task_};
      if (!bind_for_rank(node_, environment_, place)) send(Topic::Far, "");
      rank_ = std::make_unique<RankProcess>(rank_command(options, node_, environment_, place));
    } catch (const std::exception& error) {
      send(Topic::CannotRun, error.what());
    }
  }

  void send(Topic topic, std::string body) {
    const std::lock_guard<std::mutex> lock(sending_);
    write_all(output_, std::exchange(held_, "") + to_wire({task_, topic, std::move(body)}));
  }

  void send_waits(Wait wait, std::vector<StuckConnection> connections) {
    RankRecord record;
    record.wait = std::move(wait);
    record.connections = std::move(connections);
    record.wait.path = without_secrets(record.wait.path, environment_);
    send(Topic::RankWaits, encode(record));
  }

  // A library that logs each new connection would hold up every round, so one short line waits to
  // go with the reply. More than that may be a rank's last words, and goes at once.
  void pass_on_printed(std::string text) {
    if (text.empty()) return;
    text = without_secrets(std::move(text), environment_);
    std::unique_lock<std::mutex> lock(sending_);
    if (reply_due_ && held_.empty() && text.size() < kShortLineBytes) {
      held_ = to_wire({task_, Topic::RankPrinted, std::move(text)});
      return;
    }
    lock.unlock();
    send(Topic::RankPrinted, std::move(text));
  }

  // False when the controller has gone, or the rank has finished as told.
  bool serve() {
    while (const auto line = take_line(orders_)) obey(*line);
    std::array<pollfd, 3> watched{{{input_, POLLIN, 0},
                                   {rank_ ? rank_->control() : -1, POLLIN, 0},
                                   {rank_ ? rank_->output() : -1, POLLIN, 0}}};
    const double pause = beacon_.is_lit() ? Beacon::kIntervalSeconds : 0.5;
    ::poll(watched.data(), watched.size(),
           rank_ && rank_->control() < 0 ? 2 : static_cast<int>(1e3 * pause));
    const Beacon::News news = beacon_.tend();
    if (news.streams_heard > 0) send(Topic::Heard, std::to_string(news.streams_heard));
    if (news.has_outage) send(Topic::Outage, "");
    if (rank_) attend_to_rank(watched[1].revents != 0, watched[2].revents != 0);
    if (finishing_ && !rank_) return false;
    return watched[0].revents == 0 || read_some(input_, orders_);
  }

  void attend_to_rank(bool has_said, bool has_printed) {
    if (has_printed) pass_on_printed(rank_->read_output());
    if (has_said) {
      const std::string lines = rank_->read_control();
      reply_due_ = false;
      if (!lines.empty() && (leads_node() || !is_idle_reply(lines))) send(Topic::RankSaid, lines);
    }
    if (const auto status = has_said || has_printed ? std::nullopt : rank_->exit_status()) {
      pass_on_printed(rank_->withheld_output());
      send(status->signalled ? Topic::RankKilled : Topic::RankExited, std::to_string(status->code));
      rank_.reset();
    }
  }

  void obey(const std::string& line) {
    const std::vector<std::string> words = split(line.substr(0, 64), " ");
    if (words.empty()) return;
    const bool is_for_me = words.size() > 1 && words[1] == std::to_string(task_);
    if (tester_.obey(line, task_, node_)) {
      if (words[0] != ask::kListen || !rank_ || !leads_node()) return;
      auto pending = pending_connections_of(rank_->pid());
      if (!pending.empty()) send_waits({}, std::move(pending));
    } else if (words[0] == ask::kBeacons) {
      beacon_.aim(line, task_);
    } else if (words[0] == ask::kUnanswered) {
      send_waits(recent_unanswered_call(parse_number(words.back()).value_or(0)), {});
    } else if (words[0] == ask::kTopology) {
      if (is_for_me) send(Topic::Topology, encode(collect_topology(node_, "/")));
    } else if (words[0] == ask::kProfile) {
      const Deadline deadline = Deadline::in(parse_number(words.back()).value_or(kToolSeconds));
      if (is_for_me) {
        errands_.emplace_back([this, deadline] {
          send(Topic::Profile, encode(collect_profile(node_, environment_, deadline)));
        });
      }
    } else if (words[0] == ask::kProbe) {
      if (std::exchange(lacks_probe_, false)) start_rank(line.substr(words[0].size() + 1));
    } else if (words[0] == ask::kCounters) {
      if (leads_node()) send(Topic::Counters, encode_change(sample_counters("/"), idle_counters_));
    } else if (rank_ && words[0] == ask::kStack) {
      if (words.size() > 1 && !is_for_me) return;
      // First, because the signal takes the rank out of its call.
      send_waits(wait_of(rank_->pid()), {});
      send(Topic::RankPrinted, without_secrets(rank_->withheld_output(), environment_));
      rank_->ask_for_stack();
    } else if (rank_) {
      reply_due_ = words[0] == verb::kMeasure;
      finishing_ = words[0] == verb::kFinish;
      rank_->instruct(line);
    }
  }

  const AgentOptions& options_;
  Variables environment_;
  int task_ = 0;
  int local_task_ = 0;
  Descriptor relay_;
  int input_ = STDIN_FILENO;
  int output_ = STDOUT_FILENO;
  std::string orders_;
  std::mutex sending_;
  std::string held_;  // goes out with the next message
  bool reply_due_ = false;
  bool finishing_ = false;
  NodeSnapshot node_;
  CounterSample idle_counters_;
  Descriptor compiled_;
  bool lacks_probe_ = false;
  std::unique_ptr<RankProcess> rank_;
  Beacon beacon_;
  std::vector<std::thread> errands_;
  ReachTester tester_{[this](Topic topic, std::string body) { send(topic, std::move(body)); }};
};

}  // namespace

void run_agent(const AgentOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  Agent(options).run();
}

}  // namespace fabric_diag
