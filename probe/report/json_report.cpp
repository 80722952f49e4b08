// report.json. Its names are permanent, and etc/report.schema.json describes each of them.
#include <fmt/core.h>

#include <unordered_map>
#include <utility>

#include "report/attachments.hpp"
#include "report/gpus.hpp"
#include "report/render.hpp"
#include "report/sections.hpp"
#include "report/wording.hpp"
#include "store/model_json.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

template <class Items, class Convert>
Json json_list(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json json_text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Null when not measured. Widening a float directly would add digits that mean nothing.
Json json_measure(float value) {
  return value > 0 ? ModelJson::write(parse_number(fmt::format("{}", value))) : Json();
}

Json json_finding(const Finding& finding) {
  Json json = {{"id", name_of(finding.id)},      {"severity", name_of(finding.severity)},
               {"nodes", finding.nodes},         {"summary", finding.summary},
               {"evidence", finding.evidence},   {"advice", finding.advice},
               {"layer", name_of(finding.layer)}};
  if (!finding.switch_name.empty()) json["switch"] = finding.switch_name;
  if (!finding.device.empty()) json["device"] = finding.device;
  return json;
}

Json json_step(const StepInfo& step) {
  return {{"id", step.id},
          {"kind", name_of(step.kind)},
          {"mode", name_of(step.request.mode)},
          {"budget_seconds", step.request.budget_seconds},
          {"started", step.started},
          {"tasks", step.tasks},
          {"program", step.program},
          {"mpi_type", step.mpi_type},
          {"mpi_types_offered", step.mpi_types_offered},
          {"launcher_settings", step.launcher_settings},
          {"launcher_settings_visible", step.launcher_settings_visible},
          {"probed_in_step", json_text_or_null(step.probed_in_step)}};
}

Json json_timings(const Report& report) {
  const auto same_node = [](const SameNodeTiming& timing) {
    return Json{{"node", timing.host},
                {"latency_us", json_measure(timing.latency_us)},
                {"bandwidth_MBps", json_measure(timing.bandwidth_MBps)},
                {"status", name_of(timing.status)}};
  };
  const auto& probe = report.evidence.probe;
  return {{"median_latency_us", json_measure(report.diagnosis.median_latency_us)},
          {"median_bandwidth_MBps", json_measure(report.diagnosis.median_bandwidth_MBps)},
          {"table", json_text_or_null(table_file(report.evidence))},
          {"same_node", probe ? json_list(probe->same_node, same_node) : Json::array()}};
}

Json json_properties(const Properties& properties) {
  return json_list(properties, [](const Property& property) {
    const auto group = [](const NodeGroup& group) {
      return Json{{"value", ModelJson::write(group.value)},
                  {"count", group.nodes.size()},
                  {"hostlist", fold_hosts(group.nodes)}};
    };
    return Json{{"name", property.name}, {"groups", json_list(property.groups, group)}};
  });
}

Json json_rank(const RankRecord& rank) {
  Json json = {{"task", rank.task},
               {"node", rank.host},
               {"phase", name_of(rank.phase)},
               {"end", name_of(rank.end)},
               {"code", rank.code}};
  if (rank.greeting) {
    json["world_rank"] = rank.greeting->world_rank;
    json["cpus"] = rank.greeting->cpus;
  }
  return json;
}

Json json_shape(const Evidence& evidence) {
  if (!evidence.shape) return nullptr;
  return {{"tasks", evidence.step.tasks},
          {"outcome", name_of(evidence.shape->outcome)},
          {"problem", evidence.shape->problem},
          {"peers_met", evidence.shape->peers_met}};
}

Json json_probe(const Evidence& evidence) {
  if (!evidence.probe || evidence.step.kind == StepKind::Table) return nullptr;
  const ProbeRun& probe = *evidence.probe;
  const auto message = [](const RankMessage& message) {
    return Json{{"hostlist", fold_hosts(message.nodes)}, {"text", message.text}};
  };
  return {{"step", probe.step},
          {"outcome", name_of(probe.outcome)},
          {"problem", probe.problem},
          {"seconds", probe.seconds},
          {"startup_seconds", probe.startup_seconds},
          {"launch_method", probe.launch_method},
          {"launched_like_application", probe.launched_like_application},
          {"launcher_output", probe.launcher_output},
          {"pmix_test", ModelJson::write(probe.pmix_test)},
          {"shape", json_shape(evidence)},
          {"ranks", json_list(probe.ranks, json_rank)},
          {"by_node", json_properties(compare_ranks(probe))},
          {"messages", json_list(sample_messages(probe), message)}};
}

Json json_watch(const NodeWatch& watch) {
  Json moved = Json::object();
  for (const auto kind : {&CounterSample::interfaces, &CounterSample::rdma_ports}) {
    for (const auto& [name, last] : watch.after.*kind) {
      const auto first = (watch.before.*kind).find(name);
      if (first == (watch.before.*kind).end()) continue;
      const auto& [sent, received] = first->second;
      moved[name] = {{"sent", std::max(last.sent, sent) - sent},
                     {"received", std::max(last.received, received) - received}};
    }
  }
  return {{"name", watch.host},
          {"ranks", ModelJson::write(watch.ranks)},
          {"libraries", json_list(watch.libraries, [](const auto& one) { return one.path; })},
          {"sockets", ModelJson::write(watch.sockets)},
          {"device_bytes", std::move(moved)}};
}

Json json_inspection(const Report& report) {
  const auto& inspection = report.evidence.inspection;
  const auto& activity = report.diagnosis.activity;
  if (!inspection || !activity) return nullptr;
  return {{"activity", name_of(activity->kind)},
          {"reason", activity->reason},
          {"step", inspection->step},
          {"other_steps", inspection->other_steps},
          {"window_seconds", inspection->window_seconds},
          {"groups", ModelJson::write(activity->groups)},
          {"nodes", json_list(inspection->nodes, json_watch)}};
}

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
          {"modules", node.modules},
          {"settings_files", ModelJson::write(node.settings_files)},
          {"limits", ModelJson::write(node.limits)},
          {"shm_writable", node.shared_memory.writable},
          {"shm_size_bytes", node.shared_memory.size_bytes},
          {"task_cpus", json_list(node.tasks, [](const TaskBinding& task) { return task.cpus; })},
          {"interfaces", json_list(node.interfaces, json_interface)},
          {"rdma_devices", json_list(node.rdma_devices, json_rdma_device)},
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
          {"task_ranks", json_list(node.tasks, [](const TaskBinding& task) { return task.rank; })},
          {"hostname_addresses", node.system.hostname_addresses},
          {"shm_free_bytes", node.shared_memory.free_bytes},
          {"interfaces", std::move(interfaces)},
          {"rdma_ports", std::move(ports)},
          {"problems", node.problems}};
}

