// snapshot-missing, for a container that was not seen from inside
#include "diagnose/rules/rules.hpp"

namespace fabric_diag {

Findings note_unseen_container(const Case& job) {
  const StepInfo& step = job.evidence.step;
  if (!is_unseen(step.container)) return {};
  const std::string& runtime = step.container->runtime;
  const std::string what = step.kind == StepKind::Batch ? "script" : "application";
  return {make_note(
      FindingId::SnapshotMissing,
      "the " + what + "'s container" + (runtime.empty() ? "" : " (" + runtime + ")") +
          " was not checked: " + shortened(step.container->problem),
      {"its MPI, settings and limits are unknown; only the nodes' hardware can be judged"},
      "to test the fabric with the nodes' own MPI, use `fabric-diag run` in the allocation")};
}

}  // namespace fabric_diag
