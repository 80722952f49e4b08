// The members of report.json that describe the nodes.
#include <fmt/core.h>

#include <unordered_map>

#include "report/attachments.hpp"
#include "report/gpus.hpp"
#include "report/json_parts.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

Json json_interface(const NetInterface& interface) {
  return {{"name", interface.name},   {"kind", name_of(interface.kind)},
          {"up", interface.up},       {"carrier", interface.carrier},
          {"mtu", interface.mtu},     {"speed_Mbps", interface.speed_Mbps},
          {"lower", interface.lower}, {"pci", ModelJson::write(interface.pci)}};
}

Json json_port(const RdmaPort& port) {
  const auto gid = [](const Gid& gid) {
    return Json{{"index", gid.index}, {"type", gid.type}, {"interface", gid.interface}};
  };
  return {{"number", port.number},
          {"state", name_of(port.state)},
          {"physical_state", port.physical_state},
          {"link_layer", name_of(port.link_layer)},
          {"rate_Gbps", port.rate_Gbps},
          {"rate_name", port.rate_name},
          {"interfaces", port.interfaces},
          {"gids", json_list(port.gids, gid)}};
}

Json json_rdma_device(const RdmaDevice& device) {
  return {{"name", device.name},
          {"model", device.model},
          {"board_id", device.board_id},
          {"firmware", device.firmware},
          {"pci", ModelJson::write(device.pci)},
          {"ports", json_list(device.ports, json_port)}};
}

template <class Part>
Json json_place_in(const std::vector<Part>& parts, const Part* part) {
  return part == nullptr ? Json() : Json(part - parts.data());
}

// All that like nodes have in common, which is written once for them.
Json json_setup(const Evidence& evidence, const NodeSnapshot& node) {
  return {{"node_kind", json_place_in(evidence.topologies, topology_of(evidence, node))},
          {"software", json_place_in(evidence.profiles, profile_of(evidence, node))},
          {"os", node.system.os},
          {"kernel", node.system.kernel},
          {"kernel_modules", node.system.kernel_modules},
          {"gpudirect_modules", gpudirect_modules(node.system)},
          {"cpu_model", node.system.cpu_model},
          {"online_cpus", node.system.online_cpus},
          {"ptrace_scope", node.system.ptrace_scope},
          {"mpi", ModelJson::write(node.mpi)},
          {"nccl", ModelJson::write(node.nccl)},
          {"modules", node.modules},
          {"settings_files", ModelJson::write(node.settings_files)},
          {"limits", ModelJson::write(node.limits)},
          {"shm_writable", node.shared_memory.writable},
          {"shm_size_bytes", node.shared_memory.size_bytes},
          {"task_cpus", json_list(node.tasks, [](const TaskBinding& task) { return task.cpus; })},
          {"interfaces", json_list(node.interfaces, json_interface)},
          {"rdma_devices", json_list(node.rdma_devices, json_rdma_device)},
          {"denied_devices",
           json_list(node.denied_devices, [](const RdmaDevice& device) { return device.name; })},
          {"idle_adapters", ModelJson::write(node.idle_adapters)}};
}

Json json_counters(const Counters& counters) {
  Json json = Json::object();
  for (const auto& [name, count] : counters) {
    if (count != 0) json[name] = count;
  }
  return json;
}

// What is this node's own.
Json json_unit(const TopologyUnit& unit) {
  if (unit.shape == UnitShape::None) return nullptr;
  return {{"shape", name_of(unit.shape)}, {"name", unit.unit_name}, {"position", unit.position}};
}

Json json_node(const NodeSnapshot& node, std::size_t setup) {
  Json interfaces = Json::object();
  for (const NetInterface& interface : node.interfaces) {
    interfaces[interface.name] = {{"mac", interface.mac},
                                  {"addresses", interface.addresses},
                                  {"counters", json_counters(interface.counters)}};
  }
  Json ports = Json::object();
  for (const RdmaDevice& device : node.rdma_devices) {
    for (const RdmaPort& port : device.ports) {
      ports[fmt::format("{}:{}", device.name, port.number)] = {
          {"node_guid", device.node_guid},
          {"lid", port.lid},
          {"sm_lid", port.sm_lid},
          {"gids", json_list(port.gids, [](const Gid& gid) { return gid.value; })},
          {"counters", json_counters(port.counters)}};
    }
  }
  return {{"name", node.name},
          {"setup", setup},
          {"switches", node.switches},
          {"unit", json_unit(node.unit)},
          {"task_ranks", json_list(node.tasks, [](const TaskBinding& task) { return task.rank; })},
          {"hostname_addresses", node.system.hostname_addresses},
          {"shm_free_bytes", node.shared_memory.free_bytes},
          {"interfaces", std::move(interfaces)},
          {"rdma_ports", std::move(ports)},
          {"problems", node.problems}};
}

