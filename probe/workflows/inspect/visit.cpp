#include "workflows/inspect/visit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "collect/running/tasks.hpp"
#include "collect/snapshot.hpp"
#include "diagnose/running/movement.hpp"
#include "diagnose/watch/chronicle.hpp"
#include "step/interruption.hpp"
#include "step/reach_test.hpp"
#include "step/session.hpp"
#include "step/terminal.hpp"
#include "step/tool_requests.hpp"
#include "store/codec.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/inspect/inspector.hpp"

namespace fabric_diag {
namespace {

constexpr double kAnswerSeconds = 30;
constexpr double kStacksSeconds = 60;
constexpr double kDismissalSeconds = 3;
constexpr std::size_t kMostTroubledNodes = 8;

class Visit {
 public:
  Visit(const Command& command, std::size_t nodes, const JobFolder& folder)
      : session_({command, std::nullopt}),
        tools_(session_, folder),
        reach_(session_),
        answers_(nodes),
        latest_(nodes) {}

  // Waits for an answer from every inspector that gave the one before. False if some gave none.
  bool gather(const std::string& activity, double seconds) {
    const Deadline deadline = Deadline::in(seconds);
    owed_ = static_cast<std::size_t>(std::count(answers_.begin(), answers_.end(), round_));
    ++round_;
    progress_.set(activity);
    while ((owed_ > 0 || !tools_.all_answered()) && !session_.ended() && !interrupted() &&
           !deadline.passed()) {
      if (const auto message = session_.next(deadline.or_in(0.1))) take(*message);
      progress_.refresh();
    }
    return owed_ == 0;
  }

  // Only if a connection between two of the nodes is stuck, and with those nodes first.
  std::vector<Reach> test_reach() {
    const auto places = places_of_addresses(snapshots_);
    std::set<std::string> troubled;
    std::vector<TaskOnNode> tasks;
    for (std::size_t task = 0; task < latest_.size(); ++task) {
      const NodeWatch& node = latest_[task];
      if (!node.ranks.empty()) tasks.push_back({static_cast<int>(task), node.host});
      for (const WatchedRank& rank : node.ranks) {
        for (const StuckConnection& connection : rank.connections) {
          const auto peer = places.find(connection.to);
          if (peer != places.end() && troubled.size() < kMostTroubledNodes) {
            troubled.insert({node.host, peer->second.node});
          }
        }
      }
    }
    if (troubled.empty()) return {};
    std::stable_partition(tasks.begin(), tasks.end(),
                          [&](const TaskOnNode& one) { return troubled.count(one.host) != 0; });
    progress_.set("testing which nodes reach each other");
    reach_.start(tasks);
    const Deadline deadline = Deadline::in(2 * kReachTestSeconds);
    while (reach_.pending() && !session_.ended() && !interrupted() && !deadline.passed()) {
      if (const auto message = session_.next(deadline.or_in(0.1))) take(*message);
      reach_.advance();
    }
    return reach_.results();
  }

  // The latest word of each inspector that has answered so often.
  std::vector<NodeWatch> watches(int least_answers) const {
    std::vector<NodeWatch> all;
    for (std::size_t task = 0; task < latest_.size(); ++task) {
      if (answers_[task] >= least_answers) all.push_back(latest_[task]);
    }
    return all;
  }

  // What the rules of `watch` make of the window.
  Timeline timeline(double window_seconds) const {
    constexpr std::size_t kFewestTellingSamples = 4;
    WatchTerms terms;
    for (const auto& entry : series_) terms.nodes.push_back(latest_[entry.first].host);
    const std::size_t count = series_.empty() ? 0 : series_.begin()->second.samples.size();
    if (count < kFewestTellingSamples) return {};
    terms.all_samples = static_cast<int>(count);
    const double interval = terms.interval_seconds = window_seconds / terms.all_samples;
    Chronicle chronicle(terms, std::time(nullptr));
    std::size_t node = 0;
    for (const auto& entry : series_) chronicle.introduce(node++, entry.second.addresses);
    for (std::size_t i = 0; i < count; ++i) {
      SampleRound round{
          interval * static_cast<double>(i), interval * static_cast<double>(i + 1), {}};
      for (const auto& entry : series_) round.nodes.emplace_back(entry.second.samples.at(i));
      chronicle.take(round);
    }
    return chronicle.timeline();
  }

