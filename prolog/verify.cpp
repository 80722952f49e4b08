#include "prolog/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>

#include "diagnose/wording.hpp"
#include "prolog/drain.hpp"
#include "prolog/own_job.hpp"
#include "prolog/rulings.hpp"
#include "prolog/trust.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "step/terminal.hpp"
#include "store/spool.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/recording.hpp"

namespace fabric_diag {
namespace {

// If `verify` is killed while it waits, its reservation keeps users off the nodes for this long.
constexpr int kSpareReservationMinutes = 60;
constexpr double kReservationInUseSeconds = 15;

// Slurm gives no job a drained node. So the nodes are reserved for root and undrained, and are
// drained again as soon as the job has them: a draining node still runs the job that it has.
class Quarantine {
 public:
  Quarantine(const Cluster& cluster, const Nodes& nodes, int minutes)
      : cluster_(cluster), reservation_(cluster.reserve_for_verify(nodes, minutes)) {}
  Quarantine(const Quarantine&) = delete;
  Quarantine& operator=(const Quarantine&) = delete;
  ~Quarantine() {
    try {
      drain_again();
      release();
    } catch (const std::exception& error) {
      tell_user(fmt::format("fabric-diag: the reservation {} is left in place: {}\n", reservation_,
                            error.what()));
      for (const auto& [node, reason] : reasons_) {
        tell_user(fmt::format("fabric-diag: drain {} again before that ends; its reason was: {}\n",
                              node, printable_line(reason)));
      }
    }
  }

  const std::string& reservation() const { return reservation_; }

  void undrain(const Nodes& nodes) {
    const NodeStates states = cluster_.node_states();
    for (const std::string& node : nodes) {
      if (!states.at(node).drained()) continue;
      reasons_[node] = states.at(node).reason;
      cluster_.undrain(node);
    }
  }

  void drain_again() {
    if (reasons_.empty()) return;
    const NodeStates states = cluster_.node_states();
    for (const auto& [node, reason] : reasons_) {
      // Whoever drained it meanwhile has the last word.
      if (!states.at(node).drained()) cluster_.drain(node, reason);
    }
    reasons_.clear();
  }

