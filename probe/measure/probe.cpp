#include "measure/probe.hpp"

#include <fmt/core.h>

#include "collect/snapshot.hpp"
#include "diagnose/rails.hpp"
#include "diagnose/timings/kinds.hpp"
#include "measure/calls/checker.hpp"
#include "measure/core/traffic_meter.hpp"
#include "measure/follow_up.hpp"
#include "measure/gpus.hpp"
#include "measure/groups/team_tests.hpp"
#include "measure/launcher_trial.hpp"
#include "measure/like_application.hpp"
#include "measure/nccl/allreduce.hpp"
#include "measure/nccl/single_turns.hpp"
#include "measure/pairs/pair_probe.hpp"
#include "measure/site_map.hpp"
#include "measure/startup.hpp"
#include "slurm/commands.hpp"
#include "slurm/topology.hpp"
#include "stack/rail_variables.hpp"
#include "step/interruption.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr int kMostRelaunches = 2;
constexpr double kSustainedSetupSeconds = 10;

std::vector<Endpoint> placement_of(Agents& agents, const Variables& environment,
                                   Deadline deadline) {
  std::vector<Endpoint> placed = endpoints_on(agents.snapshots());
  if (placed.size() > 2) {
    // An srun outside a job has no such variable yet.
    add_partition_topology(placed,
                           value_of(agents.snapshots().front().environment, "SLURM_JOB_PARTITION"),
                           environment, deadline.or_in(std::min(2.0, deadline.seconds_left() / 4)));
  }
  unite_shared_spines(placed);
  std::map<std::string, Endpoint> nodes;
  for (const Endpoint& node : placed) nodes[node.host] = node;
  std::vector<Endpoint> placement(agents.members().size());
  for (const Member& member : agents.members()) {
    Endpoint& endpoint = placement.at(member.greeting.world_rank) = nodes[member.record.host];
    endpoint.rank = member.greeting.world_rank;
    endpoint.host = member.record.host;
    // On shared nodes, a job gets the adapter's socket on some and not on others.
    if (member.is_far) endpoint.kind = placed_kind(endpoint.kind, "far CPUs");
  }
  return placement;
}

std::uint64_t payload_of(const std::vector<NodeTraffic>& traffic) {
  std::uint64_t bytes = 0;
  for (const NodeTraffic& node : traffic) bytes += node.payload.received;
  return bytes;
}

// Their contexts are slow to go, and the application may be unable to start until they have.
bool opens_gpus(const ProbePlan& plan) {
  return plan.nccl || plan.rank_settings.count(kGpuVariable) != 0;
}

class Prober {
 public:
  Prober(const ProbePlan& plan, const Expectations& expect, const JobFolder& folder,
         Deadline deadline, const Workload& workload)
      : plan_(plan),
        workload_(workload),
        expect_(expect),
        folder_(folder),
        end_(deadline),
        // Ending a step takes longer on more nodes, and has to fit the budget too.
        teardown_seconds_(
            std::min((opens_gpus(plan) ? 4 : 1) + 0.02 * plan.tasks, deadline.seconds_left() / 5)),
        work_end_(deadline.earlier_by(teardown_seconds_)) {}

  ProbeResult run() {
    const double start = monotonic_seconds();
    try {
      try_job_launcher();
      if (!plan_.obstacle.empty()) throw std::runtime_error(plan_.obstacle);
      if (!plan_.prebuilt) {
        progress_.set("compiling the probe");
        build_probe(plan_.build, plan_.environment, work_end_);
      }
      try_methods();
      if (plan_.tries_own_launcher && is_main_run()) {
        progress_.set("trying the MPI's own mpirun");
        run_.launcher_failure = try_own_launcher(plan_, work_end_);
      }
      excuse_a_cancelled_job();
    } catch (const std::exception& error) {
      run_.problem = error.what();
      if (run_.timings.pairs.empty()) run_.outcome = ProbeOutcome::NotRun;
    }
    run_.problem = without_secrets(run_.problem, plan_.environment);
    run_.launcher_output = without_secrets(run_.launcher_output, plan_.environment);
    run_.seconds = monotonic_seconds() - start;
    return {std::move(run_), slurm_step_};
  }

 private:
  std::unique_ptr<Agents> launch(const LaunchMethod& method, AgentJob job) {
    auto agents = std::make_unique<Agents>(plan_, method, job, folder_, work_end_, progress_);
    if (plan_.watches_links && !workload_) agents->beacons().expect(plan_.nodes.size());
    return agents;
  }
  void dismiss(Agents& agents, bool finalize) {
    agents.dismiss(finalize, end_.or_in(2 * teardown_seconds_));
  }

