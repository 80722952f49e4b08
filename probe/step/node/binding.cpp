#include "step/node/binding.hpp"

#include <sched.h>

#include <algorithm>

#include "stack/intent.hpp"
#include "stack/plan.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

// "" where sysfs does not say.
std::string cpu_list_of_adapter(const NodeSnapshot& node, const std::string& rail) {
  if (const NetInterface* interface = interface_named(node, rail)) return interface->pci.local_cpus;
  for (const NamedPort& port : all_ports(node)) {
    if (port.name == rail) return port.device->pci.local_cpus;
  }
  const auto ports = chosen_ports(node, {});
  if (!ports.empty()) return ports.front().device->pci.local_cpus;
  const auto interfaces = make_plan(node, {}).interfaces;
  const auto fastest =
      std::max_element(interfaces.begin(), interfaces.end(),
                       [](auto* one, auto* other) { return one->speed_Mbps < other->speed_Mbps; });
  return fastest == interfaces.end() ? "" : (*fastest)->pci.local_cpus;
}

}  // namespace

std::set<int> cpus_near_adapter(const NodeSnapshot& node, const std::string& rail, int place,
                                const std::set<int>& allowed) {
  const std::set<int> near = parse_cpu_list(cpu_list_of_adapter(node, rail));
  if (near.empty()) return allowed;
  std::set<int> chosen;
  std::set_intersection(allowed.begin(), allowed.end(), near.begin(), near.end(),
                        std::inserter(chosen, chosen.end()));
  // Two of them may be threads of one core, which the ranks of a full node would have to share.
  const bool are_enough = static_cast<int>(chosen.size()) >= 2 * (place + 1);
  return are_enough || chosen == allowed ? chosen : std::set<int>();
}

bool bind_near_adapter(const NodeSnapshot& node, const std::string& rail, int place) {
  cpu_set_t set;
  if (::sched_getaffinity(0, sizeof set, &set) != 0) return false;
  std::set<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) allowed.insert(cpu);
  }
  CPU_ZERO(&set);
  for (const int cpu : cpus_near_adapter(node, rail, place, allowed)) CPU_SET(cpu, &set);
  return CPU_COUNT(&set) > 0 && ::sched_setaffinity(0, sizeof set, &set) == 0;
}

}  // namespace fabric_diag
