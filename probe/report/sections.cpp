#include "report/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "report/attachments.hpp"
#include "report/team_tests.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

void add_fact(Properties& facts, const std::string& name, std::string_view value) {
  if (!trim(value).empty()) facts.push_back({name, {{std::string(trim(value)), {}}}});
}

// "median 11,900 MB/s; lowest 2,950 (cn07 to cn01), highest 12,010 (cn02 to cn03)"
std::string spread_phrase(const TimingTable& table, float PairTiming::*measure, float median,
                          std::string_view unit) {
  const PairTiming* lowest = nullptr;
  const PairTiming* highest = nullptr;
  for (const PairTiming& pair : table.pairs) {
    if (pair.status != PairStatus::Ok || pair.*measure <= 0) continue;
    if (lowest == nullptr || pair.*measure < lowest->*measure) lowest = &pair;
    if (highest == nullptr || pair.*measure > highest->*measure) highest = &pair;
  }
  if (lowest == nullptr) return "";
  const auto extreme = [&](std::string_view word, const PairTiming& pair) {
    const Endpoint& src = table.endpoints.at(pair.src);
    const Endpoint& dst = table.endpoints.at(pair.dst);
    return fmt::format("{} {} {} ({})", word, readable_number(pair.*measure), unit,
                       src.host == dst.host ? fmt::format("rank {} to {}", src.rank, dst.rank)
                                            : fmt::format("{} to {}", src.host, dst.host));
  };
  return join_filled({median > 0 ? fmt::format("median {} {}", readable_number(median), unit) : "",
                      extreme("lowest", *lowest), extreme("highest", *highest)},
                     "\n");
}

std::string failed_pairs_phrase(const TimingTable& table) {
  std::map<PairStatus, std::size_t> counts;
  for (const PairTiming& pair : table.pairs) {
    if (pair.status != PairStatus::Ok) ++counts[pair.status];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", readable_count(count), name_of(status)));
  }
  return join(parts, ", ");
}

std::string same_node_phrase(std::vector<SameNodeTiming> timings) {
  const auto failed = [](const auto& timing) { return timing.status != PairStatus::Ok; };
  timings.erase(std::remove_if(timings.begin(), timings.end(), failed), timings.end());
  if (timings.empty()) return "";
  const auto median = [&](float SameNodeTiming::*measure) {
    const auto middle = timings.begin() + static_cast<std::ptrdiff_t>(timings.size() / 2);
    std::nth_element(timings.begin(), middle, timings.end(),
                     [&](const auto& a, const auto& b) { return a.*measure < b.*measure; });
    return (*middle).*measure;
  };
  const std::string speed =
      speed_phrase(median(&SameNodeTiming::bandwidth_MBps), median(&SameNodeTiming::latency_us));
  return timings.size() == 1 ? fmt::format("{} on {}", speed, timings.front().host)
                             : fmt::format("{} (median of {} nodes)", speed, timings.size());
}

std::string silent_nodes_phrase(const Evidence& evidence) {
  if (evidence.step.kind == StepKind::Table || evidence.step.kind == StepKind::Batch) return "";
  std::unordered_set<std::string_view> heard;
  for (const NodeSnapshot& node : evidence.nodes) heard.insert(node.name);
  std::vector<std::string> silent;
  std::copy_if(evidence.step.nodes.begin(), evidence.step.nodes.end(), std::back_inserter(silent),
               [&](const std::string& name) { return heard.count(name) == 0; });
  return brief_hosts(silent);
}

std::string launch_phrase(const StepInfo& step) {
  if (step.kind == StepKind::Srun) return "srun" + framed(" --mpi=", step.mpi_type);
  if (step.kind == StepKind::Mpirun) return "the MPI library's own launcher";
  if (step.kind == StepKind::Batch) return "sbatch";
  return step.kind == StepKind::Run ? "fabric-diag run" : "";
}

}  // namespace

