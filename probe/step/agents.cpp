#include "step/agents.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <utility>

#include "collect/snapshot.hpp"
#include "stack/messages.hpp"
#include "step/interruption.hpp"
#include "step/memory_needs.hpp"
#include "step/whereabouts.hpp"
#include "store/codec.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// A task sees its limit but not who set it. This process has the submitting shell's.
void trace_origin(Limit& limit, int resource) {
  rlimit shell{};
  if (limit.origin != LimitOrigin::Unknown || ::getrlimit(resource, &shell) != 0) return;
  const bool copied = limit.soft != limit.hard && limit.soft == shell.rlim_cur;
  limit.origin = copied ? LimitOrigin::SubmittingShell : LimitOrigin::Slurmd;
}

}  // namespace

Agents::Agents(const ProbePlan& plan, const LaunchMethod& method, AgentJob job,
               const JobFolder& folder, Deadline deadline, ProgressLine& progress)
    : session_(launch_commands(plan, method, job)),
      tools_(session_, folder),
      tools_fit_(tools_fit(plan.node_megabytes)),
      deadline_(deadline),
      progress_(progress),
      members_(plan.tasks),
      compiled_probe_(plan.build.binary) {
  for (std::size_t task = 0; task < members_.size(); ++task) {
    members_[task].record.task = static_cast<int>(task);
    members_[task].record.host =
        plan.layout.empty() ? plan.nodes[task % plan.nodes.size()] : plan.layout[task];
  }
}

bool Agents::running() const { return !session_.ended() && !interrupted(); }

bool Agents::usable() const { return running() && !trapped_; }

bool Agents::is_lost(int rank) const { return members_[task_of_rank_.at(rank)].is_lost(); }

bool Agents::wait_until(const std::function<bool()>& done, Deadline deadline) {
  while (!done() && running() && !deadline.passed()) {
    if (const auto message = session_.next(deadline.or_in(0.1))) take(*message);
    reach_.advance();
    progress_.refresh();
  }
  return done();
}

void Agents::take(const Message& message) {
  if (static_cast<std::size_t>(message.task) >= members_.size()) return;
  Member& member = members_[message.task];
  RankRecord& record = member.record;
  const std::string origin = "a message from " + record.host;
  switch (message.topic) {
    case Topic::Arrived:
      record.host = message.body;
      member.arrived = true;
      last_arrival_at_ = monotonic_seconds();
      if (arrived_ == 0) first_arrival_at_ = last_arrival_at_;
      // Not sooner: a relay cannot pass it on to an agent that has yet to join.
      if (++arrived_ == members_.size()) send_probe_if_awaited();
      break;
    case Topic::LacksProbe:
      member.awaits_probe = true;
      break;
    case Topic::Snapshot:
      member.leads_node = true;
      member.snapshot = snapshots_.size();
      take_snapshot_of(message.task, message.body);
      break;
    case Topic::Beacon:
      if (member.snapshot >= snapshots_.size()) break;
      if (const auto order =
              beacons_.join(message.task, snapshots_[member.snapshot],
                            static_cast<int>(parse_unsigned(message.body).value_or(0)))) {
        session_.send(*order);
      }
      break;
    case Topic::Heard:
      beacons_.note_heard(message.task, parse_unsigned(message.body).value_or(0));
      break;
    case Topic::Far:
      member.is_far = true;
      break;
    case Topic::Outage:
      beacons_.note_outage(message.task);
      break;
    case Topic::Topology:
    case Topic::Profile:
      tools_.keep(message, origin);
      break;
    case Topic::Counters:
      if (const auto idle = idle_counters_.find(record.host); idle != idle_counters_.end()) {
        counters_[record.host] = decode_change(message.body, idle->second);
      } else {
        idle_counters_[record.host] = decode<CounterSample>(message.body, origin);
      }
      break;
    case Topic::RankSaid:
      for (const std::string_view line : split_lines(message.body)) {
        take_rank_line(member, std::string(line));
      }
      break;
    case Topic::RankPrinted:
      record.output += message.body;
      if (!reach_.started() && speaks_of_lost_peer(message.body)) test_reach({message.task});
      break;
    case Topic::RankWaits: {
      auto told = decode<RankRecord>(message.body, origin);
      if (told.connections.empty()) record.wait = std::move(told.wait);
      if (!told.connections.empty()) record.connections = std::move(told.connections);
      ++waits_told_;
      break;
    }
    case Topic::Listening:
    case Topic::Reached:
      reach_.take(message);
      break;
    case Topic::RankExited:
    case Topic::RankKilled:
      member.has_exited = true;
      record.end = message.topic == Topic::RankExited ? RankEnd::Exited : RankEnd::Signalled;
      record.code = static_cast<int>(parse_unsigned(message.body).value_or(0));
      record.ended_first = exits_.empty();
      exits_.push_back(message.task);
      awaited_.erase(message.task);
      break;
    case Topic::Watch:
    case Topic::Series:
    case Topic::Hello:
    case Topic::Clock:
    case Topic::Sample:
    case Topic::Departure:
    case Topic::Goodbye:
      break;
    case Topic::CannotRun:
      if (obstacle_.empty()) obstacle_ = fmt::format("on {}, {}", record.host, message.body);
      break;
  }
}

