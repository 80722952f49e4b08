#include "scene.hpp"

#include <fmt/core.h>

#include <csignal>

#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kSceneOmpiInfo = R"(
  Configure command line: '--prefix=/opt/ompi' '--with-ucx'
          Thread support: posix (MPI_THREAD_MULTIPLE: yes, OPAL support: yes)
  Internal debug support: no
     MPI parameter check: runtime
                 MCA btl: self (MCA v2.1.0, API v3.1.0, Component v4.1.4)
                 MCA btl: tcp (MCA v2.1.0, API v3.1.0, Component v4.1.4)
                 MCA btl: vader (MCA v2.1.0, API v3.1.0, Component v4.1.4)
                MCA pmix: ext3x (MCA v2.1.0, API v2.0.0, Component v4.1.4)
                 MCA mtl: psm2 (MCA v2.1.0, API v2.0.0, Component v4.1.4)
                 MCA pml: cm (MCA v2.1.0, API v2.0.0, Component v4.1.4)
                 MCA pml: ob1 (MCA v2.1.0, API v2.0.0, Component v4.1.4)
                 MCA pml: ucx (MCA v2.1.0, API v2.0.0, Component v4.1.4)
)";

NodeSnapshot scene_node(int number) {
  NodeSnapshot node;
  node.name = node.system.hostname = fmt::format("cn{}", number);
  node.system.hostname_addresses = {fmt::format("10.1.0.{}", number)};
  node.system.kernel = "6.1.0";
  node.system.online_cpus = "0-7";
  node.environment = {{"OMPI_MCA_btl_tcp_if_include", "fab0"}, {"SLURMD_NODENAME", node.name}};
  node.mpi.source = MpiSource::Application;
  node.mpi.family = node.mpi.launcher_family = MpiFamily::OpenMpi;
  node.mpi.library = {"/opt/ompi/lib/libmpi.so.40", "libmpi.so.40", "aaaa"};
  node.shared_memory = {true, 1 << 30, 1 << 30};
  node.limits.open_files.soft = 1024;
  node.tasks = {{2 * number - 2, "0-7"}, {2 * number - 1, "0-7"}};
  node.interfaces = {scene_interface("fab0", fmt::format("10.2.0.{}/16", number)),
                     scene_interface("mgmt0", fmt::format("10.1.0.{}/16", number)),
                     scene_interface("lo", "127.0.0.1/8")};
  node.interfaces.back().kind = InterfaceKind::Loopback;
  node.kind = node.profile = "usual";
  return node;
}

Signatures scene_signatures() {
  return {{{{"VNI_NOT_FOUND"}, "no VNI", "ask for a VNI", Layer::Device, {}, true},
           {{"locked memory"}, "cannot lock", "raise it", Layer::Mpi, {FindingId::MemlockLow}},
           {{"not built with"}, "no PMI", "use another", Layer::Launcher, {}}}};
}

}  // namespace

NetInterface scene_interface(const std::string& name, const std::string& address) {
  NetInterface interface;
  interface.name = name;
  interface.up = interface.carrier = true;
  interface.mtu = 1500;
  interface.speed_Mbps = 10000;
  if (!address.empty()) interface.addresses = {address};
  return interface;
}

Scene::Scene(int node_count) {
  step.request.mode = Mode::Env;
  step.mpi_type = "pmix_v4";
  step.tasks = 2 * node_count;
  for (int number = 1; number <= node_count; ++number) {
    nodes.push_back(scene_node(number));
    step.nodes.push_back(nodes.back().name);
  }
  step.job.nodes = step.nodes;
  profiles.emplace_back().key = "usual";
  profiles[0].mpi_version = "Open MPI 4.1.4";
  tool("ompi_info", kSceneOmpiInfo);
}

ProbeRun& Scene::run() { return probe ? *probe : probe.emplace(); }

Scene& Scene::each(const std::function<void(NodeSnapshot&)>& change) {
  for (NodeSnapshot& one : nodes) change(one);
  return *this;
}

Scene& Scene::set(const std::string& variable, const std::string& value) {
  return each([&](NodeSnapshot& one) { one.environment[variable] = value; });
}

Scene& Scene::unset(const std::string& variable) {
  return each([&](NodeSnapshot& one) { one.environment.erase(variable); });
}

Scene& Scene::file(SettingsKind kind, const Variables& values) {
  return each([&](NodeSnapshot& one) {
    one.settings_files.push_back({kind, fmt::format("/etc/{}.conf", name_of(kind)), values});
  });
}

Scene& Scene::tool(const std::string& name, const std::string& output, ToolStatus status) {
  auto& tools = profiles[0].tools;
  const auto same = [&](const ToolRun& run) { return run.name == name; };
  tools.erase(std::remove_if(tools.begin(), tools.end(), same), tools.end());
  tools.push_back({name, name, status, output, false});
  return *this;
}

Scene& Scene::mpich(const std::string& device, const std::string& configure) {
  step.mpi_type = "pmi2";
  profiles[0].mpi_version = "MPICH 4.0.2";
  profiles[0].mpi_description =
      fmt::format("MPICH Device:\t{}\nMPICH configure:\t{}\n", device, configure);
  return each(
      [](NodeSnapshot& one) { one.mpi.family = one.mpi.launcher_family = MpiFamily::Mpich; });
}

Scene& Scene::intel(const std::string& version) {
  step.mpi_type = "pmi2";
  profiles[0].mpi_version = "Intel MPI " + version;
  return each([](NodeSnapshot& one) { one.mpi.family = MpiFamily::IntelMpi; });
}

