// Notes on what the evidence lacks: probe-not-run, snapshot-missing, tool-unavailable and
// environment-differs
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/rules/rules.hpp"
#include "stack/launcher_words.hpp"
#include "stack/library_words.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Finding gap_note(FindingId id, std::string summary, Lines evidence, std::string advice) {
  constexpr std::size_t kMostLines = 4;
  if (evidence.size() > kMostLines) {
    const std::size_t more = evidence.size() - (kMostLines - 1);
    evidence.resize(kMostLines - 1);
    evidence.push_back(fmt::format("and {} more", more));
  }
  return make_note(id, std::move(summary), std::move(evidence), std::move(advice));
}

std::string tool_gap(const NodeCase& one, const ToolRun& tool) {
  if (tool.status == ToolStatus::TimedOut) return tool.name + " did not finish in time";
  if (tool.status == ToolStatus::Failed && !found_nothing(tool)) {
    const std::string words = telling_line(tool.output);
    return tool.name + " failed" + (words.empty() ? "" : ": " + words);
  }
  const bool matters =
      (tool.name == "ompi_info" && one.node.mpi.family == MpiFamily::OpenMpi) ||
      (tool.name == "ucx_info" && one.plan.stack == Stack::Ucx && best_port(one.node));
  return tool.status == ToolStatus::Missing && matters ? tool.name + " is not installed" : "";
}

Lines gaps_on(const Case& job, const NodeCase& one) {
  Lines gaps = one.node.problems;
  if (one.topology != nullptr && !one.topology->problem.empty()) {
    gaps.push_back("hwloc: " + one.topology->problem);
  }
  if (const SoftwareProfile* profile = profile_of(job.evidence, one.node)) {
    for (const ToolRun& tool : profile->tools) {
      if (std::string gap = tool_gap(one, tool); !gap.empty()) gaps.push_back(std::move(gap));
    }
  } else if (job.evidence.topologies.size() + job.evidence.profiles.size() >= kMostToolRecords) {
    gaps.emplace_back("the nodes are of too many kinds to run the tools on each");
  }
  return gaps;
}

Lines differences_between(const NodeSnapshot& probe, const NodeSnapshot& application) {
  Lines differences;
  const std::string& library = application.mpi.library.path;
  if (!library.empty() && !probe.mpi.library.path.empty() && library != probe.mpi.library.path) {
    differences.push_back(
        fmt::format("the application has {}, the probe {}", library, probe.mpi.library.path));
  }
  auto all = application.environment;
  all.merge(probe.environment);
  for (const auto& entry : all) {
    const std::string& name = entry.first;
    const std::string theirs = value_of(application.environment, name);
    const std::string ours = value_of(probe.environment, name);
    if (theirs == ours || is_one_of(name, {"SLURM_MPI_TYPE", "SLURM_NETWORK"})) continue;
    if (is_identity_variable(name) || is_logging_variable(name) || places_ranks(name)) continue;
    differences.push_back(
        shortened(fmt::format("{}: {} for the application, {} for the probe", name,
                              theirs.empty() ? "unset" : theirs, ours.empty() ? "unset" : ours)));
  }
  return differences;
}

}  // namespace

Findings note_probe_not_run(const Case& job) {
  const StepInfo& step = job.evidence.step;
  const auto note = [](std::string summary, Lines evidence, std::string advice) -> Findings {
    return {gap_note(FindingId::ProbeNotRun, std::move(summary), std::move(evidence),
                     std::move(advice))};
  };
  if (job.probe != nullptr) {
    const std::string& problem = job.probe->problem;
    const bool ended_early = job.probe->outcome == ProbeOutcome::Measured && !problem.empty();
    if (job.probe->outcome != ProbeOutcome::NotRun && !ended_early) return {};
    if (job.probe->launch_was_late) {
      return note("the probe did not run: " + shortened(problem),
                  {"a slow Prolog or TaskProlog does that, and so does a slurmd that hangs"},
                  "try a larger budget=; tell your site if the application does not start either");
    }
    const std::string first_line = problem.substr(0, problem.find('\n'));
    const std::string detail = telling_line(problem.substr(first_line.size()));
    return note((ended_early ? "the probe ended early: " : "the probe did not run: ") +
                    shortened(first_line),
                detail.empty() ? Lines() : Lines{detail},
                "`fabric-diag run --dry-run` shows how the probe is built and started");
  }
  if (step.request.mode != Mode::Probe) return {};
  if (step.kind != StepKind::Batch) {
    return note("the probe has left no result", {"it is still running, or was stopped"},
                "run `fabric-diag run` inside the allocation");
  }
  if (!step.probed_in_step.empty()) {
    return note(
        "this is only the batch script's snapshot; the probe ran in step " + step.probed_in_step,
        {}, "read the report of step " + step.probed_in_step);
  }
  return note("no probe has run in this job",
              {"it runs at the script's first srun, or first mpirun over several nodes; an mpirun "
               "on a single node calls no srun"},
              "put `fabric-diag run` in the script, after its `module load` lines");
}

