#include <gmock/gmock.h>

#include "step/node/rank_process.hpp"

namespace fabric_diag {
namespace {

TEST(CraySettings, ThatWouldAbortTheProbeDoNotReachItsRank) {
  AgentOptions options;
  options.compiled = "/probe";
  const Variables job = {{"MPICH_GPU_SUPPORT_ENABLED", "1"},
                         {"MPICH_OFI_NIC_POLICY", "GPU"},
                         {"FI_CXI_RX_MATCH_MODE", "hybrid"}};
  const auto rank = rank_command(options, {}, job, {}).environment;
  EXPECT_EQ(value_of(rank, "MPICH_GPU_SUPPORT_ENABLED"), "0");
  EXPECT_EQ(value_of(rank, "MPICH_OFI_NIC_POLICY"), "");
  EXPECT_EQ(value_of(rank, "FI_CXI_RX_MATCH_MODE"), "hybrid");
}

}  // namespace
}  // namespace fabric_diag
