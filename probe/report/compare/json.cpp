#include "report/compare/json.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "store/model_json.hpp"
#include "store/nesting.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

template <class Model>
std::string versioned_json(const Model& model) {
  Json document = {{"schema", 1}};
  document.update(ModelJson::write(model));
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

// report.json keeps the model's names wherever it can, so most of it reads as the model.
template <class Model>
Model read_as(const Json& json) {
  Model model{};
  ModelJson::read(json, model);
  return model;
}

NodeSnapshot read_reported_node(const Json& entry, const Json& setup) {
  auto node = read_as<NodeSnapshot>(setup);
  node.system = read_as<SystemFacts>(setup);
  node.name = entry.at("name");
  ModelJson::read(entry.at("switches"), node.switches);
  ModelJson::read(entry.at("problems"), node.problems);
  node.profile = json_text(setup.at("software"));
  node.shared_memory = {setup.at("shm_writable"), setup.at("shm_size_bytes"),
                        entry.at("shm_free_bytes")};
  for (const Json& cpus : setup.at("task_cpus")) node.tasks.push_back({0, cpus});
  for (NetInterface& interface : node.interfaces) {
    ModelJson::read(entry.at("interfaces").at(interface.name).at("addresses"), interface.addresses);
  }
  return node;
}

void read_reported_variables(const Json& document, std::vector<NodeSnapshot>& nodes) {
  const auto shared = read_as<SharedMap<std::string>>(document.at("environment"));
  std::unordered_map<std::string, SharedMap<std::string>*> environments;
  for (NodeSnapshot& node : nodes) environments[node.name] = &(node.environment = shared);
  for (const Json& variable : document.at("environment_differences")) {
    for (const Json& group : variable.at("groups")) {
      if (group.at("value").is_null()) continue;
      const std::string hosts = group.at("hostlist");
      if (count_hosts(hosts) > nodes.size())
        throw std::runtime_error("it names nodes that it lacks");
      for (const std::string& host : expand_hosts(hosts)) {
        (*environments.at(host))[variable.at("name")] = group.at("value");
      }
    }
  }
}

Evidence read_reported_evidence(const Json& document) {
  Evidence evidence;
  Json step = document.at("step");
  step.erase("probed_in_step");  // null where the model has ""
  evidence.step = read_as<StepInfo>(step);
  evidence.step.job = read_as<JobIdentity>(document.at("job"));
  for (const Json& entry : document.at("nodes")) {
    evidence.step.nodes.push_back(entry.at("name"));
    if (entry.at("setup").is_null()) continue;
    const Json& setup = document.at("setups").at(entry.at("setup").get<std::size_t>());
    evidence.nodes.push_back(read_reported_node(entry, setup));
  }
  read_reported_variables(document, evidence.nodes);
  for (const Json& software : document.at("software")) {
    evidence.profiles.push_back(read_as<SoftwareProfile>(software));
    evidence.profiles.back().key = std::to_string(evidence.profiles.size() - 1);
  }
  if (!document.at("probe").is_null() || evidence.step.kind == StepKind::Table)
    evidence.probe.emplace();
  return evidence;
}

Diagnosis read_reported_diagnosis(const Json& document) {
  Diagnosis diagnosis;
  ModelJson::read(document.at("verdict"), diagnosis.verdict);
  ModelJson::read(document.at("findings"), diagnosis.findings);
  ModelJson::read(document.at("transport"), diagnosis.transport);
  const auto median = [&](const char* name) {
    return read_as<std::optional<float>>(document.at("timings").at(name)).value_or(0);
  };
  diagnosis.median_latency_us = median("median_latency_us");
  diagnosis.median_bandwidth_MBps = median("median_bandwidth_MBps");
  return diagnosis;
}

}  // namespace

std::string render_sweep_json(const Sweep& sweep) { return versioned_json(sweep); }
std::string render_diff_json(const Diff& diff) { return versioned_json(diff); }

Report read_report_json(std::string_view text, const std::string& origin) {
  try {
    check_json_limits(text);
    const Json document = Json::parse(text);
    if (!document.contains("schema") || !document.contains("verdict")) {
      throw std::runtime_error("it is not the report.json of a step");
    }
    if (document.at("schema") != 1) throw std::runtime_error("a newer fabric-diag wrote it");
    return {read_reported_evidence(document), read_reported_diagnosis(document)};
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw std::runtime_error(fmt::format("cannot read {}: it is not a whole report.json:{}", origin,
                                         message.substr(message.find(']') + 1)));
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", origin, error.what()));
  }
}

}  // namespace fabric_diag