void Agents::send_probe_if_awaited() {
  bool awaited = false;
  for (Member& member : members_) awaited |= std::exchange(member.awaits_probe, false);
  if (awaited) session_.send(fmt::format("{} {}", ask::kProbe, probe_as_text(compiled_probe_)));
}

void Agents::take_snapshot_of(int task, const std::string& body) {
  NodeSnapshot& node = add_snapshot(snapshots_, decode<NodeSnapshot>(body, "a node's snapshot"));
  trace_origin(node.limits.memlock_bytes, RLIMIT_MEMLOCK);
  trace_origin(node.limits.open_files, RLIMIT_NOFILE);
  slurm_step_ = value_of(node.environment, "SLURM_STEP_ID");
  tools_.ask_for_topology(node, task);
  if (tools_fit_)
    tools_.ask_for_profile(node, task, std::min(kToolSeconds, 0.8 * deadline_.seconds_left()));
}

void Agents::take_rank_line(Member& member, const std::string& line) {
  const std::string word = line.substr(0, line.find(' '));
  const std::string rest = line.substr(std::min(line.size(), word.size() + 1));
  if (member.sending_stack) {
    member.sending_stack = line != verb::kStackEnd;
    if (member.sending_stack) return member.stack->push_back(line);
    const Whereabouts place = whereabouts_of(*member.stack);
    member.record.stuck_in = place.library;
    member.record.libraries = place.libraries;
  } else if (word == verb::kStack) {
    member.sending_stack = true;
    member.stack.emplace();
  } else if (word == verb::kStarting) {
    member.record.phase = Phase::MpiInit;
  } else if (word == verb::kLibrary) {
    std::error_code ignored;
    member.greeting.library_path = std::filesystem::weakly_canonical(rest, ignored);
  } else if (word == verb::kVersion) {
    member.greeting.library_version = rest;
  } else if (word == verb::kGreeting) {
    RankGreeting& greeting = member.greeting;
    bool checks = true;
    std::istringstream(rest) >> greeting.world_rank >> greeting.world_size >> checks >>
        greeting.cpus;
    greeting.checks_parameters = checks;
    member.record.greeting = greeting;
    member.record.phase = Phase::FirstMessage;
    member.number = greeting.world_rank;
    task_of_rank_[member.number] = member.record.task;
    ++greeted_;
  } else if (word == verb::kCallWorked) {
    if (member.calls_passed == ranks_past_call_.size()) ranks_past_call_.push_back(0);
    ++ranks_past_call_[member.calls_passed++];
  } else if (word == verb::kCallFailed) {
    member.call_error = rest;
    ++failed_calls_;
  } else if (word == verb::kReply) {
    take_reply(member, protocol_message<Reply>(line));
  } else {
    take_nccl_line(member, word, rest);
  }
}

void Agents::take_nccl_line(Member& member, const std::string& word, const std::string& rest) {
  if (word == verb::kOpeningGpu) {
    member.record.phase = Phase::GpuInit;
  } else if (word == verb::kUnfit) {
    take({member.record.task, Topic::CannotRun, rest});
  } else if (word == verb::kReady) {
    member.record.phase = Phase::NcclInit;
    member.ready_at = monotonic_seconds();
    ++ready_;
  } else if (word == verb::kId) {
    nccl_id_ = rest;
  } else if (word == verb::kAllreduce) {
    member.allreduce = protocol_message<Reading>(word + " " + rest);
  }
  // Not sooner, so that a rank that is late has nobody waiting for it inside the library.
  if (ready_ == members_.size() && !nccl_id_.empty())
    session_.send(fmt::format("{} {} {}", verb::kJoin, ready_, std::exchange(nccl_id_, "")));
}

void Agents::order_allreduce(std::uint64_t bytes) {
  session_.send(fmt::format("{} {}", verb::kAllreduce, bytes));
}

