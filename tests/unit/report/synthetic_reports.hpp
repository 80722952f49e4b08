// Made-up reports of an InfiniBand cluster, for the renderers' tests and the browser's.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "model/chart_cell.hpp"
#include "model/diagnosis.hpp"

namespace fabric_diag::synthetic {

inline std::string host(std::size_t index) { return fmt::format("node{}", index + 1); }

inline Topology topology() {
  Topology made{"two-sockets", "", 2, {}, {}, {}, "<topology version=\"2.0\"/>\n"};
  for (int core = 0; core < 32; ++core) made.cores.push_back(fmt::format("{},{}", core, core + 32));
  for (int i = 0; i < 4; ++i) {
    made.numa_domains.push_back(
        {i, i / 2, fmt::format("{}-{},{}-{}", 8 * i, 8 * i + 7, 8 * i + 32, 8 * i + 39)});
  }
  made.devices = {{"mlx5_0", DeviceRole::Rdma, "0000:41:00.0", 0, {1}, "8-15,40-47"},
                  {"ib0", DeviceRole::Network, "0000:41:00.0", 0, {1}, "8-15,40-47"},
                  {"eth0", DeviceRole::Network, "0000:c3:00.0", 1, {2, 3}, "16-31,48-63"}};
  return made;
}

inline NodeSnapshot node(std::size_t index, std::size_t nodes_per_switch) {
  NodeSnapshot made;
  made.name = host(index);
  made.switches = {"switch0", fmt::format("switch{}", index / nodes_per_switch + 1)};
  made.system = {made.name,
                 {"10.0.0.1"},
                 "5.14.0-427.el9.x86_64",
                 "Rocky Linux 9.4",
                 "AMD EPYC 7313",
                 "0-63",
                 0,
                 {"knem", "mlx5_ib"}};
  made.environment = {{"UCX_TLS", "rc,sm"},
                      {"OMPI_MCA_pml", "ucx"},
                      {"SLURM_JOB_ID", "4711"},
                      {"SLURM_NODEID", std::to_string(index)}};
  made.modules = {"gcc/12.2.0", "ucx/1.15.0", "openmpi/4.1.4"};
  made.settings_files = {{SettingsKind::OpenMpi, "/etc/openmpi/mca.conf", {{"btl", "^openib"}}}};
  made.mpi.source = MpiSource::Application;
  made.mpi.family = MpiFamily::OpenMpi;
  made.mpi.library = {"/opt/openmpi/lib/libmpi.so.40.30.4", "libmpi.so.40", "9c1f04be7a55d3e0"};
  made.limits.open_files = {1024, 524288, LimitOrigin::SubmittingShell};
  made.shared_memory = {true, 128ULL << 30, (128ULL << 30) - 4096 * index};
  for (int task = 0; task < 4; ++task) {
    made.tasks.push_back(
        {4 * static_cast<int>(index) + task, fmt::format("{}-{}", 8 * task, 8 * task + 5)});
  }
  const std::string address = fmt::format("10.{}.{}.1/8", index / 256, index % 256);
  const Counters counters{{"rx_bytes", 1000 + index}, {"rx_errors", 0}};
  made.interfaces = {
      {"eth0",
       InterfaceKind::Ethernet,
       true,
       true,
       1500,
       1000,
       "mac1",
       {address},
       {},
       {},
       counters},
      {"ib0", InterfaceKind::Ipoib, true, true, 4092, 100000, "mac2", {address}, {}, {}, counters}};
  const RdmaPort port{
      1,        PortState::Active,         "LinkUp", LinkLayer::InfiniBand,           100,
      "4X EDR", std::to_string(index + 2), "1",      {{0, "gid1", "IB/RoCE v1", ""}}, {"ib0"},
      counters};
  const PciPlace pci{"0000:41:00.0", "mlx5_core", "8-15", {{"0000:41:00.0", 8, 8, 16, 16}}};
  made.rdma_devices = {
      {"mlx5_0", "MT4119", "MT_0000000010", "16.35.2000", "guid1", "guid1", pci, {port}}};
  made.kind = "two-sockets";
  made.profile = "openmpi";
  return made;
}

inline SoftwareProfile profile() {
  return {
      "openmpi",
      "Open MPI 4.1.4",
      "Open MPI v4.1.4",
      "",
      "PMIx 4.2.2",
      "g++ -I/opt/openmpi/include",
      "g++ -L/opt/openmpi/lib -lmpi",
      {{"ompi_info", "ompi_info --all", ToolStatus::Ok, "Open MPI: 4.1.4\nMCA pml: ucx\n", false},
       {"ucx_info", "ucx_info -d", ToolStatus::Ok, "# Transport: rc_mlx5\n", false},
       {"fi_info", "fi_info", ToolStatus::Missing, "", false}}};
}

inline Report snapshot_only(std::size_t nodes) {
  Report report;
  StepInfo& step = report.evidence.step;
  step.job.id = "4711";
  step.id = "0";
  step.request.mode = Mode::Env;
  step.started = "2025-03-04T09:30:00Z";
  step.tasks = 4 * static_cast<int>(nodes);
  step.program = "/path1/solver";
  step.mpi_type = "pmix";
  step.compile_command = "mpicxx -O2 -o probe probe.cpp";
  step.launch_command = "srun --overlap --mpi=pmix --ntasks-per-node=1 ./probe";
  for (std::size_t i = 0; i < nodes; ++i) {
    step.nodes.push_back(host(i));
    report.evidence.nodes.push_back(node(i, nodes <= 64 ? 4 : 32));
  }
  report.evidence.topologies = {topology()};
  report.evidence.profiles = {profile()};
  report.diagnosis.verdict = Verdict::Ok;
  return report;
}

inline ProbeRun& start_probe(Report& report, Phase phase, RankEnd end) {
  report.evidence.step.request.mode = Mode::Probe;
  ProbeRun& probe = report.evidence.probe.emplace();
  probe.step = "0";
  probe.launch_method = "srun --mpi=pmix";
  probe.launched_like_application = true;
  for (const NodeSnapshot& one : report.evidence.nodes) {
    probe.ranks.push_back(
        {static_cast<int>(probe.ranks.size()), one.name, phase, end, 0, {}, "", {}});
  }
  const std::size_t nodes = probe.ranks.size();
  report.diagnosis.coverage = {0, nodes * (nodes - 1), 0, nodes};
  return probe;
}

// Each node sends to `peers` others, spread evenly; by default to all of them.
inline Report healthy(std::uint32_t nodes, std::uint32_t peers = ~0U) {
  Report report = snapshot_only(nodes);
  ProbeRun& probe = start_probe(report, Phase::Done, RankEnd::Finished);
  probe.outcome = ProbeOutcome::Measured;
  for (RankRecord& rank : probe.ranks) {
    rank.greeting = {
        rank.task, static_cast<int>(nodes), "/opt/openmpi/lib/libmpi.so.40", "", "0-63", true};
  }
  probe.seconds = 1.9;
  probe.same_node = {{host(0), 0.31F, 18400, PairStatus::Ok}};
  TimingTable& table = probe.timings;
  for (const NodeSnapshot& one : report.evidence.nodes) {
    table.endpoints.push_back(
        {static_cast<int>(table.endpoints.size()), one.name, one.switches, "k"});
  }
  peers = std::min(peers, nodes - 1);
  std::minstd_rand random(nodes);
  const auto near = [&](float value) {
    return value * (0.98F + 1e-4F * static_cast<float>(random() % 400));
  };
  for (std::uint32_t src = 0; src < nodes; ++src) {
    for (std::uint32_t peer = 0; peer < peers; ++peer) {
      const std::uint32_t dst = (src + 1 + peer * (nodes - 1) / peers) % nodes;
      const bool one_hop = table.endpoints[src].switches == table.endpoints[dst].switches;
      table.pairs.push_back(
          {src, dst, near(one_hop ? 1.1F : 1.6F), near(11900), PairStatus::Ok, 0, 0});
    }
  }
  Diagnosis& diagnosis = report.diagnosis;
  table.pairs_total = diagnosis.coverage.pairs_total;
  diagnosis.coverage = {table.pairs.size(), table.pairs_total, nodes, nodes};
  diagnosis.median_bandwidth_MBps = 11900;
  diagnosis.median_latency_us = nodes > 4 ? 1.6F : 1.1F;
  diagnosis.transport = {
      {"mlx5_0:1"},
      {{report.evidence.step.nodes, Wire::InfiniBand, {"mlx5_0:1"}, "port counters"}},
      {{Layer::Mpi, "pml", "ucx", "Open MPI's log"},
       {Layer::Transport, "ucx transport", "rc_mlx5", "UCX's log"}},
      "ucx rc_mlx5 on mlx5_0:1"};
  return report;
}

inline TimingTable& timings(Report& report) {
  return report.evidence.probe.value().timings;  // NOLINT(bugprone-unchecked-optional-access)
}

inline Finding finding(FindingId id, Severity severity, const std::vector<std::string>& nodes,
                       const std::string& summary, const std::vector<std::string>& evidence = {},
                       const std::string& advice = "", Layer layer = Layer::Device) {
  return {id, severity, nodes, summary, evidence, advice, layer, "", "", {}};
}

// Among 16 nodes: node7 is slow, node3 is slow to node11 only, node2 and node14 are cut, and node16
// to node1 was not measured. In a larger job the same faults are as far apart in proportion.
inline Report faulty(std::uint32_t nodes, std::uint32_t peers = ~0U) {
  Report report = healthy(nodes, peers);
  const std::uint32_t step = nodes / 16;
  const auto name = [&](std::uint32_t place) { return host(place * step); };
  const auto joins = [&](const PairTiming& pair, std::uint32_t src, std::uint32_t dst) {
    return pair.src == src * step && pair.dst == dst * step;
  };
  std::vector<PairTiming>& pairs = timings(report).pairs;
  for (PairTiming& pair : pairs) {
    if (pair.src == 6 * step || pair.dst == 6 * step) pair.bandwidth_MBps = 2950;
    if (joins(pair, 2, 10)) pair = {pair.src, pair.dst, 1.6F, 8330, PairStatus::Ok, 3, 8290.5F};
    if (joins(pair, 1, 13) || joins(pair, 13, 1)) {
      pair = {pair.src, pair.dst, 0, 0, PairStatus::Unreachable, 1, 0};
    }
  }
  const auto skipped = [&](const PairTiming& pair) { return joins(pair, 15, 0); };
  pairs.erase(std::remove_if(pairs.begin(), pairs.end(), skipped), pairs.end());
  std::vector<NodeSnapshot>& snapshots = report.evidence.nodes;
  RdmaPort& port = snapshots.at(6 * step).rdma_devices.at(0).ports.at(0);
  port.rate_Gbps = 25;
  port.rate_name = "1X EDR";
  for (const std::uint32_t i : {2, 8})
    snapshots.at(i * step).environment["UCX_RNDV_THRESH"] = "8192";

  Diagnosis& diagnosis = report.diagnosis;
  diagnosis.verdict = Verdict::Fault;
  diagnosis.coverage.pairs_measured = pairs.size();
  diagnosis.exclude = {name(6), name(1), name(2)};
  diagnosis.findings = {
      finding(FindingId::SlowNode, Severity::Fault, {name(6)},
              name(6) + " sends at 2,950 MB/s; the others at 11,900 MB/s",
              {"its port runs at 25 Gb/s (1X EDR), theirs at 100 Gb/s (4X EDR)",
               "confirmed alone, 3 times"},
              "ask your site to check the cable"),
      finding(FindingId::UnreachablePair, Severity::Fault, {name(1), name(13)},
              name(1) + " and " + name(13) + " cannot reach each other",
              {"both reach every other node"}, "ask your site to check the routes between them"),
      finding(FindingId::SlowPair, Severity::Warning, {name(2), name(10)},
              name(2) + " sends to " + name(10) + " at 8,330 MB/s, 70% of normal",
              {"the way back is normal"}, "keep one of the two out of the job"),
      finding(FindingId::EnvironmentDiffers, Severity::Note, {name(2), name(8)},
              "UCX_RNDV_THRESH is set on 2 nodes only", {}, "", Layer::None)};
  diagnosis.findings.front().device = "mlx5_0:1";
  for (const std::size_t of_pair : {1, 2})
    diagnosis.findings[of_pair].traffic.emplace().culprit = Culprit::Pair;
  return report;
}

// One switch of 16 nodes is slow.
inline Report slow_switch() {
  Report report = healthy(16);
  for (PairTiming& pair : timings(report).pairs) {
    if ((pair.src / 4 == 1) != (pair.dst / 4 == 1)) pair.bandwidth_MBps *= 0.7F;
  }
  report.diagnosis.verdict = Verdict::Warning;
  report.diagnosis.exclude = {"node5", "node6", "node7", "node8"};
  report.diagnosis.findings = {finding(FindingId::SlowSwitch, Severity::Warning,
                                       report.diagnosis.exclude,
                                       "traffic through switch2 runs at 70% of normal")};
  report.diagnosis.findings.front().switch_name = "switch2";
  return report;
}

// Two levels of switches, where the last spine's cable to the second leaf is slow.
inline Report slow_cable(int leaves, int spines, int per_leaf) {
  Report report = healthy(leaves * per_leaf);
  TimingTable& table = timings(report);
  Wiring& wiring = table.wiring;
  for (int index = 0; index < leaves + spines; ++index)
    wiring.switches.push_back(
        {fmt::format("switch{}", index + 1), "guid1", index < leaves ? 0 : 1, ""});
  for (std::uint32_t cable = 0; cable < static_cast<std::uint32_t>(leaves * spines); ++cable) {
    const auto [leaf, spine] = std::div(static_cast<int>(cable), spines);
    wiring.cables.push_back({static_cast<std::uint32_t>(leaf), per_leaf + spine + 1,
                             static_cast<std::uint32_t>(leaves + spine), leaf + 1});
  }
  // The nodes are dealt to the leaves in turn, so their names do not give their order.
  for (Endpoint& end : table.endpoints) {
    wiring.leaves.push_back(end.rank % leaves);
    end.switches = {wiring.switches[end.rank % leaves].switch_name};
  }
  report.diagnosis.verdict = Verdict::Fault;
  Finding& found = report.diagnosis.findings.emplace_back(
      finding(FindingId::SlowLink, Severity::Fault, {"node2"},
              "traffic over a cable runs at half its speed"));
  TrafficFacts& facts = found.traffic.emplace();
  facts.culprit = Culprit::Cable;
  facts.cable.trace = {"node1", "node2"};
  facts.cable.links = {
      {"switch2", per_leaf + spines, "guid1", wiring.switches.back().switch_name, 2, "guid2"}};
  return report;
}

inline Report hung() {
  Report report = snapshot_only(8);
  ProbeRun& probe = start_probe(report, Phase::MpiInit, RankEnd::Silent);
  probe.outcome = ProbeOutcome::StartupHang;
  probe.seconds = 30;
  probe.pmix_test = PmixTest{};
  for (RankRecord& rank : probe.ranks) rank.waiting_for_peers = rank.host != "node5";
  probe.ranks.at(4).output = "node5: hfi_wait_for_device: the device failed to appear\n";
  report.diagnosis.verdict = Verdict::Fault;
  report.diagnosis.exclude = {"node5"};
  report.diagnosis.findings = {finding(
      FindingId::StartupHang, Severity::Fault, {"node5"},
      "MPI_Init did not return on node5 within 30 s; the other 7 nodes waited for it",
      {"its library said: hfi_wait_for_device: the device failed to appear", "PMIx alone works"},
      "set FI_PROVIDER=verbs, so that the psm2 provider is not tried", Layer::Mpi)};
  return report;
}

// For an hour. Node 3 holds the others up from minute 30, and node 2 counts errors in minute 45.
inline Report watched(std::size_t nodes) {
  Report report = snapshot_only(nodes);
  report.evidence.step.request = parse_request("watch");
  Timeline& timeline = report.evidence.timeline.emplace();
  timeline.seconds = 3600;
  timeline.interval_seconds = 10;
  timeline.nodes = report.evidence.step.nodes;
  timeline.whole = {0, 20, std::vector<std::string>(nodes)};
  timeline.recent = {3300, 10, std::vector<std::string>(nodes)};
  for (Chart* chart : {&timeline.whole, &timeline.recent}) {
    for (std::size_t node = 0; node < nodes; ++node) {
      for (int time = chart->began; time < timeline.seconds; time += chart->column_seconds) {
        const bool is_late = time >= 1800;
        append_cell(chart->cells[node],
                    ChartCell{is_late ? 1e8 : 8e8, is_late && node != 2 ? 0.9 : 0.1,
                              node == 1 && time == 2700 ? 40.0 : 0.0});
      }
    }
  }
  Findings& findings = report.diagnosis.findings;
  findings = {{FindingId::Straggler, Severity::Warning, {host(2)}, "the others wait for <rank> 2"},
              {FindingId::LinkErrors, Severity::Warning, {host(1)}, "error counters are rising"}};
  findings[0].began = 1800;
  findings[1].began = 2700;
  report.diagnosis.verdict = Verdict::Warning;
  return report;
}

inline Report saved_table(std::uint32_t nodes) {
  Report measured = healthy(nodes);
  Report report;
  report.evidence.step.kind = StepKind::Table;
  report.evidence.probe.emplace().timings = timings(measured);
  for (Endpoint& endpoint : timings(report).endpoints) endpoint.switches.clear();
  report.diagnosis = measured.diagnosis;
  report.diagnosis.transport = {};
  return report;
}

// Appends `suffix` to every string that the model holds, wherever that is.
struct Spoiler {
  std::string suffix;

  void operator()(std::string& text) const { text += suffix; }
  template <class T>
  void operator()(T& value) const {
    if constexpr (has_fields<T>) {
      value.for_each_field([this](std::string_view, auto& field) { (*this)(field); });
    }
  }
  template <class T>
  void operator()(std::vector<T>& values) const {
    for (T& value : values) (*this)(value);
  }
  template <class T>
  void operator()(std::optional<T>& value) const {
    if (value) (*this)(*value);
  }
  template <class T>
  void operator()(std::map<std::string, T>& values) const {
    std::map<std::string, T> spoiled;
    for (auto& [key, value] : values) (*this)(spoiled[key + suffix] = value);
    values = spoiled;
  }
  template <class T>
  void operator()(SharedMap<T>& values) const {
    auto map = values.as_map();
    (*this)(map);
    values = map;
  }
};

// Markup, terminal controls and a byte that is not UTF-8, in all of a faulty report's text.
inline Report awkward_text() {
  Report report = faulty(16);
  Spoiler{"\"'></script></pre></title><!--<i id=planted>{0}&amp;\x1b[2J\xc2\x9b\xff\r\n\t."}(
      report);
  return report;
}

}  // namespace fabric_diag::synthetic