 private:
  // Slurm refuses while the job is still ending.
  void release() const {
    for (const Deadline deadline = Deadline::in(kReservationInUseSeconds);;) {
      try {
        return cluster_.release(reservation_);
      } catch (const std::exception&) {
        if (deadline.passed()) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }

  const Cluster& cluster_;
  std::string reservation_;
  std::map<std::string, std::string> reasons_;
};

// "" if it can be tested.
std::string obstacle_to_testing(const NodeState& node) {
  if (node.in_service()) return "";
  if (node.drained() && !node.in_service_but_for_drain()) {
    return printable_line("not tested: it would take no job if undrained: " +
                          join(node.flags, "+"));
  }
  if (node.drained()) return ::geteuid() == 0 ? "" : "only root can test a drained node";
  return printable_line(fmt::format("not tested: it is {}{}", node.state,
                                    node.reason.empty() ? "" : " (" + node.reason + ")"));
}

// Adds the nodes that the inquiries need and that can be had. A partner is waited for. One that
// somebody else has drained is not used unless it was named.
void add_partners(const std::map<std::string, Inquiry>& inquiries, const NodeStates& states,
                  const std::optional<PatrolTerms>& patrol, JobWanted& wanted) {
  const auto add = [&](const std::string& node) {
    const NodeState& state = states.at(node);
    const bool can_be_had =
        patrol ? state.idle() && wanted.nodes.size() < patrol->most_nodes
               : obstacle_to_testing(state).empty() && state.drained() == state.drained_by_us();
    if (can_be_had && !is_one_of(node, wanted.nodes) &&
        is_one_of(wanted.partition, state.partitions))
      wanted.nodes.push_back(node);
  };
  for (const auto& [node, inquiry] : inquiries) {
    for (const std::string& partner : inquiry.charge.partners) add(partner);
  }
  for (const auto& [node, inquiry] : inquiries) {
    for (const std::string& companion : inquiry.companions) {
      if (states.at(companion).idle() || states.at(companion).drained_by_us()) add(companion);
    }
  }
}

// "" if the confirmed node may be drained.
const char* objection_to_drain(const Ruling& ruling, const Finding& finding) {
  if (!ruling.is_own_fault()) return "that takes a fault of this node alone";
  // Its own kind may only have been busy.
  const bool met_strangers = finding.traffic && finding.traffic->standard == Standard::OtherKinds;
  return met_strangers ? "it has met only other kinds of node so far" : "";
}

// Nobody had suspected these nodes, and the list would hold them for good. What was found still
// counts in the history.
void leave_doubtful_faults_undecided(std::vector<Ruling>& rulings) {
  for (Ruling& ruling : rulings) {
    if (ruling.finding && *objection_to_drain(ruling, *ruling.finding) != '\0')
      ruling = {ruling.node, Standing::Undecided, ruling.grounds};
  }
}

// While the job still holds them, so that no other starts there in between.
void drain_faulty(const Cluster& cluster, std::vector<Ruling>& rulings,
                  const PrologConfig& config) {
  if (config.action != PrologAction::Drain || ::geteuid() != 0) return;
  for (Ruling& ruling : rulings) {
    const std::optional<Finding>& finding = ruling.finding;
    if (!finding) continue;
    ruling.drain_account = framed("not drained: ", objection_to_drain(ruling, *finding));
    if (!ruling.drain_account.empty()) continue;
    try {
      ruling.drain_account =
          drain_within_cap(cluster, ruling.node, drain_reason(*finding), config).account;
    } catch (const std::exception& error) {
      ruling.drain_account = fmt::format("not drained: {}", error.what());
    }
  }
}

SiteRecord record_of_verify(const Report& report, const std::vector<Ruling>& rulings,
                            const VerifyOptions& options) {
  SiteRecord record = record_of(report);
  record.kind = RecordKind::Verify;
  record.time = std::time(nullptr);
  for (const auto& [node, standing, grounds, charge, finding, account] : rulings) {
    RecordedRuling& ruling =
        record.rulings.emplace_back(RecordedRuling{node, standing, "", "", ""});
    // A routine round does not know what jobs have blamed the node for, and so has not tested that.
    if (standing == Standing::Cleared && options.patrol && options.patrol->is_routine)
      ruling.standing = Standing::Undecided;
    if (!finding) continue;
    // The history holds a switch's fault against its uplinks.
    if (finding->blames(Culprit::Switch)) ruling.standing = Standing::Undecided;
    ruling.finding = name_of(finding->id);
    ruling.device = finding->device;
    ruling.summary = recorded_summary(*finding);
  }
  return record;
}

// A patrol would leave thousands.
void announce_or_remove(const OwnProbe& probe, const std::optional<PatrolTerms>& patrol) {
  if (!patrol || !patrol->is_routine || probe.report.diagnosis.verdict != Verdict::Ok)
    return tell_user(fmt::format("fabric-diag: report: {}\n", probe.page.string()));
  std::error_code ignored;
  for (const Path& folder : probe.folders) std::filesystem::remove_all(folder, ignored);
}

std::vector<Ruling> test_suspects(const Cluster& cluster, const NodeStates& states,
                                  const Nodes& suspects, const VerifyOptions& options,
                                  const Config& config) {
  const Baseline baseline = load_baseline(config.prolog);
  const SuspectList list =
      config.prolog.suspects_file.empty() ? SuspectList() : load_suspects(config.prolog);
  std::map<std::string, Inquiry> inquiries;
  for (const std::string& node : suspects)
    inquiries[node] = inquiry_of(node, list, states, std::time(nullptr));
  JobWanted wanted{kVerifyJob,
                   suspects,
                   options.partition,
                   "",
                   true,
                   options.wait_seconds,
                   static_cast<int>(options.launch.request.budget_seconds / 60) + 3,
                   options.patrol.has_value()};
  append(wanted.nodes, options.peers);
  if (wanted.partition.empty()) wanted.partition = common_partition(states, wanted.nodes);
  add_partners(inquiries, states, options.patrol, wanted);
  Nodes peers = options.peers;
  if (peers.empty()) {
    // A partner that nobody suspects, such as one beyond a switch, is a peer too.
    const Nodes listed = list.nodes(std::time(nullptr));
    Nodes doubted;
    for (const std::string& node : wanted.nodes) {
      const bool is_healthy =
          !is_one_of(node, suspects) && !is_one_of(node, listed) && states.at(node).in_service();
      (is_healthy ? peers : doubted).push_back(node);
    }
    for (const std::string& peer : choose_peers(states, doubted, listed, wanted.partition)) {
      if (is_one_of(peer, peers)) continue;
      peers.push_back(peer);
      wanted.nodes.push_back(peer);
    }
  }
  if (peers.size() < kFewestPeers) {
    throw std::runtime_error(fmt::format("it takes {} healthy nodes to test against, and there {}",
                                         kFewestPeers, peers.empty() ? "are none" : "is one"));
  }
  const Nodes others(wanted.nodes.begin() + static_cast<std::ptrdiff_t>(suspects.size()),
                     wanted.nodes.end());
  tell_user(fmt::format("fabric-diag: testing {} against {}\n", fold_hosts(suspects),
                        fold_hosts(others)));

  // Even with none drained: the reservation also tells the prolog to let this job run. A patrol
  // has none, as that would put it before the jobs that wait.
  std::optional<Quarantine> quarantine;
  if (::geteuid() == 0 && !options.patrol) {
    quarantine.emplace(cluster, wanted.nodes,
                       wanted.wait_seconds / 60 + wanted.minutes + kSpareReservationMinutes);
    wanted.reservation = quarantine->reservation();
    quarantine->undrain(wanted.nodes);
  }
  const OwnJob job(cluster, wanted);
  if (quarantine) quarantine->drain_again();
  AllocationOptions launch = options.launch;
  for (const auto& [node, inquiry] : inquiries) {
    if (inquiry.findings.count(FindingId::UnstableLink) != 0)
      launch.stall_suspects[node] = inquiry.charge.partners;
  }
  const OwnProbe probe = probe_own_job(job, launch, config);
  announce_or_remove(probe, options.patrol);
  std::vector<Ruling> rulings = rule_on(suspects, peers, probe.report, baseline, inquiries);
  if (options.patrol && options.patrol->is_routine) leave_doubtful_faults_undecided(rulings);
  drain_faulty(cluster, rulings, config.prolog);
  const auto record = [&] { return record_of_verify(probe.report, rulings, options); };
  leave_record(config.history.spool, record, Patience::kSeconds);
  return rulings;
}

void record_in_list(const std::vector<Ruling>& rulings, const PrologConfig& config) {
  if (config.suspects_file.empty() || ::geteuid() != 0) return;
  edit_trusted(config.suspects_file, [&](std::string text) {
    for (const Ruling& ruling : rulings) {
      if (ruling.standing == Standing::Cleared) text = without_suspects(text, {ruling.node});
      if (ruling.standing != Standing::Confirmed) continue;
      text = with_suspects(
          text, {{ruling.node}, "confirmed by verify: " + ruling.grounds, {}, ruling.charge});
    }
    return text;
  });
}

// What is to be said of its drain.
std::string settle_drain(const Cluster& cluster, const Ruling& ruling, const NodeState& before,
                         const NodeState& now, bool resume) {
  if (!now.drained()) return printable_line(framed("; ", ruling.drain_account));
  if (!now.drained_by_us()) return printable_line("; it stays drained, for: " + now.reason);
  if (!before.drained() && ruling.standing == Standing::Confirmed) return "; drained";
  if (ruling.standing != Standing::Cleared) return "; it stays drained";
  if (!resume) return "; it stays drained without --resume";
  cluster.undrain(ruling.node);
  return "; resumed";
}

}  // namespace

Verdict verify_suspects(const VerifyOptions& options, const Config& config) {
  const Cluster cluster = Cluster::from_shell(config.prolog);
  const NodeStates before = cluster.node_states();
  require_known_nodes(before, options.suspects);
  require_known_nodes(before, options.peers);
  for (const std::string& peer : options.peers) {
    if (is_one_of(peer, options.suspects) || !before.at(peer).in_service()) {
      throw std::runtime_error(peer + " cannot be a peer: it is a suspect, or out of service");
    }
  }

  std::vector<Ruling> rulings;
  Nodes testable;
  for (const std::string& node : options.suspects) {
    const std::string obstacle = obstacle_to_testing(before.at(node));
    if (obstacle.empty()) testable.push_back(node);
    if (!obstacle.empty()) rulings.push_back({node, Standing::Undecided, obstacle});
  }
  if (!testable.empty()) append(rulings, test_suspects(cluster, before, testable, options, config));

  const NodeStates after = cluster.node_states();
  std::set<Standing> standings;
  for (const Ruling& ruling : rulings) {
    fmt::print("{}: {}: {}{}\n", ruling.node, name_of(ruling.standing), ruling.grounds,
               settle_drain(cluster, ruling, before.at(ruling.node), after.at(ruling.node),
                            options.resume));
    standings.insert(ruling.standing);
  }
  record_in_list(rulings, config.prolog);
  if (standings.count(Standing::Confirmed) != 0) return Verdict::Fault;
  return standings.count(Standing::Undecided) != 0 ? Verdict::Incomplete : Verdict::Ok;
}

}  // namespace fabric_diag
