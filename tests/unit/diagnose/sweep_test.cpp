#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "diagnose/sweep/choices.hpp"
#include "diagnose/sweep/noise.hpp"
#include "scratch.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Sweep judged_latencies(std::vector<double> baseline, std::vector<double> runs) {
  Sweep sweep;
  sweep.baseline.latency_us.runs = std::move(baseline);
  sweep.trials.emplace_back().latency_us.runs = std::move(runs);
  judge_sweep(sweep);
  return sweep;
}

TEST(SweepNoise, ComesFromTheBaselinesSpread) {
  const std::vector<double> steady{10, 10.1, 9.9, 10, 10.05};
  const std::vector<double> jumpy{10, 13, 8, 11, 9};
  const struct {
    std::vector<double> baseline, runs;
    Shift shift;
    bool run_again;
  } cases[] = {{steady, {11, 11.2}, Shift::Worse, false},
               {steady, {9, 9.1}, Shift::Better, false},
               {jumpy, {11, 11.2}, Shift::WithinNoise, false},
               {steady, {10.1}, Shift::WithinNoise, false},
               {steady, {11}, Shift::Unknown, true},
               {steady, {30, 10}, Shift::WithinNoise, false},
               {{10, 10, 10}, {10.05, 10.05}, Shift::WithinNoise, false},
               {{10, 10}, {30}, Shift::Unknown, false},
               {steady, {}, Shift::Unknown, false}};
  for (const auto& expected : cases) {
    SCOPED_TRACE(&expected - cases);
    const Sweep sweep = judged_latencies(expected.baseline, expected.runs);
    EXPECT_EQ(sweep.trials[0].latency_us.shift, expected.shift);
    EXPECT_EQ(needs_second_run(sweep, sweep.trials[0]), expected.run_again);
  }
  EXPECT_NEAR(*judged_latencies({8, 8, 8}, {10}).trials[0].latency_us.change_percent, 25, 1e-9);
}

TEST(SweepNoise, RarelyCallsChanceAnEffect) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> run(0, 0.1);
  int false_alarms = 0;
  for (int i = 0; i < 2000; ++i) {
    const Sweep sweep =
        judged_latencies({run(random), run(random), run(random), run(random), run(random)},
                         {run(random), run(random)});
    false_alarms += sweep.trials[0].latency_us.shift == Shift::WithinNoise ? 0 : 1;
  }
  EXPECT_LT(false_alarms, 40);
}

TEST(SweepChoices, AreReadAsTyped) {
  EXPECT_EQ(parse_choice("UCX_TLS=rc,sm"), (Variables{{"UCX_TLS", "rc,sm"}}));
  EXPECT_EQ(parse_choice(" A=1  B= "), (Variables{{"A", "1"}, {"B", ""}}));
  EXPECT_EQ(parse_choice("A=two words"), (Variables{{"A", "two words"}}));
  for (const char* text : {"", "UCX_TLS", "=rc", "UCX_TLS = rc", "btl-tcp=1"}) {
    EXPECT_THAT(error_of([&] { parse_choice(text); }), testing::HasSubstr("NAME=VALUE")) << text;
  }
}

// Three nodes with InfiniBand, whose Open MPI used UCX's rc_mlx5.
class SweepOffer : public testing::Test {
 protected:
  SweepOffer() {
    std::string ompi_info = "MPI parameter check: runtime\n";
    for (const char* component :
         {"pml: ob1", "pml: ucx", "pml: cm", "mtl: ofi", "btl: tcp", "btl: sm"}) {
      ompi_info += fmt::format("MCA {} (MCA v2.1.0)\n", component);
    }
    SoftwareProfile& profile = evidence.profiles.emplace_back();
    profile.key = "all";
    profile.tools = {
        {"ompi_info", "", ToolStatus::Ok, ompi_info},
        {"ucx_info", "", ToolStatus::Ok,
         "# Transport: rc_mlx5\n# Transport: dc_mlx5\n# Transport: tcp"},
        {"fi_info", "", ToolStatus::Ok, "provider: verbs;ofi_rxm\nprovider: shm\nprovider: psm2"}};
    for (int i = 1; i <= 3; ++i) {
      NodeSnapshot& node = evidence.nodes.emplace_back();
      node.name = evidence.step.nodes.emplace_back(fmt::format("cn{}", i));
      node.profile = "all";
      node.mpi.family = MpiFamily::OpenMpi;
      node.interfaces = {linked("eno1", fmt::format("10.0.0.{}/16", i)),
                         linked("ib0", fmt::format("10.1.0.{}/16", i)),
                         linked("docker0", "172.17.0.1/16")};
      for (const char* name : {"mlx5_0", "mlx5_1"}) {
        node.rdma_devices.push_back({name});
        node.rdma_devices.back().ports = {
            {1, PortState::Active, "LinkUp", LinkLayer::InfiniBand, 200}};
      }
      node.rdma_devices[0].ports[0].interfaces = {"ib0"};
    }
    seen = {{"mlx5_0:1"},
            {{{}, Wire::InfiniBand}},
            {{Layer::Mpi, "pml", "ucx"}, {Layer::Transport, "ucx transport", "rc_mlx5/mlx5_0:1"}}};
  }

