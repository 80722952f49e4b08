// report.json. Its names are permanent, and etc/report.schema.json describes each of them.
#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "report/attachments.hpp"
#include "report/json_parts.hpp"
#include "report/render.hpp"
#include "report/sections.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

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
  if (finding.began) json["began_seconds"] = std::round(*finding.began * 10) / 10;
  if (!finding.blames(Culprit::Cable)) return json;
  const CableFacts& cable = finding.traffic->cable;
  if (!cable.trace.empty()) json["trace"] = cable.trace;
  for (const NamedCable& link : cable.links) {
    json["links"].push_back({{"from", link.from_switch},
                             {"from_port", link.from_port},
                             {"to", link.to_switch},
                             {"to_port", link.to_port},
                             {"from_guid", link.from_guid},
                             {"to_guid", link.to_guid}});
  }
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
          {"container", step.container ? Json{{"runtime", step.container->runtime},
                                              {"seen", !is_unseen(step.container)}}
                                       : Json()},
          {"mpi_type", step.mpi_type},
          {"mpi_types_offered", step.mpi_types_offered},
          {"launcher_settings", step.launcher_settings},
          {"launcher_settings_visible", step.launcher_settings_visible},
          {"probed_in_step", json_text_or_null(step.probed_in_step)}};
}

Json json_collectives(const CollectiveTests* tests) {
  if (tests == nullptr) return nullptr;
  const auto call = [](const CollectiveTiming& timing) {
    return Json{{"call", name_of(timing.call)},
                {"bytes", timing.bytes},
                {"status", name_of(timing.status)},
                {"time_us", json_measure(timing.call_us)},
                {"predicted_us", json_measure(timing.plain_us)}};
  };
  return {{"ranks", tests->ranks}, {"calls", json_list(tests->timings, call)}};
}

Json json_load(const std::optional<ProbeRun>& probe) {
  if (!probe || !probe->load) return nullptr;
  const LoadTest& load = *probe->load;
  return {{"status", name_of(load.status)},
          {"bisection_MBps", json_measure(load.bisection_MBps)},
          {"share_of_idle", json_measure(load.share_of_idle)},
          {"quiet_p99_us", json_measure(load.quiet_us)},
          {"all_to_all_p99_us", json_measure(load.all_to_all_us)},
          {"incast_p99_us", json_measure(load.incast_us)},
          {"lacked_cpus", load.lacked_cpus}};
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
          {"collectives", json_collectives(collectives_of(report.evidence))},
          {"load", json_load(probe)},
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
  const auto call = [](const CallTrial& trial) {
    return Json{
        {"call", trial.call}, {"family", name_of(trial.family)}, {"status", name_of(trial.status)}};
  };
  return {{"step", probe.step},
          {"age_seconds", evidence.step.probe_age_seconds.value_or(0)},
          {"outcome", name_of(probe.outcome)},
          {"problem", probe.problem},
          {"seconds", probe.seconds},
          {"allreduce", ModelJson::write(probe.allreduce)},
          {"startup_seconds", probe.startup_seconds},
          {"launch_method", probe.launch_method},
          {"launched_like_application", probe.launched_like_application},
          {"launcher_output", probe.launcher_output},
          {"pmix_test", ModelJson::write(probe.pmix_test)},
          {"shape", json_shape(evidence)},
          {"calls", json_list(probe.calls, call)},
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

Json json_timeline(const Evidence& evidence) {
  if (!evidence.timeline || evidence.step.kind == StepKind::Inspect) return nullptr;
  const Timeline& timeline = *evidence.timeline;
  const auto& first = timeline.ending.first;
  return {{"began", utc_text(timeline.began)},
          {"seconds", std::round(timeline.seconds)},
          {"interval_seconds", timeline.interval_seconds},
          {"unwatched_nodes", timeline.failed_nodes},
          {"outcome", name_of(timeline.ending.outcome)},
          {"first_node", json_text_or_null(first ? first->host : "")},
          {"table", json_text_or_null(has_chart(evidence) ? kTimelineFile : "")}};
}

Variables shared_variables(const std::vector<NodeSnapshot>& nodes) {
  Variables variables = nodes.empty() ? Variables() : nodes.front().environment.as_map();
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
      {"watch", json_timeline(evidence)},
      {"environment", shared_variables(evidence.nodes)},
      {"environment_differences", json_properties(variables)},
      {"differences", json_properties(all_differences(comparison))},
      {"software", json_software(evidence)},
      {"node_kinds", json_node_kinds(evidence)}};
  // Indentation doubles the size, and nobody reads a large job's file by eye.
  constexpr std::size_t kMostNodesIndented = 256;
  const int indent = reported_nodes(evidence).size() <= kMostNodesIndented ? 2 : -1;
  return with_nodes_and_setups(std::move(document), evidence, indent) + "\n";
}

}  // namespace fabric_diag