  Session& session() { return session_; }
  const std::vector<NodeSnapshot>& snapshots() const { return snapshots_; }

 private:
  void take(const Message& message) {
    const auto task = static_cast<std::size_t>(message.task);
    if (task >= latest_.size()) return;
    const std::string origin = "a message from a node";
    if (message.topic == Topic::Watch) {
      latest_[task] = decode<NodeWatch>(message.body, origin);
      if (++answers_[task] == round_ && owed_ > 0) --owed_;
    } else if (message.topic == Topic::Series) {
      series_[task] = decode<SampleSeries>(message.body, origin);
    } else if (message.topic == Topic::Snapshot) {
      add_snapshot(snapshots_, decode<NodeSnapshot>(message.body, origin));
      const NodeSnapshot& node = snapshots_.back();
      tools_.ask_for_topology(node, message.task);
      tools_.ask_for_profile(node, message.task, kToolSeconds);
    } else if (message.topic == Topic::Topology || message.topic == Topic::Profile) {
      tools_.keep(message, origin);
    } else {
      reach_.take(message);
    }
  }

  Session session_;
  ToolRequests tools_;
  ReachTest reach_;
  ProgressLine progress_;
  std::vector<int> answers_;  // by task
  std::vector<NodeWatch> latest_;
  std::map<std::size_t, SampleSeries> series_;
  int round_ = 0;
  std::size_t owed_ = 0;
  std::vector<NodeSnapshot> snapshots_;
};

// Slurm kills a step's processes all at once, so a killed inspector could not do this itself.
void resume_in_new_step(Command command, const Inspection& inspection) {
  std::vector<std::string> stopped_before;
  for (const NodeWatch& node : inspection.nodes) {
    for (const WatchedRank& rank : node.ranks) {
      if (rank.state == RankState::Stopped)
        stopped_before.push_back(fmt::format("rank{}", rank.rank));
    }
  }
  command.arguments.push_back("--resume=" + inspection.step);
  if (!stopped_before.empty()) {
    command.arguments.push_back("--except=" + fold_hosts(stopped_before));
  }
  if (!capture(command, Deadline::in(kAnswerSeconds)).success()) {
    tell_user(
        "fabric-diag: could not make sure that every rank runs again; inspect the job once "
        "more without --stacks, which names any stopped rank\n");
  }
}

void choose_step(const RunningJob& job, const std::vector<NodeWatch>& nodes,
                 Inspection& inspection) {
  std::set<std::string> steps;
  for (const NodeWatch& node : nodes) {
    for (const WatchedRank& rank : node.ranks) steps.insert(rank.step);
  }
  inspection.step = job.step.empty() ? step_to_inspect(nodes) : job.step;
  if (steps.count(job.step) == 0 && !job.step.empty()) {
    throw std::runtime_error(
        fmt::format("job {} has no running step {}; it has: {}", job.identity.id, job.step,
                    steps.empty() ? "none" : join({steps.begin(), steps.end()}, ", ")));
  }
  steps.erase(inspection.step);
  steps.erase(kBatchStep);
  inspection.other_steps.assign(steps.begin(), steps.end());
}

// A node with none of the step's tasks is no part of it; one that did not answer may be.
void describe_step(Inspection& inspection, StepInfo& step) {
  std::set<std::string> unused;
  std::vector<NodeWatch> used;
  for (NodeWatch& node : inspection.nodes) {
    step.tasks += static_cast<int>(node.ranks.size());
    if (step.program.empty()) step.program = node.program;
    if (node.container && !is_unseen(step.container)) step.container = node.container;
    if (node.ranks.empty()) {
      unused.insert(node.host);
    } else {
      used.push_back(std::move(node));
    }
  }
  std::copy_if(step.job.nodes.begin(), step.job.nodes.end(), std::back_inserter(step.nodes),
               [&](const std::string& name) { return unused.count(name) == 0; });
  inspection.nodes = std::move(used);
}

std::string claim_inspection_id(const JobFolder& folder) {
  for (int number = 1;; ++number) {
    std::string id = fmt::format("inspect-{}", number);
    const auto is_free = std::make_shared<bool>();
    const bool on_disk = folder.files().change(
        [=, shown = folder.public_step(id), hidden = folder.private_step(id)] {
          *is_free = std::filesystem::create_directory(shown) && !path_exists(hidden);
        });
    if (!on_disk || *is_free) return id;
  }
}

}  // namespace

std::string step_to_inspect(const std::vector<NodeWatch>& nodes) {
  std::map<std::string, std::tuple<int, bool, int>> merits;
  for (const NodeWatch& node : nodes) {
    for (const WatchedRank& rank : node.ranks) {
      auto& [mpi_ranks, is_launched, tasks] = merits[rank.step];
      mpi_ranks += rank.has_mpi ? 1 : 0;
      is_launched = rank.step != kBatchStep;
      ++tasks;
    }
  }
  const auto best = std::max_element(merits.begin(), merits.end(),
                                     [](auto& a, auto& b) { return a.second < b.second; });
  return best == merits.end() ? "" : best->first;
}

std::string visit_job(const RunningJob& job, StepInfo step, const VisitOptions& options,
                      const JobFolder& folder) {
  Inspection inspection;
  inspection.one_component = !job.first_component.empty();
  inspection.window_seconds = options.window_seconds;
  inspection.stacks_wanted = options.stacks;
  const Command command = command_in_job(job, job.identity.nodes, "inspect-task");
  Visit visit(command, job.identity.nodes.size(), folder);
  Session& session = visit.session();
  visit.gather("starting on the job's nodes", kAnswerSeconds);
  if (interrupted()) throw std::runtime_error("interrupted");
  if (visit.watches(1).empty()) {
    const std::string_view said = trim(session.launcher_output());
    throw std::runtime_error(fmt::format("cannot start a step in job {}: {}", job.identity.id,
                                         said.empty() ? "no node answered" : said));
  }
  choose_step(job, visit.watches(1), inspection);

  if (!inspection.step.empty()) {
    session.send(fmt::format("{} {} {}", ask::kWatch, inspection.step, options.window_seconds));
    visit.gather("watching the ranks", options.window_seconds + kToolSeconds + kAnswerSeconds);
    inspection.reach = visit.test_reach();
  }
  bool all_released = true;
  if (options.stacks && !inspection.step.empty() && !interrupted()) {
    session.send(fmt::format("{} {}", ask::kStacks, kStacksSeconds));
    all_released = visit.gather("taking stacks", kStacksSeconds + kAnswerSeconds);
  }
  session.close(Deadline::in(kDismissalSeconds));
  inspection.nodes = visit.watches(2);
  if (!all_released) {
    resume_in_new_step(command, inspection);
    inspection.problem = "some nodes did not finish taking stacks";
  }
  if (interrupted()) inspection.problem = "it was interrupted";

  describe_step(inspection, step);
  step.id = claim_inspection_id(folder);
  if (!visit.snapshots().empty()) {
    step.job.cluster = value_of(visit.snapshots().front().environment, "SLURM_CLUSTER_NAME");
  }
  folder.save_step(step);
  folder.save_merged_snapshots(step.id, visit.snapshots());
  folder.save_inspection(step.id, inspection);
  folder.save_timeline(step.id, visit.timeline(options.window_seconds));
  return step.id;
}

}  // namespace fabric_diag