  static NetInterface linked(const char* name, const std::string& address) {
    return {name, InterfaceKind::Ethernet, true, true, 1500, 0, "", {address}};
  }

  // Without the OMPI_MCA_ of each name.
  std::vector<std::string> offered() const {
    std::vector<std::string> lines;
    for (const Variables& choice : offered_choices(evidence, seen)) {
      std::vector<std::string> words;
      for (const auto& [name, value] : choice) {
        words.push_back(name.substr(starts_with(name, "OMPI_MCA_") ? 9 : 0) + "=" + value);
      }
      lines.push_back(join(words, " "));
    }
    return lines;
  }

  Evidence evidence;
  Transport seen;
};

TEST_F(SweepOffer, HasEachOtherTransportAndPort) {
  EXPECT_THAT(
      offered(),
      testing::ElementsAre(
          "btl=tcp,sm,self btl_tcp_if_include=ib0 pml=ob1", "pml=ucx UCX_TLS=dc_x,sm,self",
          "pml=ucx pml_ucx_devices=any pml_ucx_tls=any UCX_NET_DEVICES=ib0 UCX_TLS=tcp,sm,self",
          "mtl=ofi mtl_ofi_provider_include=verbs pml=cm", "UCX_NET_DEVICES=mlx5_1:1",
          "mpi_param_check=0"));
}

TEST_F(SweepOffer, LeavesOutWhatOneNodeLacksOrTheSiteForbids) {
  evidence.nodes[2].rdma_devices[1].ports[0].state = PortState::Down;
  evidence.nodes[1].settings_files = {{SettingsKind::OpenMpiOverride, "/etc/o", {{"pml", "ucx"}}}};
  evidence.profiles.push_back(evidence.profiles[0]);
  evidence.nodes[1].profile = evidence.profiles[1].key = "other";
  evidence.profiles[1].tools[1].output = "# Transport: rc_mlx5\n# Transport: dc_mlx5";
  EXPECT_THAT(offered(), testing::ElementsAre("pml=ucx UCX_TLS=dc_x,sm,self", "mpi_param_check=0"));
  evidence.nodes.pop_back();
  EXPECT_THAT(offered(), testing::IsEmpty());
}

TEST_F(SweepOffer, LeadsFromTcpBackToRdma) {
  evidence.profiles[0].mpi_description = "MPICH Device: ch4:ucx";
  evidence.profiles[0].tools.erase(evidence.profiles[0].tools.begin());
  for (NodeSnapshot& node : evidence.nodes) {
    node.mpi.family = MpiFamily::Mpich;
    node.environment = {{"UCX_NET_DEVICES", "eno1"}};
  }
  seen = {{"eno1"}, {{{}, Wire::Tcp}}, {{Layer::Transport, "ucx transport", "tcp/eno1"}}};
  EXPECT_THAT(offered(), testing::ElementsAre("UCX_NET_DEVICES=all UCX_TLS=rc_x,sm,self",
                                              "UCX_NET_DEVICES=all UCX_TLS=dc_x,sm,self",
                                              "UCX_NET_DEVICES=ib0"));
}

}  // namespace
}  // namespace fabric_diag
