#include <gmock/gmock.h>

#include "report/render.hpp"
#include "synthetic_reports.hpp"

namespace fabric_diag {
namespace {

TEST(GpuFacts, AreInEveryReport) {
  using testing::HasSubstr;
  Report report = synthetic::snapshot_only(2);
  Evidence& evidence = report.evidence;
  evidence.profiles.at(0).gpu = {true, "ompi_info lists coll: cuda"};
  evidence.nodes.at(0).system.kernel_modules = {"nvidia", "nvidia_peermem"};
  evidence.nodes.at(1).system.kernel_modules = {"nvidia"};
  evidence.topologies.at(0).devices.push_back(
      {"gpu0", DeviceRole::Gpu, "0000:42:00.0", 0, {1}, "8-15", {"mlx5_0"}, Nearness::PcieSwitch});
  for (const std::string& shown : {render_text(report), render_html(report)}) {
    EXPECT_THAT(shown, HasSubstr("yes (ompi_info lists coll: cuda)"));
    EXPECT_THAT(shown, HasSubstr("none loaded; DMA-BUF"));
    EXPECT_THAT(shown, HasSubstr("nearest to mlx5_0, under the same PCIe switch"));
  }
  EXPECT_THAT(render_json(report), HasSubstr("\"nearness\": \"pcie-switch\""));
}

}  // namespace
}  // namespace fabric_diag
