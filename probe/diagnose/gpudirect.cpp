#include <fmt/core.h>

#include <algorithm>

#include "diagnose/gpus.hpp"

namespace fabric_diag {
namespace {

Finding staged_finding(const Case& job, Severity severity, Layer layer, Lines evidence,
                       std::string advice) {
  Finding finding = make_finding(FindingId::GpudirectOff, severity, layer,
                                 fmt::format("{} does not use GPUDirect RDMA", job.messenger),
                                 std::move(evidence), std::move(advice));
  finding.nodes = job.evidence.step.nodes;
  return finding;
}

Finding turned_off_by(const Case& job, const Setting& setting) {
  Finding finding = staged_finding(job, Severity::Warning, Layer::Transport,
                                   {setting.text() + " sends device buffers through host memory"},
                                   setting.undo());
  finding.setting = setting.key;
  return finding;
}

// Of the first rank, which alone logs. Sends may go through the host by design.
Findings by_nccls_log(const Case& job) {
  const RankRecord& rank = job.probe->ranks.front();
  bool receives = false;
  for (const std::string_view line : split_lines(rank.output)) {
    if (!contains(line, "[receive] via NET/")) continue;
    if (contains(line, "/GDRDMA")) return {};
    receives = true;
  }
  if (!receives) return {};
  const Setting level = nccl_setting(job.nodes.front().node, "NCCL_NET_GDR_LEVEL");
  if (is_one_of(to_lower(level.value), {"0", "loc"})) return {turned_off_by(job, level)};
  // Notes, since many GPUs and nodes are not built for it.
  const bool lacks_driver = contains(rank.output, "GPU Direct RDMA Disabled for HCA") &&
                            !contains(rank.output, "GPU Direct RDMA Enabled for HCA");
  Finding finding =
      lacks_driver
          ? staged_finding(job, Severity::Note, Layer::Device,
                           {"its log says that the adapters' driver cannot reach GPU memory"},
                           "if these GPUs support it, ask your site to load nvidia_peermem")
          : staged_finding(
                job, Severity::Note, Layer::Device,
                {"by its log the adapters could, so the GPU cannot, or is too far from them"},
                "see `nvidia-smi topo -m`; NCCL_NET_GDR_LEVEL sets how far is too far");
  finding.nodes = {rank.host};
  return {finding};
}

float best_median_of(const std::vector<Rail>& rails) {
  float best = 0;
  for (const Rail& rail : rails) best = std::max(best, rail.median_bandwidth_MBps);
  return best;
}

Findings by_device_timings(const Case& job, float host_MBps) {
  // A GPU on an older PCIe link than its adapter's reaches nearly half.
  constexpr float kStagedShare = 0.4F;
  // UCX's pipeline through host memory can reach three quarters.
  constexpr float kPipelinedShare = 0.85F;
  const float device_MBps = best_median_of(job.transport.gpus);
  if (device_MBps <= 0) return {};
  const NodeSnapshot& node = job.nodes.front().node;
  const Setting direct = ucx_setting(node, "UCX_IB_GPU_DIRECT_RDMA");
  if (job.nodes.front().plan.stack == Stack::Ucx && means_off(direct.value))
    return {turned_off_by(job, direct)};
  const std::string rates =
      fmt::format("device buffers stream at {} MB/s, and host memory at {} MB/s",
                  readable_number(device_MBps), readable_number(host_MBps));
  const Lines& modules = node.system.kernel_modules;
  const bool lacks_module =
      is_one_of("nvidia", modules) &&
      std::none_of(modules.begin(), modules.end(),
                   [](const std::string& name) { return contains(name, "peer"); });
  if (device_MBps >= (lacks_module ? kPipelinedShare : kStagedShare) * host_MBps) return {};
  // DMA-BUF may serve in the module's place.
  const Severity severity =
      device_MBps < kStagedShare * host_MBps ? Severity::Warning : Severity::Note;
  Finding finding =
      lacks_module
          ? staged_finding(job, severity, Layer::Device, {rates, "nvidia_peermem is not loaded"},
                           "if these GPUs support it, ask your site to load that module")
          : staged_finding(job, Severity::Note, Layer::Device,
                           {rates, "no setting or driver is in the way"},
                           "ask your site about PCIe access control (ACS) and the IOMMU");
  finding.summary = "MPI does not seem to use GPUDirect RDMA";
  return {finding};
}

}  // namespace

Findings judge_gpudirect(const Case& job, float host_MBps) {
  const auto& routes = job.transport.routes;
  const auto by_rdma = [](const Route& route) { return is_rdma(route.wire); };
  if (!job.mpi_worked || job.nodes.empty() || job.probe->ranks.empty() || routes.empty() ||
      !std::all_of(routes.begin(), routes.end(), by_rdma)) {
    return {};
  }
  if (job.uses_nccl) return by_nccls_log(job);
  // Host memory may be striped over several adapters, where a GPU has one.
  const float rail_MBps = best_median_of(job.transport.rails);
  const auto striped = static_cast<float>(std::max<std::size_t>(routes.front().devices.size(), 1));
  return by_device_timings(job, rail_MBps > 0 ? rail_MBps : host_MBps / striped);
}

}  // namespace fabric_diag