void add_nodes_and_setups(const Evidence& evidence, Json& document) {
  std::unordered_map<std::string_view, const NodeSnapshot*> snapshots;
  for (const NodeSnapshot& node : evidence.nodes) snapshots.emplace(node.name, &node);
  std::unordered_map<std::string, std::size_t> place_of_setup;
  Json setups = Json::array();
  document["nodes"] = json_list(reported_nodes(evidence), [&](const std::string& name) {
    const auto found = snapshots.find(name);
    if (found == snapshots.end()) return Json{{"name", name}, {"setup", nullptr}};
    Json setup = json_setup(evidence, *found->second);
    const auto [place, is_new] = place_of_setup.try_emplace(json_text(setup), setups.size());
    if (is_new) setups.push_back(std::move(setup));
    return json_node(*found->second, place->second);
  });
  document["setups"] = std::move(setups);
}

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

Variables shared_variables(const std::vector<NodeSnapshot>& nodes) {
  Variables variables = nodes.empty() ? Variables() : nodes.front().environment;
  for (const NodeSnapshot& node : nodes) {
    for (auto variable = variables.begin(); variable != variables.end();) {
      const auto found = node.environment.find(variable->first);
      const bool alike = found != node.environment.end() && found->second == variable->second;
      variable = alike ? std::next(variable) : variables.erase(variable);
    }
  }
  return variables;
}

}  // namespace

std::string render_json(const Report& report) {
  const auto& [evidence, diagnosis] = report;
  const StepInfo& step = evidence.step;
  NodeComparison comparison = compare_nodes(evidence);
  const Properties variables = differing(std::exchange(comparison.variables, {}));
  Json document = {
      {"schema", 1},
      {"version", FABRIC_DIAG_VERSION},
      {"verdict", name_of(diagnosis.verdict)},
      {"findings", json_list(diagnosis.findings, json_finding)},
      {"exclude", diagnosis.exclude},
      {"coverage", ModelJson::write(diagnosis.coverage)},
      {"transport", ModelJson::write(diagnosis.transport)},
      {"timings", json_timings(report)},
      {"expect", ModelJson::write(step.config.expect)},
      {"job",
       {{"id", step.job.id}, {"restarts", step.job.restarts}, {"partition", step.job.partition}}},
      {"step", json_step(step)},
      {"mpi", mpi_in_use(evidence)},
      {"commands", {{"compile", step.compile_command}, {"launch", step.launch_command}}},
      {"probe", json_probe(evidence)},
      {"inspection", json_inspection(report)},
      {"environment", shared_variables(evidence.nodes)},
      {"environment_differences", json_properties(variables)},
      {"differences", json_properties(all_differences(comparison))},
      {"software", json_software(evidence)},
      {"node_kinds", json_node_kinds(evidence)}};
  add_nodes_and_setups(evidence, document);
  // Indentation doubles the size, and nobody reads a large job's file by eye.
  constexpr std::size_t kMostNodesIndented = 256;
  const int indent = document["nodes"].size() <= kMostNodesIndented ? 2 : -1;
  // All in ASCII, so that no control character of any kind reaches a terminal.
  return document.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace fabric_diag