std::vector<std::string> nodes_without_snapshot(const Evidence& evidence) {
  const StepInfo& step = evidence.step;
  if (step.kind == StepKind::Table) return {};
  std::set<std::string_view> seen;
  for (const NodeSnapshot& node : evidence.nodes) seen.insert(node.name);
  Lines missing;
  for (const std::string& node : step.nodes) {
    if (seen.count(node) == 0) missing.push_back(node);
  }
  if (step.kind == StepKind::Batch) missing.resize(seen.empty() && !missing.empty() ? 1 : 0);
  // mpirun starts no daemon on its own node.
  const bool only_launcher = step.kind == StepKind::Mpirun && !seen.empty() && missing.size() == 1;
  if (only_launcher && step.request.mode != Mode::Probe) missing.clear();
  return missing;
}

Findings note_missing_snapshots(const Case& job) {
  const Lines missing = nodes_without_snapshot(job.evidence);
  if (missing.empty() || (job.probe != nullptr && job.probe->launch_was_late)) return {};
  Finding note = gap_note(FindingId::SnapshotMissing, "no snapshot came from " + host_text(missing),
                          {"they did not start the step, or do not share the report folder"},
                          "name a shared folder with dir=, or use `probe`, which needs none");
  note.nodes = missing;
  return {note};
}

Findings note_unavailable_tools(const Case& job) {
  Lines nodes;
  Lines gaps;
  std::set<std::string> seen;
  for (const NodeCase& one : job.nodes) {
    const Lines own = gaps_on(job, one);
    if (!own.empty()) nodes.push_back(one.node.name);
    for (const std::string& gap : own) {
      if (seen.insert(gap).second) gaps.push_back(shortened(gap));
    }
  }
  if (gaps.empty()) return {};
  Finding note = gap_note(FindingId::ToolUnavailable,
                          "some facts could not be gathered on " + host_text(nodes), gaps,
                          "the checks that need them were skipped; try the tool by hand there");
  note.nodes = nodes;
  return {note};
}

Findings note_environment_difference(const Case& job) {
  // The probe's ranks had all that the launcher gives, which is more than its daemons show.
  const bool same_launcher = job.probe != nullptr && job.probe->launched_like_application;
  if (job.evidence.step.kind == StepKind::Mpirun && same_launcher) return {};
  Findings notes;
  if (!job.evidence.step.launcher_settings_visible) {
    notes.push_back(gap_note(FindingId::EnvironmentDiffers,
                             "settings on the launcher's command line were not visible",
                             {"what -x, -genv, -env or --mca set is neither checked nor probed"},
                             "export them as variables before mpirun"));
  }
  if (job.probe == nullptr || job.evidence.step.kind == StepKind::Batch) return notes;
  std::map<std::string_view, const NodeSnapshot*> probed;
  for (const NodeSnapshot& node : job.probe->nodes) probed[node.name] = &node;
  Lines nodes;
  Lines first;
  for (const NodeCase& one : job.nodes) {
    const auto probe = probed.find(one.node.name);
    if (probe == probed.end()) continue;
    Lines differences = differences_between(*probe->second, one.node);
    if (differences.empty()) continue;
    nodes.push_back(one.node.name);
    if (first.empty()) first = std::move(differences);
  }
  if (nodes.empty()) return notes;
  notes.push_back(gap_note(FindingId::EnvironmentDiffers,
                           "the probe ran in another environment than the application", first,
                           "export settings before srun, and not through --export or a wrapper"));
  notes.back().nodes = nodes;
  return notes;
}

}  // namespace fabric_diag
