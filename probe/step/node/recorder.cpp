#include "step/node/recorder.hpp"

#include "model/handover.hpp"
#include "stack/hardware.hpp"
#include "step/memory_needs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// They may open a GPU that only one process can have, or one of a PSM adapter's few contexts. And
// an application that is sized to its memory needs all of a small amount at once.
bool tools_can_run_beside(const NodeSnapshot& node, int megabytes) {
  constexpr int kAmpleMegabytes = 16 << 10;
  const std::vector<NamedPort> ports = all_ports(node);
  const auto has_few_contexts = [](const NamedPort& port) {
    return port.port->link_layer == LinkLayer::OmniPath || starts_with(port.name, "qib");
  };
  return (megabytes == 0 || megabytes >= kAmpleMegabytes) && node.gpus.empty() &&
         std::none_of(ports.begin(), ports.end(), has_few_contexts);
}

}  // namespace

void record_node(const JobFolder& folder, const StepInfo& step, SnapshotRequest request,
                 int megabytes, bool tools_only, const std::function<void()>& release_task) {
  request.program = step.program;
  request.launcher = step.launcher;
  for (const auto& [name, value] : step.launcher_settings) request.environment[name] = value;
  if (step.nccl) {
    request.nccl_command = step.nccl->path;
    for (const auto& [name, value] : step.nccl->settings) request.environment[name] = value;
  }
  // The tasks of other steps are daemons or a script, whose binding says nothing of the ranks'.
  if (step.kind != StepKind::Srun) request.tasks.clear();
  request.without_software = step.container.has_value();
  NodeSnapshot node = take_snapshot(request);
  if (!tools_fit(megabytes)) {
    node.problems.push_back("tools: not run in a step of " + std::to_string(megabytes) + " MB");
  }
  if (!tools_only) folder.save_snapshot(step, node);
  if (!folder.files().problem().empty()) return;

  const bool owes_topology = folder.claim_tool_record(step.id, Shared::Topology, node.kind);
  const bool owes_profile = !request.without_software && tools_fit(megabytes) &&
                            folder.claim_tool_record(step.id, Shared::Profile, node.profile);
  const bool stays_behind =
      (owes_topology || owes_profile) && release_task && tools_can_run_beside(node, megabytes);
  if (stays_behind) release_task();
  if (owes_topology) {
    folder.save(folder.shared_file(Shared::Topology, node.kind),
                collect_topology(node, request.root));
  }
  if (owes_profile) {
    const Deadline end = Deadline::in(stays_behind ? kLongestStepEndSeconds - 0.5 : kToolSeconds);
    folder.save(folder.shared_file(Shared::Profile, node.profile),
                collect_profile(node, request.environment, end));
  }
}

}  // namespace fabric_diag
