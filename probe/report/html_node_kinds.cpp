#include <algorithm>
#include <map>
#include <set>

#include "report/attachments.hpp"
#include "report/gpus.hpp"
#include "report/html_parts.hpp"
#include "report/sections.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// One node's ranks, as an example for its kind.
struct Placement {
  std::string caption;
  std::map<int, std::set<int>> ranks_on_cpu;
};

// A node whose binding a finding names shows more than the first one does.
const NodeSnapshot* example_node(const std::vector<const NodeSnapshot*>& nodes,
                                 const Findings& findings) {
  for (const Finding& finding : findings) {
    if (finding.id != FindingId::BindingOverlap && finding.id != FindingId::NicFar) continue;
    const std::set<std::string_view> named(finding.nodes.begin(), finding.nodes.end());
    for (const NodeSnapshot* node : nodes) {
      if (named.count(node->name) != 0) return node;
    }
  }
  return nodes.empty() ? nullptr : nodes.front();
}

Placement placement_on(const NodeSnapshot* node) {
  if (node == nullptr || node->tasks.empty()) return {"The application's ranks were not seen.", {}};
  Placement placement;
  bool bound = false;
  bool sharing = false;
  for (const TaskBinding& task : node->tasks) {
    bound = bound || task.cpus != node->system.online_cpus;
    for (const int cpu : parse_cpu_list(task.cpus)) {
      placement.ranks_on_cpu[cpu].insert(task.rank);
      sharing = sharing || placement.ranks_on_cpu[cpu].size() > 1;
    }
  }
  const std::string ranks = counted(node->tasks.size(), "rank");
  if (!bound) return {fmt::format("{} on {}, free to run on any core.", ranks, node->name), {}};
  placement.caption =
      fmt::format("{} on {}. A square is a core, with the rank bound to it{}.", ranks, node->name,
                  sharing ? ", or \u00d7 the number of ranks that share it" : "");
  return placement;
}

Html html_core(const std::string& cpus, const Placement& placement) {
  std::set<int> ranks;
  for (const int cpu : parse_cpu_list(cpus)) {
    const auto found = placement.ranks_on_cpu.find(cpu);
    if (found != placement.ranks_on_cpu.end())
      ranks.insert(found->second.begin(), found->second.end());
  }
  if (ranks.empty()) return html("<span class=core title=\"CPUs {}\"></span>", cpus);
  if (ranks.size() == 1) {
    return html("<span class=\"core bound\" title=\"CPUs {}\">{}</span>", cpus, *ranks.begin());
  }
  return html("<span class=\"core shared\" title=\"CPUs {}: ranks {}\">&times;{}</span>", cpus,
              format_cpu_list(ranks), ranks.size());
}

class KindPicture {
 public:
  KindPicture(const Topology& topology, const Placement& placement, const Transport& transport)
      : topology_(topology), placement_(placement), transport_(transport) {}

  Html draw() const {
    std::map<int, Html> sockets;
    for (const NumaDomain& domain : topology_.numa_domains) {
      sockets[domain.package] += draw_domain(domain);
    }
    Html boxes;
    for (const auto& [socket, domains] : sockets) {
      const Html adapters = draw_adapters([&, socket = socket](const DevicePlace& device) {
        return socket >= 0 && device.package == socket && !has_own_domain(device);
      });
      boxes +=
          html("<div class=socket><span class=label>{}</span><div class=domains>{}</div>{}</div>",
               socket < 0 ? "all sockets" : fmt::format("socket {}", socket), domains, adapters);
    }
    return html("<div class=sockets>{}</div>{}", boxes,
                draw_adapters([&](const DevicePlace& device) {
                  return !has_own_domain(device) &&
                         (device.package < 0 || sockets.count(device.package) == 0);
                }));
  }

 private:
  bool has_own_domain(const DevicePlace& device) const {
    return device.numa_domains.size() == 1 &&
           std::any_of(topology_.numa_domains.begin(), topology_.numa_domains.end(),
                       [&](const auto& domain) { return domain.index == device.numa_domains[0]; });
  }

  template <class Belongs>
  Html draw_adapters(const Belongs& belongs) const {
    Html chips;
    for (const DevicePlace& device : topology_.devices) {
      if (!belongs(device)) continue;
      const bool used =
          std::any_of(transport_.devices.begin(), transport_.devices.end(), [&](const auto& name) {
            return name == device.name || starts_with(name, device.name + ":");
          });
      chips += html("<span class=\"adapter{}\" title=\"{}\">{} <small>{}{}</small></span>",
                    used ? " used" : "", device.pci_address, device.name, name_of(device.role),
                    used ? ", carried the traffic" : framed(", ", nearest_adapters_phrase(device)));
    }
    return html_if_any("<div class=adapters>{}</div>", chips);
  }

  Html draw_domain(const NumaDomain& domain) const {
    const std::set<int> cpus = parse_cpu_list(domain.cpus);
    Html cores;
    for (const std::string& core : topology_.cores) {
      const auto first_cpu = parse_unsigned(core.substr(0, core.find_first_of(",-")));
      if (first_cpu && cpus.count(static_cast<int>(*first_cpu)) != 0) {
        cores += html_core(core, placement_);
      }
    }
    return html("<div class=domain><small>NUMA {}{}</small><div class=cores>{}</div>{}</div>",
                domain.index, framed(", CPUs ", domain.cpus), cores,
                draw_adapters([&](const DevicePlace& device) {
                  return device.numa_domains == std::vector<int>{domain.index};
                }));
  }

  const Topology& topology_;
  const Placement& placement_;
  const Transport& transport_;
};

}  // namespace

Html html_node_kinds(const Report& report) {
  constexpr std::size_t kMostPictures = 16;
  const Evidence& evidence = report.evidence;
  const auto nodes = nodes_by_topology(evidence);
  Html cards;
  for (std::size_t i = 0; i < std::min(nodes.size(), kMostPictures); ++i) {
    const Topology& topology = evidence.topologies[i];
    const NodeSnapshot* example = example_node(nodes[i], report.diagnosis.findings);
    const Placement placement = placement_on(example);
    const std::string description =
        join_filled({topology_phrase(topology), example != nullptr ? example->system.cpu_model : "",
                     topology_file(evidence, i)},
                    "; ");
    cards += html(
        "<figure class=card><h3>{} <small>{}</small></h3>{}<p class=aside>{}</p></figure>\n",
        brief_hosts(snapshot_names(nodes[i])), description,
        KindPicture(topology, placement, report.diagnosis.transport).draw(), placement.caption);
  }
  if (nodes.size() > kMostPictures) {
    cards += html("<p class=\"legend aside\">report.json has {}.</p>",
                  counted(nodes.size() - kMostPictures, "more kind"));
  }
  return cards;
}

}  // namespace fabric_diag
