// startup-hang, startup-failure, rank-lost, and launcher-mismatch as the probe met it
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "diagnose/rules/launcher.hpp"
#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using Ranks = std::vector<const RankRecord*>;

Ranks ranks_of(const ProbeRun& probe) {
  Ranks ranks;
  for (const RankRecord& rank : probe.ranks) ranks.push_back(&rank);
  return ranks;
}

template <class Predicate>
Ranks ranks_where(const Ranks& ranks, Predicate wanted) {
  Ranks chosen;
  for (const RankRecord* rank : ranks) {
    if (wanted(*rank)) chosen.push_back(rank);
  }
  return chosen;
}

// Keeps the ranks that are wanted, unless that would leave none.
template <class Predicate>
void narrow(Ranks& ranks, Predicate wanted) {
  Ranks chosen = ranks_where(ranks, wanted);
  if (!chosen.empty()) ranks = std::move(chosen);
}

Lines hosts_of(const Ranks& ranks) {
  Lines hosts;
  std::set<std::string> seen;
  for (const RankRecord* rank : ranks) {
    if (!rank->host.empty() && seen.insert(rank->host).second) hosts.push_back(rank->host);
  }
  return hosts;
}

bool only_waited(const RankRecord& rank) { return rank.waiting_for_peers.value_or(false); }

// Slurm ends the other ranks with these two signals once one has aborted.
bool ended_by_itself(const RankRecord& rank) {
  if (rank.end == RankEnd::Signalled) return rank.code != SIGKILL && rank.code != SIGTERM;
  return rank.end == RankEnd::Exited;
}

Ranks culprits_of(const ProbeRun& probe) {
  Ranks ranks = ranks_of(probe);
  narrow(ranks, [](const RankRecord& rank) { return !only_waited(rank); });
  if (probe.outcome == ProbeOutcome::StartupFailure) narrow(ranks, ended_by_itself);
  Phase earliest = Phase::Done;
  for (const RankRecord* rank : ranks) earliest = std::min(earliest, rank->phase);
  narrow(ranks, [&](const RankRecord& rank) { return rank.phase == earliest; });
  narrow(ranks, [](const RankRecord& rank) { return rank.waiting_for_peers.has_value(); });
  return ranks;
}

std::string ending_text(const RankRecord& rank) {
  if (rank.end == RankEnd::Exited) {
    return fmt::format("rank {} exited with status {}", rank.task, rank.code);
  }
  if (rank.end == RankEnd::Signalled) {
    const char* meaning = rank.code == SIGBUS    ? " (bus error)"
                          : rank.code == SIGSEGV ? " (segmentation fault)"
                          : rank.code == SIGILL  ? " (illegal instruction)"
                                                 : "";
    return fmt::format("rank {} died of signal {}{}", rank.task, rank.code, meaning);
  }
  return fmt::format("rank {} did not answer by the deadline", rank.task);
}

std::string phase_text(Phase phase) {
  switch (phase) {
    case Phase::Launch:
      return "at launch";
    case Phase::FirstMessage:
      return "at the first message";
    default:
      return fmt::format("in {}", name_of(phase));
  }
}

// The library's own words, or how the rank ended when it had none.
std::string last_words(const Case& job, const Ranks& ranks) {
  if (job.message) return job.message->line;
  std::string line = ranks.empty() ? "" : telling_line(ranks.front()->output);
  if (line.empty()) line = telling_line(job.probe->launcher_output);
  if (line.empty()) line = ranks.empty() ? job.probe->problem : ending_text(*ranks.front());
  return line;
}

void add_pmix_test(const Case& job, const PmixTest& test, Finding& finding) {
  if (test.failed_nodes.empty()) {
    finding.evidence.emplace_back("a launch with PMIx and no MPI works, so the launcher is sound");
    return;
  }
  finding.layer = Layer::Launcher;
  const std::string words = telling_line(test.message);
  finding.evidence.push_back(fmt::format("PMIx without MPI fails too, on {}{}",
                                         host_text(test.failed_nodes),
                                         words.empty() ? "" : ": " + words));
  if (!job.message) finding.advice = "send this report to your site: Slurm's PMIx is at fault";
}