Scene& Scene::ucx() { return set("OMPI_MCA_pml", "ucx").set("OMPI_MCA_pml_ucx_tls", "any"); }

Scene& Scene::rdma(LinkLayer layer) {
  int number = 0;
  return each([&](NodeSnapshot& one) {
    const std::size_t index = one.rdma_devices.size();
    RdmaDevice& device = one.rdma_devices.emplace_back();
    device.name = fmt::format("mlx5_{}", index);
    device.firmware = "20.31";
    device.pci.path = {{"0000:01:00.0", 16, 16, 16, 16}, {"0000:00:01.0", 16, 16, 16, 16}};
    RdmaPort& added = device.ports.emplace_back();
    added.state = PortState::Active;
    added.link_layer = layer;
    added.rate_Gbps = 200;
    added.rate_name = "4X HDR";
    added.interfaces = {fmt::format("ib{}", index)};
    one.interfaces.push_back(
        scene_interface(added.interfaces[0], fmt::format("10.3.{}.{}/24", index, ++number)));
    if (layer == LinkLayer::InfiniBand) one.interfaces.back().kind = InterfaceKind::Ipoib;
  });
}

Scene& Scene::docker0() {
  return each([](NodeSnapshot& one) {
    one.interfaces.push_back(scene_interface("docker0", "172.17.0.1/16"));
    one.interfaces.back().kind = InterfaceKind::Bridge;
  });
}

Scene& Scene::stopped(ProbeOutcome outcome) {
  step.request.mode = Mode::Probe;
  ProbeRun& started = run();
  started.outcome = outcome;
  started.launch_method = "srun --mpi=" + step.mpi_type;
  started.launched_like_application = true;
  for (const std::string& host : step.nodes) {
    RankRecord& record = started.ranks.emplace_back();
    record.task = static_cast<int>(started.ranks.size()) - 1;
    record.host = host;
    record.phase = Phase::MpiInit;
  }
  return *this;
}

Scene& Scene::aborted(int number, const std::string& message) {
  for (RankRecord& record : stopped(ProbeOutcome::StartupFailure).run().ranks) {
    const bool culprit = record.task == number - 1;
    record.end = culprit ? RankEnd::Exited : RankEnd::Signalled;
    record.code = culprit ? 1 : SIGKILL;
    if (culprit) record.output = message;
  }
  return *this;
}

Scene& Scene::probed(float bandwidth_MBps) {
  ProbeRun& measured = stopped(ProbeOutcome::Measured).run();
  const auto count = static_cast<std::uint32_t>(step.nodes.size());
  for (RankRecord& record : measured.ranks) {
    record.phase = Phase::Done;
    record.end = RankEnd::Finished;
    record.greeting = RankGreeting{record.task, static_cast<int>(count), "", "", "", true};
    measured.timings.endpoints.push_back({record.task, record.host, {}, "usual"});
    NodeTraffic& counted = measured.traffic.emplace_back();
    counted.host = record.host;
    counted.payload = {kScenePayloadBytes, kScenePayloadBytes};
    counted.before.seconds = 1;
    counted.after.seconds = 2;
    for (std::uint32_t peer = 0; peer < count; ++peer) {
      const auto own = static_cast<std::uint32_t>(record.task);
      if (peer != own) measured.timings.pairs.push_back({own, peer, 2, bandwidth_MBps});
    }
  }
  measured.timings.pairs_total = measured.timings.pairs.size();
  return *this;
}

Scene& Scene::moved(const std::string& device, double share) {
  const auto bytes = static_cast<std::uint64_t>(share * kScenePayloadBytes);
  const auto kind = contains(device, ":") ? &CounterSample::rdma_ports : &CounterSample::interfaces;
  for (NodeTraffic& counted : run().traffic) {
    (counted.idle.*kind)[device] = (counted.before.*kind)[device] = {1000, 1000};
    (counted.after.*kind)[device] = {1000 + bytes, 1000 + bytes};
  }
  return *this;
}

Diagnosis Scene::diagnosis() const { return diagnose(*this, scene_signatures()); }

std::string problems_in(const Diagnosis& diagnosis) {
  std::vector<std::string> problems;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::Note) continue;
    problems.push_back(fmt::format("{} {} {}", name_of(finding.severity), name_of(finding.id),
                                   fold_hosts(finding.nodes)));
  }
  return join(problems, "; ");
}

std::string words_in(const Diagnosis& diagnosis) {
  std::string words = fmt::format("verdict {}\n", name_of(diagnosis.verdict));
  for (const Finding& finding : diagnosis.findings) {
    words += fmt::format("{}: {}\n{}\n{}\n", name_of(finding.id), finding.summary,
                         join(finding.evidence, "\n"), finding.advice);
  }
  return words;
}

void expect_diagnoses(const std::vector<Staged>& cases) {
  for (const Staged& staged : cases) {
    SCOPED_TRACE(staged.name);
    Scene scene;
    staged.stage(scene);
    const Diagnosis diagnosis = scene.diagnosis();
    EXPECT_EQ(problems_in(diagnosis), staged.problems) << words_in(diagnosis);
    for (const std::string& words : staged.words) {
      EXPECT_THAT(words_in(diagnosis), testing::HasSubstr(words));
    }
    for (const Finding& finding : diagnosis.findings) {
      EXPECT_NE(finding.advice, "") << finding.summary;
      EXPECT_TRUE(finding.severity == Severity::Note || !finding.evidence.empty());
    }
  }
}

}  // namespace fabric_diag
