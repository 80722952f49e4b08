// binding-overlap and nic-far
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/rules/rules.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using Cpus = std::set<int>;

std::uint64_t count_in_variable(const NodeSnapshot& node, const std::string& name) {
  const auto levels = split(value_of(node.environment, name), ",");
  return levels.empty() ? 0 : parse_unsigned(levels.front()).value_or(0);
}

// Tasks that nobody bound all have the CPUs of the node or of the job, and the kernel spreads them.
bool tasks_are_bound(const NodeSnapshot& node) {
  const std::string& first = node.tasks.front().cpus;
  const auto differs = [&](const TaskBinding& task) { return task.cpus != first; };
  if (std::any_of(node.tasks.begin(), node.tasks.end(), differs)) return true;
  const Cpus cpus = parse_cpu_list(first);
  if (cpus == parse_cpu_list(node.system.online_cpus)) return false;
  const std::string binding = value_of(node.environment, "SLURM_CPU_BIND");
  return cpus.size() == 1 || (!binding.empty() && !contains(binding, "none"));
}

// The CPU with the most ranks on it, when each spreads its work evenly over its mask.
std::pair<int, double> busiest_cpu(const NodeSnapshot& node) {
  std::map<std::string, double> ranks_by_mask;
  for (const TaskBinding& task : node.tasks) ++ranks_by_mask[task.cpus];
  std::map<int, double> load;
  for (const auto& [mask, ranks] : ranks_by_mask) {
    const Cpus cpus = parse_cpu_list(mask);
    for (const int cpu : cpus) load[cpu] += ranks / cpus.size();
  }
  std::pair<int, double> busiest{0, 0};
  for (const auto& entry : load) {
    if (entry.second > busiest.second) busiest = entry;
  }
  return busiest;
}

std::string masks_holding(const NodeSnapshot& node, int cpu) {
  constexpr std::size_t kMostShown = 3;
  Lines masks;
  for (const TaskBinding& task : node.tasks) {
    if (masks.size() < kMostShown && parse_cpu_list(task.cpus).count(cpu) != 0) {
      masks.push_back(fmt::format("rank {} has CPUs {}", task.rank, task.cpus));
    }
  }
  return join(masks, "; ");
}

Findings overlap_on(const NodeCase& one) {
  constexpr double kMostThreadsPerCpu = 1.2;  // leaves room for one wide mask over narrow ones
  const NodeSnapshot& node = one.node;
  if (node.tasks.empty()) return {};
  const auto busiest = busiest_cpu(node);
  const double ranks = busiest.second;
  const auto overlap = [&](std::string summary, std::string advice) -> Findings {
    return {make_finding(FindingId::BindingOverlap, Severity::Warning, Layer::Application,
                         std::move(summary), {masks_holding(node, busiest.first)},
                         std::move(advice))};
  };
  const bool bound = tasks_are_bound(node);
  if (bound && ranks > kMostThreadsPerCpu) {
    return overlap("ranks are bound to the same CPUs",
                   "use `srun --cpu-bind=cores`, with no more tasks on a node than it has cores");
  }
  const std::uint64_t threads = count_in_variable(node, "OMP_NUM_THREADS");
  if (threads > 1 && ranks * threads > kMostThreadsPerCpu) {
    return overlap(
        fmt::format("ranks have fewer CPUs each than OMP_NUM_THREADS={}", threads),
        fmt::format("give srun itself --cpus-per-task={}, or lower OMP_NUM_THREADS", threads));
  }
  const std::uint64_t asked = count_in_variable(node, "SLURM_CPUS_PER_TASK");
  if (bound && threads == 0 && asked > 1 && ranks * asked > kMostThreadsPerCpu) {
    return overlap(
        fmt::format("ranks have fewer CPUs each than --cpus-per-task={}", asked),
        fmt::format("give srun itself --cpus-per-task={}; it may not inherit sbatch's", asked));
  }
  return {};
}

const DevicePlace* adapter_place(const Topology& topology, const std::string& device) {
  const std::string name = device.substr(0, device.find(':'));
  for (const DevicePlace& place : topology.devices) {
    if (place.name == name && place.role != DeviceRole::Gpu) return &place;
  }
  return nullptr;
}

// A full node always has ranks on the other socket, so only a node with none near is reported.
Findings distance_on(const NodeCase& one) {
  if (one.topology == nullptr || one.topology->packages < 2 || one.node.tasks.empty()) return {};
  Cpus near;
  const Lines devices = one.devices_in_use();
  for (const std::string& device : devices) {
    const DevicePlace* place = adapter_place(*one.topology, device);
    if (place == nullptr || place->package < 0) return {};
    near.merge(parse_cpu_list(place->cpus));
    for (const NumaDomain& domain : one.topology->numa_domains) {
      if (domain.package == place->package) near.merge(parse_cpu_list(domain.cpus));
    }
  }
  Cpus used;
  for (const TaskBinding& task : one.node.tasks) used.merge(parse_cpu_list(task.cpus));
  const auto is_near = [&](int cpu) { return near.count(cpu) != 0; };
  if (near.empty() || used.empty() || std::any_of(used.begin(), used.end(), is_near)) return {};
  Finding finding = make_finding(
      FindingId::NicFar, Severity::Warning, Layer::Application,
      fmt::format("every rank is on another socket than {}", join(devices, ",")),
      {fmt::format("the ranks have CPUs {}; the adapter is next to CPUs {}", format_cpu_list(used),
                   format_cpu_list(near))},
      fmt::format("ask for whole nodes and bind ranks near it, as in `srun --cpu-bind=map_cpu:{}`",
                  *near.begin()));
  finding.device = devices.front();
  return {finding};
}

bool knows_binding(const Case& job) {
  return job.evidence.step.kind == StepKind::Srun || job.evidence.step.kind == StepKind::Inspect;
}

}  // namespace

Findings judge_binding(const Case& job) {
  if (!knows_binding(job)) return {};
  return on_each_node(job, overlap_on);
}

Findings judge_adapter_distance(const Case& job) {
  if (!knows_binding(job) || !job.spans_nodes) return {};
  return on_each_node(job, distance_on);
}

}  // namespace fabric_diag