Properties transport_facts(const Report& report) {
  const Transport& transport = report.diagnosis.transport;
  Properties facts;
  Property routes{"between nodes", {}};
  for (const Route& route : transport.routes) {
    routes.groups.push_back({std::string(name_of(route.wire)) +
                                 framed(" on ", join(route.devices, ", ")) +
                                 framed(" (", route.basis, ")"),
                             route.nodes});
  }
  if (!routes.groups.empty()) {
    if (transport.routes.front().wire == Wire::SharedMemory) routes.name = "between ranks";
    facts.push_back(std::move(routes));
  }
  for (const LibraryWord& word : transport.library) {
    add_fact(facts, word.name, word.value + framed(" (", word.basis, ")"));
  }
  std::vector<Rail> parts = transport.rails;
  append(parts, transport.gpus);
  for (const Rail& rail : parts) {
    add_fact(facts, rail.device + " alone",
             rail.untested_because.empty()
                 ? fmt::format("{}, median {} MB/s", counted(rail.pairs_measured, "pair"),
                               readable_number(rail.median_bandwidth_MBps))
                 : "not tested: " + rail.untested_because);
  }
  add_fact(facts, "expected devices", join(report.evidence.step.config.expect.devices, ", "));
  return facts;
}

Properties timing_facts(const Report& report) {
  Properties facts;
  const Evidence& evidence = report.evidence;
  if (!evidence.probe) return facts;
  const Diagnosis& diagnosis = report.diagnosis;
  const TimingTable& table = evidence.probe->timings;
  if (has_timings(evidence)) {
    add_fact(facts, "coverage",
             fmt::format("{}; {} of {}", probe_phrase(report), diagnosis.coverage.nodes_measured,
                         counted(diagnosis.coverage.nodes_total, "node")));
  }
  add_fact(
      facts, "bandwidth",
      spread_phrase(table, &PairTiming::bandwidth_MBps, diagnosis.median_bandwidth_MBps, "MB/s"));
  if (const auto least = evidence.step.config.expect.bandwidth_MBps; least && !facts.empty()) {
    add_fact(facts, "expected at least", speed_phrase(*least, 0));
  }
  add_fact(facts, "latency",
           spread_phrase(table, &PairTiming::latency_us, diagnosis.median_latency_us, "us"));
  add_fact(facts, "failed pairs", failed_pairs_phrase(table));
  add_fact(facts, "within a node", same_node_phrase(evidence.probe->same_node));
  for (const FigureLine& line : team_figures(evidence, true))
    add_fact(facts, line.label, line.text);
  if (const auto& sum = evidence.probe->allreduce; sum && sum->status == AllreduceStatus::Works) {
    add_fact(facts, "allreduce",
             fmt::format("{} us for one number; bus bandwidth {} MB/s at {}",
                         readable_number(sum->latency_us), readable_number(sum->bus_bandwidth_MBps),
                         readable_bytes(sum->bytes)));
  }
  add_fact(facts, "every pair", table_file(evidence));
  return facts;
}

std::string shape_phrase(const Evidence& evidence) {
  if (evidence.probe->ranks.empty()) return "";
  std::string own = counted(evidence.probe->ranks.size(), "rank");
  if (!evidence.shape) return own;
  const ProbeRun& shape = *evidence.shape;
  std::string result = "failed";
  if (shape.outcome == ProbeOutcome::NotRun) result = "were not tested: " + shape.problem;
  if (shape.outcome == ProbeOutcome::Measured) {
    result = "started, and each exchanged messages with " + counted(shape.peers_met, "other");
  }
  return fmt::format("{}; the step's own {} {}", own, evidence.step.tasks, result);
}

