// memlock-low
#include <fmt/core.h>

#include "diagnose/node_checks.hpp"
#include "diagnose/rules/rules.hpp"
#include "stack/intent.hpp"
#include "stack/nccl.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::uint64_t kAmpleMemlockBytes = 1 << 30;
constexpr std::uint64_t kHopelessMemlockBytes = 1 << 20;

std::string memlock_advice(const Limit& limit) {
  const bool hard_is_ample = limit.hard.value_or(kAmpleMemlockBytes) >= kAmpleMemlockBytes;
  std::string site = "ask your site for LimitMEMLOCK=infinity in slurmd's unit";
  if (limit.origin == LimitOrigin::Slurmd) return site;
  const std::string user = "run `ulimit -l unlimited` before you submit, or add --propagate=NONE";
  return hard_is_ample ? user : user + "; if it stays low, " + site;
}

// On an Ethernet card that nobody set up for RDMA, the limit matters only if MPI takes up the
// offer.
bool takes_up_rdma(const Case& job, const NodeCase& one) {
  if (one.over_tcp()) return false;
  if (one.route != nullptr && is_rdma(one.route->wire)) return true;
  if (job.probe != nullptr && job.probe->outcome == ProbeOutcome::StartupFailure) return true;
  return (one.plan.stack == Stack::Ucx && !one.facts->ucx_transports.empty()) ||
         (one.plan.stack == Stack::Ofi && !one.facts->providers.empty());
}

}  // namespace

Findings check_memlock(const NodeSnapshot& node) {
  const Limit& limit = node.limits.memlock_bytes;
  const auto port = best_port(node);
  if (!port || !limit.soft || *limit.soft >= kAmpleMemlockBytes) return {};
  Finding finding = make_finding(
      FindingId::MemlockLow,
      *limit.soft < kHopelessMemlockBytes ? Severity::Fault : Severity::Warning, Layer::Launcher,
      "locked memory is limited to " + readable_bytes(*limit.soft),
      {fmt::format("RDMA on {} must lock its buffers; {}", port->name, limit_origin_text(limit))},
      memlock_advice(limit));
  finding.nodes = {node.name};
  return {finding};
}

Findings judge_memlock(const Case& job) {
  return on_each_node(job, [&](const NodeCase& one) {
    Findings found = check_memlock(one.node);
    if (!found.empty() && !has_rdma_fabric(one.node, job.evidence.step.config.expect) &&
        !takes_up_rdma(job, one)) {
      found.clear();
    }
    for (Finding& finding : found) {
      const bool hopeless = finding.severity == Severity::Fault;
      // An MPI that cannot reach the fabric anyway locks little, but NCCL beside it does.
      if (one.plan.over_tcp) {
        const bool locks = hopeless || sign_of_nccl(one.node).is_set();
        finding.severity = locks ? Severity::Warning : Severity::Note;
      } else if (hopeless) {
        const bool uses_rdma =
            job.spans_nodes && one.plan.stack != Stack::Unknown && !one.node.nccl;
        finding.severity = uses_rdma ? job.severity_of_breakage() : Severity::Warning;
      }
    }
    return found;
  });
}

}  // namespace fabric_diag