void add_pmix_versions(const Case& job, Finding& finding) {
  if (job.nodes.empty()) return;
  const NodeSnapshot& node = job.nodes.front().node;
  const SoftwareProfile* profile = profile_of(job.evidence, node);
  const std::string server = value_of(node.environment, "PMIX_VERSION");
  if (profile == nullptr || profile->pmix_version.empty() || server.empty()) return;
  if (version_in(server) == version_in(profile->pmix_version)) return;
  finding.evidence.push_back(
      fmt::format("Slurm's server is PMIx {}; the MPI links {}", server, profile->pmix_version));
}

void explain_by_message(const Case& job, Finding& finding) {
  if (!job.message) return;
  finding.summary += ": " + job.message->signature->cause;
  finding.advice = job.message->signature->advice;
  finding.layer = job.message->signature->layer;
}

Finding failed_start(const Case& job) {
  const ProbeRun& probe = *job.probe;
  const bool hang = probe.outcome == ProbeOutcome::StartupHang;
  const Ranks culprits = culprits_of(probe);
  const Phase phase = culprits.empty() ? Phase::Launch : culprits.front()->phase;
  const std::size_t others = hosts_of(ranks_of(probe)).size() - hosts_of(culprits).size();

  Finding finding;
  finding.id = hang ? FindingId::StartupHang : FindingId::StartupFailure;
  finding.severity = Severity::Fault;
  finding.layer = phase <= Phase::Pmi ? Layer::Launcher : Layer::Mpi;
  finding.nodes = culprits.empty() ? job.evidence.step.nodes : hosts_of(culprits);
  finding.summary = fmt::format("MPI {} {} on {}", hang ? "hangs" : "fails", phase_text(phase),
                                host_text(finding.nodes));
  finding.evidence = {last_words(job, culprits)};
  if (hang) {
    const std::string inside = culprits.empty() ? "" : culprits.front()->stuck_in;
    finding.evidence.push_back(
        fmt::format("given up after {:.0f} s{}", probe.startup_seconds,
                    inside.empty() ? "" : "; the rank was inside " + inside));
  }
  if (&probe != &*job.evidence.probe) {
    finding.summary.insert(0, fmt::format("with {} ranks, ", probe.ranks.size()));
    finding.evidence.push_back(
        fmt::format("with {} ranks it works", job.evidence.probe->ranks.size()));
  }
  finding.advice =
      "run `fabric-diag sweep` to find a transport that starts, or send this report "
      "to your site";
  if (others > 0) {
    finding.evidence.push_back(counted(others, "other node") + " only waited for that");
    // A known message points at a setting, which the first node to abort shares with the rest.
    if (!job.message) {
      finding.avoid = finding.nodes;
      finding.advice = "send this report to your site";
    }
  } else if (finding.nodes.size() > 1) {
    finding.evidence.emplace_back("no node can be singled out: all stopped alike");
  }
  explain_by_message(job, finding);
  if (probe.pmix_test) add_pmix_test(job, *probe.pmix_test, finding);
  if (finding.layer == Layer::Launcher) add_pmix_versions(job, finding);
  return finding;
}