Properties probe_facts(const Evidence& evidence) {
  Properties facts;
  if (!evidence.probe || evidence.step.kind == StepKind::Table) return facts;
  const ProbeRun& probe = *evidence.probe;
  add_fact(facts, "outcome",
           fmt::format("{} ({:.1f} s)", name_of(probe.outcome), probe.seconds) +
               (reuses_probe(evidence) ? framed(", in step ", probe.step) : ""));
  add_fact(facts, "problem", probe.problem);
  if (probe.outcome == ProbeOutcome::Measured && probe.startup_seconds > 0) {
    add_fact(facts, "start-up took", fmt::format("{:.1f} s", probe.startup_seconds));
  }
  add_fact(facts, "started with",
           framed("", probe.launch_method,
                  probe.launched_like_application ? ", like the application" : ""));
  add_fact(facts, "shape tested", shape_phrase(evidence));
  for (const auto& [label, status] : {std::pair("imported calls that work", CallStatus::Works),
                                      {"imported calls not tried", CallStatus::Untried}}) {
    std::vector<std::string> calls;
    for (const CallTrial& trial : probe.calls) {
      if (trial.status == status) calls.push_back(trial.call);
    }
    add_fact(facts, label, join(calls, ", "));
  }
  for (Property& property : compare_ranks(probe)) facts.push_back(std::move(property));
  if (const auto& test = probe.pmix_test) {
    add_fact(
        facts, "PMIx without MPI",
        (test->failed_nodes.empty() ? "works" : "fails on " + brief_hosts(test->failed_nodes)) +
            framed(": ", test->message));
  }
  return facts;
}

Properties message_facts(const Evidence& evidence) {
  Properties facts;
  if (!evidence.probe) return facts;
  add_fact(facts, "the launcher printed", evidence.probe->launcher_output);
  for (const RankMessage& message : sample_messages(*evidence.probe)) {
    add_fact(facts, few_hosts_or_count(message.nodes) + " printed", message.text);
  }
  return facts;
}

Properties command_facts(const StepInfo& step) {
  Properties facts;
  add_fact(facts, "compile the probe", step.compile_command);
  add_fact(facts, "launch the probe", step.launch_command);
  std::string settings;
  for (const auto& [name, value] : step.launcher_settings) {
    settings += fmt::format("{}={}\n", name, shell_quote(value));
  }
  add_fact(
      facts, "launcher's settings",
      step.launcher_settings_visible ? settings : "those on its command line were not visible");
  return facts;
}

Properties step_facts(const Evidence& evidence) {
  const StepInfo& step = evidence.step;
  Properties facts;
  add_fact(facts, "step", step_phrase(step));
  add_fact(facts, "started", step.started);
  add_fact(facts, "nodes", brief_hosts(reported_nodes(evidence)));
  add_fact(facts, "no snapshot from", silent_nodes_phrase(evidence));
  add_fact(facts, "tasks", step.tasks > 0 ? std::to_string(step.tasks) : "");
  add_fact(facts, "program", step.program);
  add_fact(facts, "started by", launch_phrase(step));
  if (const auto& container = step.container) {
    add_fact(facts, "container",
             join_filled({container->runtime,
                          is_unseen(container) ? "not seen from inside" : "seen from inside"},
                         ", "));
  }
  add_fact(facts, "srun offers --mpi", join(step.mpi_types_offered, ", "));
  add_fact(facts, "partition", step.job.partition);
  add_fact(facts, "mode",
           step.request.mode == Mode::Off || step.kind == StepKind::Table
               ? ""
               : name_of(step.request.mode));
  add_fact(facts, "written by", "fabric-diag " FABRIC_DIAG_VERSION);
  return facts;
}

Properties shared(const Properties& properties) {
  Properties chosen;
  for (const Property& property : properties) {
    if (!property.differs()) chosen.push_back({property.name, {{property.groups.at(0).value, {}}}});
  }
  return chosen;
}

Properties all_differences(const NodeComparison& comparison) {
  Properties all;
  for (const Properties* part :
       {&comparison.software, &comparison.network, &comparison.system, &comparison.variables}) {
    for (Property& property : differing(*part)) all.push_back(std::move(property));
  }
  return all;
}

std::string topology_phrase(const Topology& topology) {
  if (topology.cores.empty()) return "no topology" + framed(": ", topology.problem);
  return fmt::format("{}, {}, {}", counted(static_cast<std::uint64_t>(topology.packages), "socket"),
                     counted(topology.numa_domains.size(), "NUMA domain"),
                     counted(topology.cores.size(), "core"));
}

std::string tool_phrase(const ToolRun& tool) {
  if (tool.status == ToolStatus::Missing) return "not installed";
  return std::string(name_of(tool.status)) + (tool.truncated ? ", output cut short" : "");
}

}  // namespace fabric_diag
