#include "prolog/patrol.hpp"

#include <fmt/core.h>

#include <thread>

#include "prolog/rulings.hpp"
#include "prolog/site_history.hpp"
#include "prolog/trust.hpp"
#include "report/printable.hpp"
#include "step/interruption.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr int kMostSuspectRounds = 8;

NodeStates idle_among(const NodeStates& states) {
  NodeStates idle;
  for (const auto& [name, state] : states) {
    if (state.idle()) idle.emplace(name, state);
  }
  return idle;
}

PatrolRound round_in(const std::string& partition, const Nodes& suspects, const SuspectList& list,
                     const NodeStates& states, std::size_t cap) {
  const std::time_t now = std::time(nullptr);
  const NodeStates idle = idle_among(states);
  const auto is_at_hand = [&](const std::string& node) {
    return idle.count(node) != 0 && is_one_of(partition, idle.at(node).partitions);
  };
  PatrolRound round{{}, {}, partition};
  std::set<std::string> held;
  for (const std::string& node : suspects) {
    if (!is_at_hand(node)) continue;
    const Nodes partners = inquiry_of(node, list, states, now).charge.partners;
    std::set<std::string> more = held;
    more.insert(node);
    std::copy_if(partners.begin(), partners.end(), std::inserter(more, more.end()), is_at_hand);
    // The healthy should outnumber the suspects. The first is tested even if its partners do not
    // fit.
    if (!round.tested.empty() && more.size() + round.tested.size() + kFewestPeers > cap) continue;
    round.tested.push_back(node);
    held = std::move(more);
  }
  Nodes distrusted = list.nodes(now);
  distrusted.insert(distrusted.end(), held.begin(), held.end());
  round.peers = choose_peers(idle, round.tested, distrusted, partition);
  if (round.tested.empty() || round.peers.size() < kFewestPeers) return {};
  const std::size_t room = std::max(cap - std::min(cap, held.size()), kFewestPeers);
  round.peers.resize(std::min(round.peers.size(), room));
  round.tested.resize(std::min(round.tested.size(), round.peers.size() - 1));
  return round;
}

class Patrol {
 public:
  Patrol(VerifyOptions options, const Config& config)
      : options_(std::move(options)),
        config_(config),
        cluster_(Cluster::from_shell(config.prolog)) {
    look_at_cluster();
    if (config.history.spool.empty()) return;
    history_.emplace(config);
    history_->update(all_states_);
  }

  Verdict run() {
    Nodes waiting = suspects().nodes(std::time(nullptr));
    sort_oldest_first(waiting);
    const Nodes listed = waiting;
    for (int count = 0; count < kMostSuspectRounds && !interrupted(); ++count) {
      const PatrolRound round = round_for_suspects(waiting, suspects(), states_, cap());
      if (round.tested.empty()) break;
      verify(round, false);
      waiting.erase(std::remove_if(waiting.begin(), waiting.end(),
                                   [&](const auto& node) { return is_one_of(node, round.tested); }),
                    waiting.end());
    }
    if (!waiting.empty())
      fmt::print("{}: suspect, but not idle beside two healthy nodes\n", fold_hosts(waiting));
    if (!interrupted()) test_oldest(listed);
    if (history_ && history_->had_trouble()) verdicts_.insert(Verdict::Incomplete);
    if (verdicts_.count(Verdict::Fault) != 0) return Verdict::Fault;
    return verdicts_.count(Verdict::Incomplete) != 0 ? Verdict::Incomplete : Verdict::Ok;
  }

 private:
  std::size_t cap() const { return patrol_cap(config_.history, all_states_.size()); }

  SuspectList suspects() const {
    return config_.prolog.suspects_file.empty() ? SuspectList() : load_suspects(config_.prolog);
  }

  void look_at_cluster() {
    states_ = all_states_ = cluster_.node_states();
    if (options_.partition.empty()) return;
    bool is_known = false;
    for (auto& [name, state] : states_) {
      const bool is_in_it = is_one_of(options_.partition, state.partitions);
      state.partitions = is_in_it ? Nodes{options_.partition} : Nodes();
      is_known = is_known || is_in_it;
    }
    if (!is_known) throw std::runtime_error("Slurm has no partition called " + options_.partition);
  }

  // An attempt counts too, or a node that cannot be measured would always be first.
  void sort_oldest_first(Nodes& nodes) {
    std::map<std::string, history::Time> last;
    for (const history::Part& part : history_ ? history_->nodes() : std::vector<history::Part>())
      last[part.name] = std::max(part.measured, part.verified);
    std::sort(nodes.begin(), nodes.end(), [&](const std::string& a, const std::string& b) {
      return last[a] != last[b] ? last[a] < last[b] : host_before(a, b);
    });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  }

