#include "measure/gpus.hpp"

#include <fmt/core.h>

#include "collect/nccl_stack.hpp"
#include "diagnose/timings/kinds.hpp"
#include "measure/nccl/single_turns.hpp"
#include "measure/pairs/pair_probe.hpp"
#include "measure/startup.hpp"
#include "stack/rail_variables.hpp"
#include "stack/settings.hpp"
#include "step/agents.hpp"
#include "step/interruption.hpp"
#include "step/memory_needs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string gpus_on(const NodeSnapshot& node) { return gpus_of_step(node.environment.as_map()); }

// Cray MPICH needs a library for them that the probe does not link.
bool mpi_takes_device_buffers(const NodeSnapshot& node, const JobFolder& folder) {
  if (node.mpi.family == MpiFamily::CrayMpich) return false;
  const auto profile =
      folder.find<SoftwareProfile>(folder.shared_file(Shared::Profile, node.profile));
  return profile && profile->gpu.aware.value_or(false);
}

std::string obstacle_to_gpus(const ProbePlan& plan, const ProbeRun& main, Deadline deadline) {
  const Setting transports = ucx_setting(main.nodes.front(), "UCX_TLS");
  const bool names_gpus = contains(transports.value, "cuda") || contains(transports.value, "rocm");
  if (!plan.nccl && transports.is_set() && names_gpus == transports.excludes())
    return "UCX_TLS may leave out the GPUs' transports";
  if (starts_with(value_of(main.nodes.front().environment, "CUDA_VISIBLE_DEVICES"), "MIG-"))
    return "a process can open only one of its MIG slices";
  if (interrupted()) return "the probe was interrupted";
  if (deadline.seconds_left() < 2 * main.startup_seconds + 3) return "the budget ran out";
  return lack_of_memory(plan);
}

ProbePlan plan_for_gpus(ProbePlan plan, const ProbeRun& main, std::size_t count) {
  plan.tasks = static_cast<int>(plan.nodes.size() * count);
  plan.layout.clear();
  plan.layout_file.clear();
  plan.watches_links = false;
  plan.environment[kRailVariable] = "";  // no rail, and yet not the main run
  plan.rank_settings[kGpuVariable] = "any";
  if (plan.nccl)
    plan.rank_settings["NCCL_NVLS_ENABLE"] = "0";  // slow to start, and for collectives
  plan.methods = {plan.method_of(main)};
  return plan;
}

std::vector<Endpoint> with_gpus_in_kinds(std::vector<Endpoint> placement,
                                         const std::vector<NodeSnapshot>& nodes) {
  std::map<std::string, const NodeSnapshot*> by_name;
  for (const NodeSnapshot& node : nodes) by_name[node.name] = &node;
  for (Endpoint& endpoint : placement) {
    // NCCL's have them already.
    if (const NodeSnapshot* node = by_name[endpoint.host]; node != nullptr && !node->nccl)
      endpoint.kind = kind_with_gpus(endpoint.kind, *node);
  }
  return placement;
}

void probe_gpu_lanes(Controller& controller, ProgressLine& progress, std::vector<GpuRun>& runs,
                     Deadline deadline) {
  const Lanes lanes = form_lanes(controller.placement());
  for (std::size_t gpu = 0; gpu < std::min(lanes.size(), runs.size()) && !deadline.passed();
       ++gpu) {
    PairProbe probe(controller, {lanes[gpu]}, {}, [&](const std::string& activity) {
      progress.set(fmt::format("GPU {}: {}", gpu, activity));
    });
    // A dead path shows only when its time-out is over, which a share of the time would cut short.
    probe.warm_up(deadline);
    // An MPI that cannot take device buffers crashes on the first.
    const auto is_lost = [&](int rank) { return controller.is_lost(rank); };
    if (std::any_of(lanes[gpu].begin(), lanes[gpu].end(), is_lost)) return;
    const bool finished = probe.measure(
        deadline.or_in(deadline.seconds_left() / static_cast<double>(runs.size() - gpu)));
    runs[gpu].timings = probe.table();
    if (!finished) return;
  }
}

}  // namespace

std::size_t gpus_to_time(const ProbePlan& plan, const std::vector<NodeSnapshot>& nodes,
                         const JobFolder& folder) {
  if (!plan.tests.gpu || nodes.size() < 2) return 0;
  std::size_t count = SIZE_MAX;
  for (const NodeSnapshot& node : nodes) count = std::min(count, split(gpus_on(node), ",").size());
  // NCCL's own probe has had as many as it had ranks.
  if (plan.nccl)
    return count * plan.nodes.size() > static_cast<std::size_t>(plan.tasks) ? count : 0;
  return count > 0 && mpi_takes_device_buffers(nodes.front(), folder) ? count : 0;
}

std::vector<GpuRun> probe_gpus(ProbePlan plan, const ProbeRun& main, const JobFolder& folder,
                               Deadline deadline) {
  if (!main.problem.empty() || !main.timings.all_pairs_pass()) return {};
  std::vector<GpuRun> runs(gpus_to_time(plan, main.nodes, folder));
  if (runs.empty()) return runs;
  plan = plan_for_gpus(std::move(plan), main, runs.size());
  std::string problem = obstacle_to_gpus(plan, main, deadline);
  bool failed = false;
  if (problem.empty()) {
    const double teardown_seconds = std::min(4 + 0.02 * plan.tasks, deadline.seconds_left() / 4);
    const Deadline end = deadline.earlier_by(teardown_seconds);
    const Deadline soon = Deadline::in(end.seconds_left() / 3);
    const auto workload = [&](Agents& agents, const auto& placement, ProgressLine& progress,
                              ProbeRun& /*run*/) {
      SingleTurns single_turns(agents);
      Controller controller(plan.nccl ? static_cast<Ranks&>(single_turns) : agents,
                            with_gpus_in_kinds(placement, agents.snapshots()));
      probe_gpu_lanes(controller, progress, runs, end);
      failed = !interrupted() &&
               (!agents.usable() || std::any_of(agents.members().begin(), agents.members().end(),
                                                std::mem_fn(&Member::is_lost)));
    };
    const ProbeRun run = run_probe(plan, {}, folder, end, workload).run;
    // Many GPUs are slow to start, so a start may merely have lacked time, unless it is given up
    // soon or a node stands out.
    const bool lacked_time =
        run.outcome == ProbeOutcome::NotRun
            ? soon.passed()
            : run.outcome == ProbeOutcome::StartupHang && !singles_out_nodes(run);
    failed = failed || (run.outcome != ProbeOutcome::Measured && !lacked_time);
    problem = !run.problem.empty()                    ? run.problem
              : lacked_time                           ? "the budget ran out"
              : run.outcome != ProbeOutcome::Measured ? "a rank on each GPU does not start"
              : failed                                ? "a rank failed with device buffers"
                                                      : "the budget ran out";
  }
  for (GpuRun& run : runs) {
    if (!run.timings.pairs.empty()) continue;
    run.problem = problem;
    run.failed = failed;
  }
  return runs;
}

}  // namespace fabric_diag
