#include "store/codec.hpp"

#include <gmock/gmock.h>

#include "model/evidence.hpp"
#include "scratch.hpp"

namespace fabric_diag {

TEST(Codec, KeepsAProbeRun) {
  ProbeRun run;
  run.outcome = ProbeOutcome::StartupHang;
  run.nodes.emplace_back().limits.memlock_bytes.soft = 65536;
  run.timings.endpoints.resize(5);
  run.timings.pairs.push_back({3, 4, 1.25F, 11900.5F, PairStatus::Stalled, 2, 40});
  const auto back = decode<ProbeRun>(encode(run), "test");
  EXPECT_EQ(back.outcome, ProbeOutcome::StartupHang);
  EXPECT_EQ(back.nodes.at(0).limits.memlock_bytes.soft, 65536U);
  EXPECT_FALSE(back.nodes.at(0).limits.memlock_bytes.hard);
  EXPECT_EQ(back.timings.pairs.at(0).bandwidth_MBps, 11900.5F);
  EXPECT_EQ(encode(back), encode(run));
}

TEST(Codec, BytesThatAreNotUtf8LoseNothingElse) {
  NodeSnapshot node;
  node.environment["UCX_TLS"] = "rc\xff,sm";
  EXPECT_EQ(decode<NodeSnapshot>(encode(node), "test").environment.at("UCX_TLS"), "rc\uFFFD,sm");
}

TEST(Codec, NamesAFileItCannotRead) {
  for (const char* text : {"", "{\"format\":1,\"da", R"({"format":99,"data":{}})"}) {
    EXPECT_THAT(error_of([&] { decode<StepInfo>(text, "step.json"); }),
                testing::StartsWith("cannot read step.json"));
  }
}

}  // namespace fabric_diag
