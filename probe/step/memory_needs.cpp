#include "step/memory_needs.hpp"

#include <fmt/core.h>

#include "mpi/protocol.hpp"
#include "step/plan.hpp"

namespace fabric_diag {
namespace {

constexpr int kToolMegabytes = 128;
constexpr int kRankMegabytes = 48;
constexpr int kGpuRankMegabytes = 1024;  // the driver, and the buffers that NCCL pins
constexpr int kCompilerMegabytes = 400;

}  // namespace

bool tools_fit(int node_megabytes) {
  return node_megabytes == 0 || node_megabytes >= kToolMegabytes;
}

std::string lack_of_memory(const ProbePlan& plan) {
  const bool compiles = !plan.prebuilt && !path_exists(plan.build.binary);
  const int nodes = static_cast<int>(plan.nodes.size());
  const int ranks = (plan.tasks + nodes - 1) / nodes;
  const bool uses_gpus = plan.nccl || plan.rank_settings.count(kGpuVariable) != 0;
  const int needed =
      std::max(kToolMegabytes + ranks * (uses_gpus ? kGpuRankMegabytes : kRankMegabytes),
               compiles ? kCompilerMegabytes : 0);
  if (plan.node_megabytes == 0 || plan.node_megabytes >= needed) return "";
  return fmt::format("it needs {} MB on a node, and the job has {} MB", needed,
                     plan.node_megabytes);
}

}  // namespace fabric_diag
