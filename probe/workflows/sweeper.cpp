#include "workflows/sweeper.hpp"

#include <fmt/core.h>

#include "collect/secrets.hpp"
#include "diagnose/sweep/choices.hpp"
#include "diagnose/sweep/noise.hpp"
#include "measure/like_application.hpp"
#include "privacy/sanitizer.hpp"
#include "report/compare/sweep_table.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "stack/collective_settings.hpp"
#include "step/interruption.hpp"
#include "step/terminal.hpp"
#include "store/codec.hpp"
#include "support/text.hpp"
#include "workflows/step_watch.hpp"

namespace fabric_diag {
namespace {

Variables environment_with(Variables environment, const Variables& changes) {
  // In a job submitted with --export=NONE or a list, srun passes on only the variables named here.
  std::vector<std::string> exported = split(value_of(environment, "SLURM_EXPORT_ENV"), ",");
  const bool passes_all = exported.empty() || to_lower(exported.front()) == "all";
  if (!passes_all && to_lower(exported.front()) == "none") exported.clear();
  for (const auto& [name, value] : changes) {
    environment.erase(name);
    if (value.empty()) continue;
    environment[name] = value;
    exported.push_back(name);
  }
  if (!passes_all && !exported.empty()) environment["SLURM_EXPORT_ENV"] = join(exported, ",");
  return environment;
}

TrialStatus trial_status(const ProbeRun& run) {
  if (run.outcome == ProbeOutcome::NotRun) return TrialStatus::NotRun;
  if (run.outcome == ProbeOutcome::StartupHang) return TrialStatus::Hung;
  if (run.outcome != ProbeOutcome::Measured) return TrialStatus::Failed;
  const std::vector<PairTiming>& pairs = run.timings.pairs;
  const auto good = static_cast<std::size_t>(std::count_if(
      pairs.begin(), pairs.end(), [](auto& pair) { return pair.status == PairStatus::Ok; }));
  if (good == 0) return TrialStatus::Failed;
  if (run.collectives) {
    for (const CollectiveTiming& timing : run.collectives->timings) {
      if (timing.has_failed())
        return timing.status == TeamStatus::Hangs ? TrialStatus::Hung : TrialStatus::Failed;
    }
  }
  const bool lost_a_rank = std::any_of(run.ranks.begin(), run.ranks.end(),
                                       [](auto& rank) { return rank.end != RankEnd::Finished; });
  return good < pairs.size() || lost_a_rank || !run.problem.empty() ? TrialStatus::Partial
                                                                    : TrialStatus::Ok;
}

std::string trial_problem(const Report& report) {
  const Findings& findings = report.diagnosis.findings;
  if (findings.empty() || findings.front().severity == Severity::Note) {
    return report.evidence.probe->problem.empty() ? probe_phrase(report)
                                                  : report.evidence.probe->problem;
  }
  return fmt::format("{}: {}", name_of(findings.front().id), findings.front().summary);
}

void add_collectives(Trial& trial, const CollectiveTests& tests) {
  for (const CollectiveTiming& timing : tests.timings) {
    if (timing.status != TeamStatus::Timed) continue;
    auto swept = std::find_if(
        trial.collectives.begin(), trial.collectives.end(),
        [&](const auto& one) { return one.call == timing.call && one.bytes == timing.bytes; });
    if (swept == trial.collectives.end())
      swept = trial.collectives.insert(swept, {timing.call, timing.bytes, {}, {}});
    swept->time_us.runs.push_back(timing.call_us);
  }
}

// A setting that fails in any of its runs is shown as failing.
void add_run(Trial& trial, const Report& report, bool is_first) {
  const TrialStatus status = trial_status(*report.evidence.probe);
  if (is_first || status != TrialStatus::Ok) {
    trial.status = status;
    if (status != TrialStatus::Ok) {
      trial.problem = (is_first ? "" : "in a later run, ") + trial_problem(report);
    }
  }
  if (const CollectiveTests* tests = collectives_of(report.evidence))
    add_collectives(trial, *tests);
  const Diagnosis& diagnosis = report.diagnosis;
  if (diagnosis.median_latency_us > 0 && diagnosis.median_bandwidth_MBps > 0) {
    trial.latency_us.runs.push_back(diagnosis.median_latency_us);
    trial.bandwidth_MBps.runs.push_back(diagnosis.median_bandwidth_MBps);
  }
}

PlannedRun plan_baseline(const SweepOptions& options, const Config& config,
                         const Variables& environment) {
  PlannedRun planned = plan_in_allocation(options.launch, config, environment);
  if (!planned.plan.obstacle.empty()) throw std::runtime_error(planned.plan.obstacle);
  return planned;
}

class Sweeper {
 public:
  Sweeper(const SweepOptions& options, const Config& config, const Variables& environment)
      : options_(options),
        config_(config),
        environment_(environment),
        planned_(plan_baseline(options, config, environment)),
        folder_(JobFolder::create(reports_parent(planned_.step), planned_.step.job)) {}