void Agents::take_reply(Member& member, Reply reply) {
  for (std::size_t i = 0; i < reply.readings.size(); ++i) {
    const Progress progress = reply.readings[i].progress;
    if (progress < Progress::NoContact) member.record.phase = Phase::Measuring;
    if (progress == Progress::Complete || progress == Progress::Missed ||
        reply.sequence != sequence_ || reach_.started()) {
      continue;
    }
    const std::vector<Match> matches = schedule_.matches_of(member.number);
    if (i < matches.size())
      test_reach({task_of_rank_[matches[i].sender], task_of_rank_[matches[i].receiver]});
  }
  if (reply.sequence != sequence_) return;
  member.reply = std::move(reply);
  member.overdue = false;
  awaited_.erase(member.record.task);
}

std::vector<std::optional<Reply>> Agents::exchange(Order order, Deadline deadline) {
  order.sequence = sequence_ = next_sequence_;
  next_sequence_ += std::max(1, order.schedule.turns());
  schedule_ = order.schedule;
  std::vector<char> has_work(members_.size());
  for (const Match& match : schedule_.matches())
    has_work[match.sender] = has_work[match.receiver] = 1;
  awaited_.clear();
  for (Member& member : members_) {
    member.reply.reset();
    if (member.is_lost()) continue;
    if (member.leads_node || has_work[member.number] != 0) {
      awaited_.insert(member.record.task);
    } else {
      member.reply.emplace();
    }
  }
  session_.send(protocol_line(verb::kMeasure, order));
  // A rank gives up on its peer by itself, so one that takes longer than this is frozen.
  const Deadline frozen =
      Deadline::in(order.longest_seconds() + 0.5 + 1e-3 * static_cast<double>(members_.size()));
  wait_until([&] { return awaited_.empty(); }, deadline.or_in(frozen.seconds_left()));
  for (const int task : frozen.passed() ? awaited_ : std::set<int>()) {
    members_[task].overdue = true;
    session_.send(fmt::format("{} {}", ask::kStack, task));
  }

  trapped_ = std::any_of(members_.begin(), members_.end(), [](const Member& member) {
    return member.reply && member.reply->trapped;
  });

  std::vector<std::optional<Reply>> replies(members_.size());
  for (const auto& [rank, task] : task_of_rank_) replies.at(rank) = members_[task].reply;
  return replies;
}

void Agents::renumber(const std::vector<int>& world_ranks) {
  const std::map<int, int> task_of_world_rank = task_of_rank_;
  for (std::size_t place = 0; place < world_ranks.size(); ++place) {
    Member& member = members_[task_of_world_rank.at(world_ranks[place])];
    member.number = static_cast<int>(place);
    task_of_rank_[member.number] = member.record.task;
  }
  session_.send(protocol_line(verb::kRenumber, world_ranks));
}

NodeCounters Agents::sample_counters(Deadline deadline) {
  counters_.clear();
  session_.send(ask::kCounters);
  wait_until([&] { return counters_.size() >= idle_counters_.size(); }, deadline);
  return counters_;
}

void Agents::collect_stacks(Deadline deadline) {
  session_.send(ask::kStack);
  wait_until(
      [&] {
        return std::all_of(members_.begin(), members_.end(), [](const Member& member) {
          return !member.arrived || member.has_exited || (member.stack && !member.sending_stack);
        });
      },
      deadline);
}

void Agents::collect_unanswered_calls(double seconds, Deadline deadline) {
  session_.send(fmt::format("{} {}", ask::kUnanswered, seconds));
  wait_until([&] { return waits_told_ >= members_.size(); }, deadline);
}

void Agents::test_reach(const std::vector<int>& troubled) {
  if (reach_.started()) return;
  std::vector<TaskOnNode> tasks;
  tasks.reserve(troubled.size() + members_.size());
  for (const int task : troubled) tasks.push_back({task, members_[task].record.host});
  for (const Member& member : members_) {
    if (member.arrived) tasks.push_back({member.record.task, member.record.host});
  }
  reach_.start(tasks);
}

std::vector<Reach> Agents::await_reach(Deadline deadline) {
  wait_until([&] { return !reach_.pending(); }, deadline.or_in(kReachTestSeconds));
  return reach_.results();
}

void Agents::await_tools(Deadline deadline) {
  // srun passes no order on until all its tasks have started.
  if (arrived_ < members_.size()) deadline = deadline.or_in(0.2);
  wait_until([&] { return tools_.all_answered(); }, deadline);
}

void Agents::dismiss(bool finalize, Deadline deadline) {
  if (finalize) {
    session_.send(verb::kFinish);
    wait_until([&] { return exits_.size() >= members_.size(); },
               deadline.earlier_by(deadline.seconds_left() / 2));
  }
  session_.close(deadline);
}

}  // namespace fabric_diag