  // Until the next call.
  Ranks& ranks_in(Agents& agents) {
    if (plan_.nccl) return single_turns_.emplace(agents);
    return agents;
  }

  bool is_main_run() const { return plan_.environment.count(kRailVariable) == 0; }

  SlurmIsPrompt slurm_is_prompt() {
    return [this](double seconds) {
      return slurm_launches_within(seconds, plan_, folder_, work_end_, progress_);
    };
  }

  void try_job_launcher() {
    if (!plan_.job_launcher || !is_main_run()) return;
    progress_.set("trying " + plan_.job_launcher->name);
    run_.launcher_failure =
        try_launcher(*plan_.job_launcher, plan_.nodes.size(),
                     work_end_.or_in(0.7 * work_end_.seconds_left()), slurm_is_prompt());
  }

  // True if a look at the nodes has shown that they hang, and why.
  bool await_start(std::unique_ptr<Agents>& agents, const LaunchMethod& method, bool is_last) {
    Deadline patience = work_end_.or_in((is_last ? 0.7 : 0.45) * work_end_.seconds_left());
    const bool in_time = await_tasks(*agents, patience);
    if (!in_time) {
      await_startup(*agents, patience, run_);
      if (!run_.launch_was_late) return false;
      if (explain_absence(plan_, folder_, work_end_, progress_, run_)) return true;
      if (!is_last || !method.launcher.empty()) return false;
      // The rest of the budget was kept for finding a cause, and the application would wait too.
      progress_.set("waiting for Slurm to start the tasks");
      patience = work_end_.earlier_by(teardown_seconds_);
      await_tasks(*agents, patience);
    }
    if (starts_with(method.mpi_type, "pmix") && waits_for_retry(*agents)) {
      agents->dismiss(false, work_end_.or_in(0.5));
      agents = launch(method, AgentJob::Probe);
      patience = work_end_.or_in(0.7 * work_end_.seconds_left());
    }
    await_startup(*agents, patience, run_);
    return in_time && run_.launch_was_late &&
           explain_absence(plan_, folder_, work_end_, progress_, run_);
  }

  void try_methods() {
    for (const LaunchMethod& method : plan_.methods) {
      if (run_.launcher_failure && method.with_job_options) continue;
      const bool is_last = &method == &plan_.methods.back();
      progress_.set(fmt::format("starting {} on {}",
                                plan_.nccl ? name_of(plan_.nccl->family) : "MPI",
                                counted(plan_.nodes.size(), "node")));
      auto agents = launch(method, AgentJob::Probe);
      run_.launch_method = method.description();
      const bool explained = await_start(agents, method, is_last);
      run_.launched_like_application = method.like_application || singles_out_nodes(run_);
      if (run_.outcome == ProbeOutcome::Measured && workload_) return sustain(*agents);
      if (run_.outcome == ProbeOutcome::Measured) {
        measure(std::move(agents), method);
        try_default_collectives(plan_, method, folder_, run_, work_end_, progress_, run_);
        return follow_up(plan_, method, folder_, work_end_, progress_, run_);
      }

      agents->await_tools(work_end_);
      keep_evidence_of(*agents);
      // The job's own line has launched, so it is the probe's placement that does not.
      if (method.with_job_options && agents->arrived() < agents->members().size()) {
        run_.launched_like_application = false;
      }
      // First, because ending a step that hangs can take the rest of the budget.
      if (explained ||
          (!run_.launch_was_late && explain_absence(plan_, folder_, work_end_, progress_, run_))) {
        run_.launched_like_application = true;
      }
      dismiss(*agents, run_.outcome == ProbeOutcome::WrongWorld);
      if (!is_last && !run_.launched_like_application && !interrupted()) continue;
      follow_up(plan_, method, folder_, work_end_, progress_, run_);
      return test_pmix(method);
    }
  }

  // scancel and a time limit end the ranks too, and that is no fault of MPI's.
  void excuse_a_cancelled_job() {
    const bool all_finished =
        std::all_of(run_.ranks.begin(), run_.ranks.end(),
                    [](const auto& rank) { return rank.end == RankEnd::Finished; });
    const bool all_worked = std::all_of(run_.calls.begin(), run_.calls.end(), [](const auto& one) {
      return one.status == CallStatus::Works;
    });
    if (all_finished && all_worked && !run_.launcher_failure && !team_test_has_failed(run_)) return;
    if (!job_has_ended(plan_.job_id, plan_.environment, end_.or_in(1))) return;
    run_.problem = "the job was ended";
    run_.calls.clear();
    run_.collectives.reset();
    run_.load.reset();
    run_.launcher_failure.reset();
    if (run_.timings.pairs.empty()) run_.outcome = ProbeOutcome::NotRun;
    for (RankRecord& rank : run_.ranks) rank.waiting_for_peers = true;
  }

