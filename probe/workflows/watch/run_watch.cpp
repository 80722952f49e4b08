#include "workflows/watch/run_watch.hpp"

#include <poll.h>

#include <array>
#include <utility>

#include "collect/addresses.hpp"
#include "collect/running/tasks.hpp"
#include "diagnose/running/activity.hpp"
#include "diagnose/running/movement.hpp"
#include "model/handover.hpp"
#include "step/interruption.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/watch/node_watcher.hpp"

namespace fabric_diag {
namespace {

constexpr double kSaveSeconds = 300;
// The nodes need this long to start, and to take the sample that the first is compared with.
constexpr double kStartSeconds = 0.6;
constexpr double kLookAnswerSeconds = 10;
constexpr double kLeastSilentSeconds = 5;
constexpr double kLeastSilentSamples = 3;
// A node that calls later than this counts as unwatched until it does.
constexpr double kLatestCallSeconds = 5;

}  // namespace

RunWatch::RunWatch(JobFolder folder, const StepInfo& step, const WatchSetting& setting,
                   std::function<void()> on_news)
    : folder_(std::move(folder)),
      step_(step),
      has_other_components_(setting.has_other_components),
      on_news_(std::move(on_news)),
      chronicle_({step.nodes, step.request.interval_seconds, step.request.stall_seconds},
                 std::time(nullptr)),
      roll_(step.nodes),
      next_round_(kStartSeconds + step.request.interval_seconds),
      last_round_(kStartSeconds),
      requests_to_end_(requests_to_end()),
      next_save_(kSaveSeconds) {
  try {
    WatchContact contact = hub_.emplace(step.nodes, setting.port_range).contact();
    contact.interval_seconds = step.request.interval_seconds;
    contact.stall_seconds = step.request.stall_seconds;
    contact.step = step.kind == StepKind::Srun ? step.id : kMpirunStep;
    contact.is_outside_steps = step.kind == StepKind::Batch;
    contact.job_ids = split(step.job.id + " " + setting.het_job, " ");
    folder_.save(folder_.contact_file(step.id), contact);
  } catch (const std::exception& error) {
    problem_ = error.what();
    save();
  }
}

void RunWatch::watch_this_node(const std::string& name) try {
  if (!hub_) return;
  const Command command{{installed_command(), "watch-node", "--step=" + step_.id,
                         "--step-folder=" + folder_.private_step(step_.id).string()},
                        {{"SLURMD_NODENAME", name},
                         {"SLURM_LAUNCH_NODE_IPADDR", "127.0.0.1"},
                         {kOwnStepVariable, "1"}}};
  ChildSetup setup{own_nodes_input_.emplace().read_end.get()};
  setup.dies_with_thread = true;
  own_node_.emplace(command, setup);
} catch (const std::exception&) {
  // The node never calls, and is reported as unwatched.
}

void RunWatch::take(const WatchHub::Event& event) try {
  const std::size_t node = event.node;
  if (!event.message)
    return roll_.note_loss(node, silent_.count(node) != 0 ? std::nullopt : std::optional(now()));
  const auto& [task, topic, body] = *event.message;
  const std::string origin = "a message from a node";
  if (topic == Topic::Clock) {
    roll_.hear(node, parse_number(body).value_or(0), now());
    silent_.erase(node);
  } else if (topic == Topic::Hello) {
    chronicle_.introduce(node, split(body, " "));
  } else if (topic == Topic::Sample && round_) {
    const bool is_first = !round_->nodes[node];
    round_->nodes[node] = decode<NodeSample>(body, origin);
    if (is_first && answers_due_ > 0 && --answers_due_ == 0) end_round();
  } else if (topic == Topic::Watch && look_) {
    NodeWatch seen = decode<NodeWatch>(body, origin);
    if (!seen.ranks.empty()) look_->nodes.push_back(std::move(seen));
    if (lookers_ > 0 && --lookers_ == 0) end_look();
  } else if (topic == Topic::Departure) {
    roll_.note_departure(node, decode<Departure>(body, origin));
  } else if (topic == Topic::Goodbye) {
    roll_.note_goodbye(node);
  }
} catch (const std::runtime_error&) {
  // A node with another release may say what this one cannot read. That costs only the sample.
}

void RunWatch::begin_round() {
  const double interval = step_.request.interval_seconds;
  const double began = std::exchange(last_round_, now());
  round_ =
      SampleRound{began, last_round_, std::vector<std::optional<NodeSample>>(step_.nodes.size())};
  next_round_ += interval * std::max(1.0, std::round((last_round_ - next_round_) / interval) + 1);
  answers_due_ = 0;
  for (std::size_t node = 0; node < step_.nodes.size(); ++node) {
    if (!hub_->is_connected(node)) continue;
    roll_.note_question(node);
    const double heard = roll_.last_heard(node).value_or(last_round_);
    const bool is_late =
        last_round_ - heard >= std::max(kLeastSilentSeconds, kLeastSilentSamples * interval);
    if (is_late && hub_->is_unacknowledged(node)) silent_[node] = heard;
    answers_due_ += is_late ? 0 : 1;
  }
  hub_->tell_all(ask::kSample);
  hub_->drop_strangers();
}

void RunWatch::end_round() {
  chronicle_.take(*std::exchange(round_, std::nullopt), silent_);
  if (look_ || chronicle_.stands_still() ||
      chronicle_.still_seconds() < step_.request.stall_seconds || now() < next_look_)
    return;
  look_.emplace();
  look_->step = step_.kind == StepKind::Srun ? step_.id : kMpirunStep;
  look_->one_component = has_other_components_;
  look_->window_seconds = kLookWindowSeconds;
  look_->still_seconds = chronicle_.still_seconds();
  look_ends_ = now() + kLookAnswerSeconds;
  lookers_ = 0;
  for (std::size_t node = 0; node < step_.nodes.size(); ++node) {
    lookers_ += hub_->is_connected(node) && silent_.count(node) == 0 ? 1 : 0;
  }
  hub_->tell_all(ask::kLook);
}

std::vector<std::string> RunWatch::unwatched_by(double seconds) const {
  std::vector<std::string> names = roll_.unwatched_by(seconds);
  // srun has a task on every node, but mpirun need not have a rank.
  const std::vector<std::string> empty = chronicle_.nodes_without_ranks();
  if (step_.kind == StepKind::Srun ||
      (step_.kind == StepKind::Mpirun && empty.size() == step_.nodes.size())) {
    append(names, empty);
    std::sort(names.begin(), names.end(), host_before);
    names.erase(std::unique(names.begin(), names.end()), names.end());
  }
  return names;
}

void RunWatch::end_look() {
  Inspection look = *std::exchange(look_, std::nullopt);
  next_look_ = now() + step_.request.stall_seconds;
  // A node that is out of sight may be computing all the while, but that continues no rank.
  const bool is_whole =
      !ranks_that_are(Conduct::Stopped, ranks_seen(look)).empty() ||
      unwatched_by(chronicle_.last_progress() - 2 * step_.request.interval_seconds).empty();
  if (!std::all_of(look.nodes.begin(), look.nodes.end(), traffic_is_visible))
    chronicle_.note_hidden_traffic();
  if (!is_whole || chronicle_.still_seconds() < look.still_seconds ||
      find_activity(look).kind != ActivityKind::Stuck)
    return;
  standstill_ = std::move(look);
  chronicle_.confirm_standstill(roll_.with_failed_ranks());
}

void RunWatch::do_what_is_due() {
  if (now() >= next_round_) {
    if (round_) end_round();
    begin_round();
  }
  if (look_ && now() >= look_ends_) end_look();
  const bool has_news = std::exchange(news_, chronicle_.news()) != chronicle_.news();
  // SIGKILL may follow before the step has ended.
  const bool is_told_to_end =
      std::exchange(requests_to_end_, requests_to_end()) != requests_to_end();
  if (is_told_to_end && !told_to_end_) told_to_end_ = now();
  if (has_news || is_told_to_end || hub_->has_visitors() || now() >= next_save_) save();
  hub_->dismiss_visitors();
  if (has_news) on_news_();
}

bool RunWatch::serve(double seconds, int end_fd) {
  const Deadline deadline = Deadline::in(seconds);
  if (!hub_) return becomes_readable(end_fd, deadline);
  while (true) {
    std::array<pollfd, 2> watched{{{end_fd, POLLIN, 0}, {hub_->descriptor(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(),
           deadline.or_in(std::min(next_round_, next_save_) - now()).poll_milliseconds());
    for (const WatchHub::Event& event : hub_->take()) take(event);
    if (watched[0].revents != 0) return true;
    do_what_is_due();
    if (deadline.passed()) return false;
  }
}

Timeline RunWatch::timeline() const {
  Timeline timeline = chronicle_.timeline();
  timeline.problem = problem_;
  timeline.failed_nodes =
      hub_ ? unwatched_by(now() - std::max(kLatestCallSeconds, 2 * step_.request.interval_seconds))
           : step_.nodes;
  return timeline;
}

void RunWatch::save() {
  JobFiles& files = folder_.files();
  // Each try at a file system that hangs leaves a thread behind.
  if (!files.is_lost() || now() >= next_retry_) files.try_again();
  const bool was_lost = files.is_lost();
  files.need_room({0, 0});
  if (standstill_) folder_.save_inspection(step_.id, *standstill_);
  if (files.problem().empty()) standstill_.reset();
  folder_.save_timeline(step_.id, timeline());
  next_save_ = now() + kSaveSeconds;
  if (files.is_lost() && !was_lost) next_retry_ = next_save_;
}

void RunWatch::serve_to_end(int end_fd) {
  // A finding must not wait for a file system.
  folder_.files().set_anyone_waits([] { return true; });
  if (hub_) serve(1e9, end_fd);
}

std::optional<StepOutcome> RunWatch::finish(bool script_has_failed) {
  if (!hub_) return std::nullopt;
  const double ended = now();
  if (requests_to_end() != requests_to_end_ && !told_to_end_) told_to_end_ = ended;
  own_nodes_input_.reset();
  round_.reset();
  look_.reset();
  // The nodes speak before Slurm hears of their tasks' end, unless srun itself was killed.
  for (const Deadline last = Deadline::in(0.5);
       !last.passed() &&
       becomes_readable(hub_->descriptor(), Deadline::in(own_node_ ? 0.02 : 0));) {
    for (const WatchHub::Event& event : hub_->take()) take(event);
  }
  for (const auto& entry : silent_) roll_.note_loss(entry.first, std::nullopt);
  LastWords words = roll_.last_words();
  words.told_to_end = told_to_end_;
  words.has_a_task_failed = words.has_a_task_failed || script_has_failed;
  words.seconds = ended;
  words.last_progress = chronicle_.last_progress();
  words.interval_seconds = step_.request.interval_seconds;
  const Ending ending = ending_of(std::move(words));
  chronicle_.end(ending);
  folder_.files().remove(folder_.contact_file(step_.id));
  const Timeline last = timeline();
  const bool has_nothing =
      last.seconds == 0 &&
      (step_.kind == StepKind::Batch || (last.episodes.empty() && last.failed_nodes.empty() &&
                                         ending.outcome != StepOutcome::Failed));
  if (has_nothing) return std::nullopt;
  save();
  return ending.outcome;
}

void refresh_timeline(const JobFolder& folder, const std::string& step) {
  const auto contact = folder.find<WatchContact>(folder.contact_file(step));
  if (!contact) return;
  const Deadline deadline = Deadline::in(2);
  auto addresses = start_resolving(contact->host);
  if (addresses.wait_for(std::chrono::seconds(1)) != std::future_status::ready) return;
  for (const std::string& address : addresses.get()) {
    const Descriptor hub = call_hub(address, *contact, "", deadline);
    if (hub && becomes_readable(hub.get(), deadline)) return;
  }
}

}  // namespace fabric_diag