// All in ASCII, so that no control character of any kind reaches a terminal.
std::string ascii_text(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

// Adds an item to the text of a list that is a member of the document.
void append_item(std::string& list, const Json& item, int indent) {
  const std::string new_line = indent < 0 ? "" : "\n" + std::string(2UL * indent, ' ');
  list += (list.empty() ? "" : ",") + new_line;
  const std::string text = ascii_text(item, indent);
  for (const char c : text) {
    if (c == '\n') {
      list += new_line;
    } else {
      list += c;
    }
  }
}

}  // namespace

Json json_node_kinds(const Evidence& evidence) {
  const auto nodes = nodes_by_topology(evidence);
  Json kinds = Json::array();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Topology& topology = evidence.topologies[i];
    kinds.push_back({{"hostlist", fold_hosts(snapshot_names(nodes[i]))},
                     {"file", json_text_or_null(topology_file(evidence, i))},
                     {"problem", topology.problem},
                     {"packages", topology.packages},
                     {"cores", topology.cores.size()},
                     {"numa_domains", ModelJson::write(topology.numa_domains)},
                     {"devices", ModelJson::write(topology.devices)}});
  }
  return kinds;
}

Json json_software(const Evidence& evidence) {
  const auto nodes = nodes_by_profile(evidence);
  Json profiles = Json::array();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const SoftwareProfile& profile = evidence.profiles[i];
    const auto tool = [&](const ToolRun& tool) {
      return Json{{"name", tool.name},
                  {"command", tool.command},
                  {"status", name_of(tool.status)},
                  {"truncated", tool.truncated},
                  {"file", json_text_or_null(tool_file(evidence, i, tool))}};
    };
    profiles.push_back({{"hostlist", fold_hosts(snapshot_names(nodes[i]))},
                        {"mpi_version", profile.mpi_version},
                        {"mpi_description", profile.mpi_description},
                        {"launcher_version", profile.launcher_version},
                        {"pmix_version", profile.pmix_version},
                        {"compile_line", profile.compile_line},
                        {"link_line", profile.link_line},
                        {"gpu", ModelJson::write(profile.gpu)},
                        {"tools", json_list(profile.tools, tool)}});
  }
  return profiles;
}

std::string with_nodes_and_setups(Json document, const Evidence& evidence, int indent) {
  std::unordered_map<std::string_view, const NodeSnapshot*> snapshots;
  for (const NodeSnapshot& node : evidence.nodes) snapshots.emplace(node.name, &node);
  std::unordered_map<std::string, std::size_t> place_of_setup;
  Json setups = Json::array();
  // As text, one at a time: a tree of them all would be several times as large.
  std::string nodes;
  for (const std::string& name : reported_nodes(evidence)) {
    const auto found = snapshots.find(name);
    if (found == snapshots.end()) {
      append_item(nodes, {{"name", name}, {"setup", nullptr}}, indent);
      continue;
    }
    Json setup = json_setup(evidence, *found->second);
    const auto [place, is_new] = place_of_setup.try_emplace(json_text(setup), setups.size());
    if (is_new) setups.push_back(std::move(setup));
    append_item(nodes, json_node(*found->second, place->second), indent);
  }
  if (indent >= 0) nodes += "\n" + std::string(indent, ' ');
  add_member(document, "setups", std::move(setups));
  add_member(document, "nodes", Json::array());
  const std::string rest = ascii_text(document, indent);
  const std::size_t place = rest.rfind(']');
  nodes.insert(0, rest, 0, place).append(rest, place);
  return nodes;
}

}  // namespace fabric_diag