Finding wrong_world(const Case& job) {
  const ProbeRun& probe = *job.probe;
  const int tasks = static_cast<int>(probe.ranks.size());
  Ranks odd = ranks_of(probe);
  narrow(odd, [&](const RankRecord& rank) {
    return rank.greeting && rank.greeting->world_size != tasks;
  });
  Finding finding = make_finding(
      FindingId::LauncherMismatch, Severity::Fault, Layer::Launcher,
      fmt::format("under `{}` the ranks do not form one MPI job", probe.launch_method), {},
      job.nodes.empty() ? "try another of the types that `srun --mpi=list` shows"
                        : launch_advice(job, job.nodes.front()));
  finding.nodes = hosts_of(ranks_of(probe));
  const auto greeting = odd.empty() ? std::nullopt : odd.back()->greeting;
  if (greeting) {
    finding.evidence = {fmt::format("one of the probe's {} believes that it is rank {} of {}",
                                    counted(tasks, "task"), greeting->world_rank,
                                    greeting->world_size)};
  }
  return finding;
}

// Why a failed start says nothing of the application; "" when it does.
std::string reason_to_doubt(const Case& job, const Finding& finding) {
  const StepInfo& step = job.evidence.step;
  if (!job.probe->launched_like_application) {
    return fmt::format("the probe was started by `{}`, which your application may not use",
                       job.probe->launch_method);
  }
  if (step.kind != StepKind::Srun || job.nodes.empty()) return "";
  const NodeCase& one = job.nodes.front();
  if (one.node.mpi.source == MpiSource::Application) return "";
  const std::string offered = pmi_offered(step, one.node);
  const PmiSupport support = pmi_support(one);
  const bool unspoken = support.certain && !offered.empty() && !is_one_of(offered, support.types);
  if (finding.id != FindingId::LauncherMismatch && offered != "none" && !unspoken) return "";
  return "the step's command links no MPI, so the launch may suit it";
}

Findings harmful_message(const Case& job) {
  if (!job.message) return {};
  const Signatures only{{*job.message->signature}};
  Ranks ranks = ranks_of(*job.probe);
  narrow(ranks, [&](const RankRecord& rank) {
    return find_known_message({rank.output}, only).has_value();
  });
  Finding finding = make_finding(FindingId::StartupFailure, Severity::Warning, Layer::Mpi,
                                 "MPI starts with a warning on " + host_text(hosts_of(ranks)),
                                 {job.message->line}, "");
  finding.nodes = hosts_of(ranks);
  explain_by_message(job, finding);
  return {finding};
}

}  // namespace

Findings judge_startup(const Case& job) {
  if (job.probe == nullptr || job.probe->outcome == ProbeOutcome::NotRun) return {};
  if (job.probe->outcome == ProbeOutcome::Measured) return harmful_message(job);
  Finding finding =
      job.probe->outcome == ProbeOutcome::WrongWorld ? wrong_world(job) : failed_start(job);
  const std::string doubt = reason_to_doubt(job, finding);
  if (doubt.empty()) return {finding};
  finding.id = FindingId::ProbeNotRun;
  finding.severity = Severity::Note;
  finding.summary.insert(0, "nothing was measured: ");
  finding.evidence.push_back(doubt);
  finding.avoid.clear();
  return {finding};
}

Findings judge_lost_ranks(const Case& job) {
  if (job.probe == nullptr || job.probe->outcome != ProbeOutcome::Measured) return {};
  // After a cut link even a healthy rank may never return from MPI_Finalize.
  Ranks lost = ranks_where(ranks_of(*job.probe), [](const RankRecord& rank) {
    return rank.end != RankEnd::Finished && rank.phase != Phase::Done && !only_waited(rank);
  });
  if (lost.empty()) return {};
  narrow(lost, ended_by_itself);
  Finding finding = make_finding(FindingId::RankLost, Severity::Warning, Layer::Mpi,
                                 "the probe lost its rank on " + host_text(hosts_of(lost)),
                                 {ending_text(*lost.front())},
                                 "ask your site to read the node's logs if it happens again");
  finding.nodes = hosts_of(lost);
  const std::string words = telling_line(lost.front()->output);
  if (!words.empty() && lost.front()->end != RankEnd::Silent) finding.evidence.push_back(words);
  if (lost.size() < job.probe->ranks.size()) finding.avoid = finding.nodes;
  return {finding};
}

}  // namespace fabric_diag