  SweepResult run() {
    const Report baseline = first_run(sweep_.baseline);
    sweep_.mpi = mpi_in_use(baseline.evidence);
    sweep_.nodes = planned_.plan.nodes.size();
    keep_launch_method(*baseline.evidence.probe);
    for (const Variables& choice :
         options_.choices.empty() ? own_choices(baseline) : options_.choices) {
      sweep_.trials.emplace_back().settings = choice;
    }

    // The baseline's runs are spread among the others, so that they see any drift too.
    const std::size_t repeats = options_.baseline_runs - 1;
    for (std::size_t done = 0, repeated = 0; done < sweep_.trials.size() && !interrupted();) {
      first_run(sweep_.trials[done++]);
      for (; repeated < repeats * done / sweep_.trials.size(); ++repeated)
        run_again(sweep_.baseline);
    }
    judge_sweep(sweep_);
    for (Trial& trial : sweep_.trials) {
      if (needs_second_run(sweep_, trial)) run_again(trial);
    }
    judge_sweep(sweep_);
    const std::string& problem = folder_.files().problem();
    if (!problem.empty()) tell_user(printable_line("fabric-diag: no reports: " + problem) + "\n");
    return {sweep_, with_aliases(baseline.evidence), folder_.public_folder()};
  }

 private:
  Deadline run_deadline() const {
    return Deadline::in(0.95 * planned_.step.request.budget_seconds);
  }

  // Otherwise a setting that fails would be tried, and perhaps measured, under another launcher.
  void keep_launch_method(const ProbeRun& baseline) {
    if (baseline.outcome != ProbeOutcome::Measured) return;
    const LaunchMethod& method = planned_.plan.method_of(baseline);
    method_ = {method.mpi_type, method.launcher, true};
  }

  PlannedRun plan_for(const Variables& settings) const {
    PlannedRun planned = settings.empty()
                             ? planned_
                             : plan_in_allocation(options_.launch, config_,
                                                  environment_with(environment_, settings));
    if (method_ && planned.plan.mpi.library.path == planned_.plan.mpi.library.path) {
      planned.plan.methods = {*method_};
    }
    planned.plan.watches_links = false;
    choose_tests(planned.plan, planned.step);
    planned.plan.seeks_causes = false;
    return planned;
  }

  std::vector<Variables> own_choices(const Report& baseline) const {
    if (options_.launch.request.tests.collectives && !baseline.evidence.nodes.empty())
      return other_collective_settings(baseline.evidence.nodes.front());
    Evidence evidence = baseline.evidence;
    // With this variable, fi_info lists no other provider.
    if (environment_.count("FI_PROVIDER") != 0 && !interrupted()) {
      std::map<std::string, std::string> profile_on;
      for (const NodeSnapshot& node :
           survey_nodes(plan_for({{"FI_PROVIDER", ""}}).plan, folder_, run_deadline())) {
        const Path file = folder_.shared_file(Shared::Profile, node.profile);
        if (!folder_.files().exists(file)) continue;
        profile_on[node.name] = node.profile;
        if (profile_of(evidence, node) == nullptr) {
          evidence.profiles.push_back(
              folder_.find<SoftwareProfile>(file).value_or(SoftwareProfile()));
        }
      }
      for (NodeSnapshot& node : evidence.nodes) {
        if (profile_on.count(node.name) != 0) node.profile = profile_on[node.name];
      }
    }
    return offered_choices(evidence, baseline.diagnosis.transport);
  }

  Report first_run(Trial& trial) {
    if (::isatty(STDERR_FILENO) != 0) {
      tell_user(printable_line("fabric-diag: trying " + trial_label(trial)) + "\n");
    }
    trial.step = probe_in_allocation(plan_for(trial.settings), folder_);
    Report report = judge(folder_.load_evidence(trial.step));
    publish(folder_, report, trial.settings.empty() ? ForHistory::Yes : ForHistory::No);
    if (report.evidence.probe->outcome == ProbeOutcome::Measured) {
      note_probe_in_batch_report(folder_, trial.step);
    }
    trial.transport = report.diagnosis.transport.summary;
    trial.devices = report.diagnosis.transport.devices;
    add_run(trial, report, true);
    return report;
  }

  // It leaves no report of its own.
  void run_again(Trial& trial) {
    if (trial.latency_us.runs.empty() || interrupted()) return;
    Evidence evidence = folder_.load_evidence(trial.step);
    evidence.probe =
        run_probe(plan_for(trial.settings).plan, config_.expect, folder_, run_deadline()).run;
    if (!interrupted()) add_run(trial, judge(std::move(evidence)), false);
  }

  Sweep with_aliases(const Evidence& evidence) const {
    constexpr double kAliasLockSeconds = 5;
    const auto lock = folder_.lock(Deadline::in(kAliasLockSeconds));
    AliasTable aliases = folder_.load_aliases();
    const std::vector<Evidence> steps{evidence};
    const auto hide = [&](std::string& text) {
      if (!text.empty()) text = sanitized_text(text, steps, aliases);
    };
    const auto hide_trial = [&](Trial& trial) {
      trial.settings = sanitized_settings(
          with_secrets_withheld(trial.settings, environment_with(environment_, trial.settings)),
          evidence, aliases);
      hide(trial.problem);
      hide(trial.transport);
      for (std::string& device : trial.devices) hide(device);
    };
    Sweep sweep = sweep_;
    hide_trial(sweep.baseline);
    for (Trial& trial : sweep.trials) hide_trial(trial);
    folder_.save_aliases(aliases);
    return sweep;
  }

  const SweepOptions& options_;
  const Config& config_;
  const Variables& environment_;
  PlannedRun planned_;
  JobFolder folder_;
  std::optional<LaunchMethod> method_;
  Sweep sweep_;
};

}  // namespace

SweepResult run_sweep(const SweepOptions& options, const Config& config,
                      const Variables& environment) {
  return Sweeper(options, config, environment).run();
}

}  // namespace fabric_diag