  void keep_evidence_of(Agents& agents) {
    if (agents.snapshots().size() >= run_.nodes.size()) run_.nodes = std::move(agents.snapshots());
    if (slurm_step_.empty()) slurm_step_ = agents.slurm_step();
    run_.launcher_output = agents.launcher_output();
  }

  // Tells a broken launcher from a broken MPI.
  void test_pmix(const LaunchMethod& method) {
    const bool failed =
        run_.outcome == ProbeOutcome::StartupHang || run_.outcome == ProbeOutcome::StartupFailure;
    if (!failed || !starts_with(method.mpi_type, "pmix") || work_end_.seconds_left() < 0.5) return;
    progress_.set("testing PMIx without MPI");
    const auto agents = launch(method, AgentJob::PmixTest);
    run_.pmix_test = await_pmix_test(*agents, work_end_.or_in(8 + 0.01 * plan_.tasks));
    dismiss(*agents, false);
    if (!run_.pmix_test) return;
    const std::set<std::string> broken(run_.pmix_test->failed_nodes.begin(),
                                       run_.pmix_test->failed_nodes.end());
    for (RankRecord& rank : run_.ranks) {
      if (rank.phase == Phase::MpiInit && broken.count(rank.host) != 0) rank.phase = Phase::Pmi;
    }
  }

  void measure(std::unique_ptr<Agents> agents, const LaunchMethod& method) {
    Controller controller(ranks_in(*agents), placement_of(*agents, plan_.environment, work_end_));
    PairProbe pairs(controller, form_lanes(controller.placement()),
                    plan_.nccl ? Expectations() : expect_,
                    [this](std::string activity) { progress_.set(std::move(activity)); });
    pairs.wire([&](TimingTable& table) {
      SiteMap(plan_.map_file)
          .wire(table, agents->snapshots(), expect_, value_of(plan_.environment, kRailVariable));
    });
    pairs.stalls().suspect(plan_.stall_suspects);
    if (plan_.watches_links) pairs.stalls().watch(agents->beacons().watching_since());
    pairs.warm_up(work_end_);
    // The tools would take CPU from a rank, but one that stalls is not worth waiting for.
    agents->await_tools(work_end_.or_in(std::min(0.5, work_end_.seconds_left() / 10)));
    run_.same_node = pairs.measure_same_node(work_end_);
    for (RankRecord& rank : run_.ranks) rank.end = RankEnd::Finished;

    // One dead rank can take the whole step with it. A new step measures what is left.
    for (int relaunches = 0, collapses = 0;; ++relaunches) {
      const bool finished = measure_with(*agents, controller, pairs);
      run_.timings = pairs.table();
      if (run_.reach.empty()) run_.reach = agents->await_reach(work_end_);
      bool intact = record_losses(*agents);
      if (plan_.nccl && finished && intact) time_allreduce(*agents, work_end_, run_);
      agents->await_tools(work_end_);
      if (relaunches == 0) keep_evidence_of(*agents);
      if (finished && intact && has_team_tests() && all_pairs_work()) {
        const Deadline end =
            work_end_.earlier_by(rails_follow(run_.nodes) ? 0.6 * work_end_.seconds_left() : 0.5);
        intact = run_team_tests(controller, plan_, end, progress_, run_);
        heed_deaths(*agents, run_);
      }
      if (finished && intact && !plan_.calls.empty() && is_main_run() && all_pairs_work()) {
        progress_.set("trying the application's MPI calls");
        run_.calls = check_calls(*agents, {plan_, method, folder_, progress_, run_.startup_seconds,
                                           work_end_, teardown_seconds_});
        return;
      }
      dismiss(*agents, finished && intact);
      if (finished) return;
      run_.problem = interrupted() ? "it was interrupted" : "its step ended early";
      if (agents->trapped()) run_.problem = "a send to an unreachable peer never returned";
      if (interrupted() || (!agents->trapped() && collapses++ == kMostRelaunches) ||
          work_end_.seconds_left() < 2 * run_.startup_seconds) {
        return;
      }
      ProbeRun restart;
      agents = launch(method, AgentJob::Probe);
      await_startup(*agents, work_end_.or_in(3 * run_.startup_seconds + 1), restart);
      if (restart.outcome != ProbeOutcome::Measured) return dismiss(*agents, false);
      controller.attach(ranks_in(*agents));
      run_.problem.clear();
    }
  }

  bool has_team_tests() const {
    return is_main_run() && (plan_.tests.collectives || plan_.tests.load);
  }
  bool rails_follow(const std::vector<NodeSnapshot>& nodes) const {
    return is_main_run() && !nodes.empty() && has_several_rails(nodes.front(), expect_);
  }

