// startup-hang, startup-failure, and launcher-mismatch as the probe met it
#include <fmt/core.h>

#include "diagnose/culprits.hpp"
#include "diagnose/rank_wording.hpp"
#include "diagnose/rules/launcher.hpp"
#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string phase_text(Phase phase) {
  switch (phase) {
    case Phase::Launch:
      return "at launch";
    case Phase::GpuInit:
      return "while opening the GPU";
    case Phase::FirstMessage:
      return "at the first message";
    default:
      return fmt::format("in {}", name_of(phase));
  }
}

// The library's own words, where the rank waits, and how it ended, as far as each is known.
Lines testimony_of(const Case& job, const RankRecords& culprits) {
  const std::string known = job.message ? job.message->line : "";
  if (culprits.empty()) {
    const std::string line = known.empty() ? telling_line(job.probe->launcher_output) : known;
    return {line.empty() ? job.probe->problem : line};
  }
  RankRecords speakers = culprits;
  narrow(speakers, [](const RankRecord& rank) { return !telling_line(rank.output).empty(); });
  const auto printed_known = [&](const RankRecord& rank) {
    const auto own = find_known_message({rank.output}, {{*job.message->signature}});
    return own && own->line == known;
  };
  if (!known.empty()) narrow(speakers, printed_known);
  const RankRecord& rank = *speakers.front();
  Lines lines{whereabouts_text(rank)};
  if (known.empty()) {
    lines.push_back(quotation(rank, own_words(rank, ranks_elsewhere(*job.probe, culprits))));
  } else {
    lines.push_back(printed_known(rank) ? quotation(rank, known) : known);
  }
  lines.erase(std::remove(lines.begin(), lines.end(), ""), lines.end());
  if (lines.empty() && !ended_by_itself(rank)) {
    const std::string launcher = telling_line(job.probe->launcher_output);
    if (!launcher.empty()) lines.push_back(launcher);
  }
  if (lines.empty() || (rank.end == RankEnd::Signalled && ended_by_itself(rank))) {
    lines.push_back(ending_text(rank));
  }
  return lines;
}

// Whether leaving the culprits out would help. The first node to meet a fault that all share ends
// the others before they can say so, and both ends of a connection fail with it.
bool others_are_sound(const Case& job, const RankRecords& culprits) {
  const ProbeRun& probe = *job.probe;
  if (probe.starts_without_suspects) return *probe.starts_without_suspects;
  if (lost_contact(*culprits.front())) return false;
  if (probe.outcome == ProbeOutcome::StartupHang) {
    return culprits.front()->phase < Phase::FirstMessage;
  }
  if (job.message) return job.message->signature->of_node;
  const RankRecords others = ranks_elsewhere(probe, culprits);
  return std::any_of(others.begin(), others.end(), [](const RankRecord* rank) {
    return rank->waiting_for_peers.has_value() || rank->end != RankEnd::Silent;
  });
}

void single_out(const Case& job, const RankRecords& culprits, Finding& finding) {
  const ProbeRun& probe = *job.probe;
  const std::size_t others = hosts_of(ranks_elsewhere(probe, culprits)).size();
  if (others == 0 || culprits.empty()) {
    if (finding.nodes.size() > 1) {
      finding.evidence.emplace_back("no node can be singled out: all stopped alike");
    }
  } else if (probe.starts_without_suspects == false) {
    finding.evidence.push_back(fmt::format(
        "it fails without {} too, so leaving nodes out does not help", host_text(finding.nodes)));
    finding.nodes = hosts_of(ranks_of(probe));
  } else {
    finding.evidence.push_back(
        probe.starts_without_suspects
            ? fmt::format("without {}, {} starts", host_text(finding.nodes), job.messenger)
            : counted(others, "other node") + " only waited for that");
    if (!others_are_sound(job, culprits)) return;
    finding.avoid = finding.nodes;
    finding.advice = "send this report to your site";
  }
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
  const RankRecords culprits = culprits_of(probe);
  const Phase phase = culprits.empty() ? Phase::Launch : culprits.front()->phase;

  Finding finding = make_finding(
      hang ? FindingId::StartupHang : FindingId::StartupFailure, Severity::Fault,
      phase <= Phase::Pmi ? Layer::Launcher : Layer::Mpi, "", testimony_of(job, culprits),
      "run `fabric-diag sweep` to find a transport that starts, or send this report to your site");
  finding.nodes = culprits.empty() ? job.evidence.step.nodes : hosts_of(culprits);
  if (job.uses_nccl) {
    finding.advice = hang ? "try a larger budget=; if it still hangs, send this report to your site"
                          : "send this report to your site if the application fails too";
  }
  if (hang) {
    finding.evidence.push_back(fmt::format("given up after {:.0f} s", probe.startup_seconds));
  }
  const bool crowded = &probe != &*job.evidence.probe;
  if (crowded) {
    finding.evidence.push_back(
        fmt::format("with {} ranks it works", job.evidence.probe->ranks.size()));
  }
  single_out(job, culprits, finding);
  finding.summary = fmt::format(
      "{}{} {} {} on {}", crowded ? fmt::format("with {} ranks, ", probe.ranks.size()) : "",
      job.messenger, hang ? "hangs" : "fails", phase_text(phase), host_text(finding.nodes));
  explain_by_message(job, finding);
  if (phase == Phase::Launch && starts_with(probe.launch_method, "srun") && job.message &&
      job.message->line.empty()) {
    finding.advice += "; here it is Slurm's step daemon that waits, so only your site can set that";
    finding.layer = Layer::Launcher;
  }
  if (probe.pmix_test) add_pmix_test(job, *probe.pmix_test, finding);
  if (finding.layer == Layer::Launcher) add_pmix_versions(job, finding);
  return finding;
}

Finding wrong_world(const Case& job) {
  const ProbeRun& probe = *job.probe;
  const int tasks = static_cast<int>(probe.ranks.size());
  RankRecords odd = ranks_of(probe);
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
  if (step.kind != StepKind::Srun || job.nodes.empty() || job.uses_nccl) return "";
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
  RankRecords ranks = ranks_of(*job.probe);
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

}  // namespace fabric_diag