  void test_oldest(Nodes listed) {
    if (!history_) return fmt::print("without history.spool, only suspects are tested\n");
    append(listed, suspects().nodes(std::time(nullptr)));
    const std::set<std::string> left_out(listed.begin(), listed.end());
    Nodes others;
    for (const auto& [name, state] : states_) {
      if (left_out.count(name) == 0) others.push_back(name);
    }
    sort_oldest_first(others);
    const PatrolRound round = round_for_routine(others, states_, cap());
    if (round.tested.empty()) return fmt::print("too few other nodes are idle to test any\n");
    verify(round, true);
  }

  // One round's failure does not end the patrol.
  void verify(const PatrolRound& round, bool is_routine) {
    VerifyOptions options = options_;
    options.suspects = round.tested;
    options.peers = round.peers;
    options.partition = round.partition;
    options.patrol = PatrolTerms{cap(), is_routine};
    try {
      const Verdict verdict = verify_suspects(options, config_);
      // Among the oldest of a mixed cluster, some node usually lacks a like peer.
      if (!is_routine || verdict != Verdict::Incomplete) verdicts_.insert(verdict);
    } catch (const std::exception& error) {
      verdicts_.insert(Verdict::Incomplete);
      fmt::print("{}: not tested: {}\n", fold_hosts(round.tested), printable_line(error.what()));
    }
    std::fflush(stdout);
    await_release(round);
    if (history_) history_->update(all_states_);
  }

  // Its own nodes are not idle until their Epilog has run.
  void await_release(const PatrolRound& round) {
    constexpr double kEpilogSeconds = 10;
    for (const Deadline deadline = Deadline::in(kEpilogSeconds);;) {
      look_at_cluster();
      const auto is_ending = [&](const std::string& node) {
        return is_one_of("completing", states_[node].flags);
      };
      if (deadline.passed() || interrupted() ||
          (std::none_of(round.tested.begin(), round.tested.end(), is_ending) &&
           std::none_of(round.peers.begin(), round.peers.end(), is_ending))) {
        return;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
    }
  }

  VerifyOptions options_;
  const Config& config_;
  Cluster cluster_;
  NodeStates all_states_;
  NodeStates states_;  // with --partition, in no other
  std::optional<SiteHistory> history_;
  std::set<Verdict> verdicts_;
};

// The first round that the partitions of `nodes` give, in their order.
PatrolRound first_round(const Nodes& nodes, const NodeStates& states,
                        const std::function<PatrolRound(const std::string&)>& round_of) {
  std::set<std::string> tried;
  for (const std::string& node : nodes) {
    if (states.count(node) == 0 || !states.at(node).idle()) continue;
    for (const std::string& partition : states.at(node).partitions) {
      if (!tried.insert(partition).second) continue;
      if (PatrolRound round = round_of(partition); !round.tested.empty()) return round;
    }
  }
  return {};
}

}  // namespace

std::size_t patrol_cap(const HistoryConfig& config, std::size_t cluster_nodes) {
  const double share =
      std::min(config.patrol_percent, 100.0) * static_cast<double>(cluster_nodes) / 100;
  return std::max(static_cast<std::size_t>(share), 2 + kFewestPeers);
}

PatrolRound round_for_suspects(const Nodes& suspects, const SuspectList& list,
                               const NodeStates& states, std::size_t cap) {
  return first_round(suspects, states, [&](const std::string& partition) {
    return round_in(partition, suspects, list, states, cap);
  });
}

// Nobody suspects these, so the peers need not outnumber them, and are just the next oldest.
PatrolRound round_for_routine(const Nodes& oldest_first, const NodeStates& states,
                              std::size_t cap) {
  return first_round(oldest_first, states, [&](const std::string& partition) {
    Nodes chosen;
    for (const std::string& node : oldest_first) {
      const NodeState& state = states.at(node);
      if (chosen.size() < cap && state.idle() && is_one_of(partition, state.partitions))
        chosen.push_back(node);
    }
    if (chosen.size() <= kFewestPeers) return PatrolRound();
    const auto peers =
        chosen.end() - static_cast<std::ptrdiff_t>(std::max(kFewestPeers, chosen.size() / 4));
    return PatrolRound{{chosen.begin(), peers}, {peers, chosen.end()}, partition};
  });
}

Verdict patrol(VerifyOptions options, const Config& config) {
  if (::geteuid() != 0) throw std::runtime_error("only root can patrol");
  const Path database = config.history.database;
  make_readable_folders(database.parent_path());
  const Descriptor turn = lock_beside(database, ".patrol-lock", Deadline::in(0));
  if (!turn && errno != EWOULDBLOCK) throw_errno("lock the patrol beside", database);
  if (turn) return Patrol(std::move(options), config).run();
  fmt::print("another patrol is under way\n");
  return Verdict::Ok;
}

}  // namespace fabric_diag