  // Across a broken link every collective hangs, which would say nothing new.
  bool all_pairs_work() const {
    const auto passes = [](const SameNodeTiming& one) { return one.status == PairStatus::Ok; };
    const auto& beats = run_.timings.heartbeats;
    return std::none_of(beats.begin(), beats.end(), std::mem_fn(&Heartbeat::is_stalling)) &&
           !run_.timings.has_failed_pair() &&
           std::all_of(run_.same_node.begin(), run_.same_node.end(), passes);
  }

  void sustain(Agents& agents) {
    agents.await_tools(work_end_.or_in(2));
    for (RankRecord& rank : run_.ranks) rank.end = RankEnd::Finished;
    workload_(agents, placement_of(agents, plan_.environment, Deadline::in(kSustainedSetupSeconds)),
              progress_, run_);
    const bool intact = record_losses(agents);
    keep_evidence_of(agents);
    end_ = Deadline::in(2 * teardown_seconds_);
    dismiss(agents, intact && agents.usable());
  }

  bool measure_with(Agents& agents, Controller& controller, PairProbe& pairs) {
    const double sampling_seconds = std::min(1.0, work_end_.seconds_left() / 10);
    TrafficMeter meter(agents, controller, agents.idle_counters(),
                       work_end_.or_in(sampling_seconds));
    const bool trials_follow =
        is_main_run() && (!plan_.calls.empty() || plan_.tries_own_launcher || plan_.nccl);
    const double trial_seconds = trials_follow ? std::min(3.0, 0.1 * work_end_.seconds_left()) : 0;
    // On a large job the pairs would use up the budget, and leave none for what follows them.
    const bool launch_follows =
        rails_follow(agents.snapshots()) ||
        (is_main_run() && gpus_to_time(plan_, agents.snapshots(), folder_) > 0);
    const double kept_share =
        std::min(0.75, (launch_follows ? 0.6 : 0) + (has_team_tests() ? 0.5 : 0));
    const double kept_seconds =
        std::max(kept_share * work_end_.seconds_left(), sampling_seconds / 2 + trial_seconds);
    const bool finished = pairs.measure(work_end_.earlier_by(kept_seconds));
    std::vector<NodeTraffic> traffic = meter.read(work_end_.or_in(sampling_seconds));
    if (payload_of(traffic) >= payload_of(run_.traffic)) run_.traffic = std::move(traffic);
    controller.take_payloads();
    return finished;
  }

  // Only the first rank to die is at fault: MPI and Slurm then end the others. True if none was
  // lost.
  bool record_losses(const Agents& agents) {
    bool intact = agents.exits().empty();
    for (const Member& member : agents.members()) {
      RankRecord& kept = run_.ranks[member.record.task];
      if (kept.end != RankEnd::Finished) continue;
      const bool died_first =
          !agents.exits().empty() && agents.exits().front() == member.record.task;
      intact = intact && !member.overdue;
      if (died_first || member.overdue) {
        kept = member.record;
      } else {
        if (member.record.output.size() > kept.output.size()) kept.output = member.record.output;
        if (kept.connections.empty()) kept.connections = member.record.connections;
        kept.phase = member.record.phase == Phase::Measuring ? Phase::Done : kept.phase;
      }
    }
    return intact;
  }

  const ProbePlan& plan_;
  const Workload& workload_;
  const Expectations& expect_;
  const JobFolder& folder_;
  Deadline end_;
  double teardown_seconds_;
  Deadline work_end_;
  ProgressLine progress_;
  ProbeRun run_;
  std::optional<SingleTurns> single_turns_;
  std::string slurm_step_;
};

}  // namespace

ProbeResult run_probe(const ProbePlan& plan, const Expectations& expect, const JobFolder& folder,
                      Deadline deadline, const Workload& workload) {
  return Prober(plan, expect, folder, deadline, workload).run();
}

std::vector<NodeSnapshot> survey_nodes(ProbePlan plan, const JobFolder& folder, Deadline deadline) {
  plan.tasks = static_cast<int>(plan.nodes.size());
  plan.layout.clear();
  plan.layout_file.clear();
  const Deadline work_end = deadline.earlier_by(deadline.seconds_left() / 10);
  ProgressLine progress;
  progress.set("looking at " + counted(plan.nodes.size(), "node"));
  Agents agents(plan, {"none", "", false}, AgentJob::Survey, folder, work_end, progress);
  agents.wait_until([&] { return agents.snapshots().size() == plan.nodes.size(); }, work_end);
  agents.await_tools(work_end);
  agents.dismiss(false, deadline.or_in(2));
  return std::move(agents.snapshots());
}

}  // namespace fabric_diag
