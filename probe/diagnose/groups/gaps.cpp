// The tests that were asked for, and not done
#include <fmt/core.h>

#include "diagnose/rules/rules.hpp"

namespace fabric_diag {

Lines unfinished_tests(const Evidence& evidence) {
  if (!evidence.probe || evidence.probe->timings.pairs.empty()) return {};
  // NCCL has its allreduce, and none of these.
  if (node_with_nccl(evidence.probe->nodes) != nullptr) return {};
  const Tests& asked = evidence.step.request.tests;
  const CollectiveTests* collectives = collectives_of(evidence);
  const auto& load = evidence.probe->load;
  Lines unfinished;
  if (asked.collectives && (collectives == nullptr || collectives->ran_out_of_time))
    unfinished.emplace_back("collectives");
  if (asked.load && evidence.probe->nodes.size() > 1 &&
      (!load || load->status == TeamStatus::Untested))
    unfinished.emplace_back("load");
  return unfinished;
}

Findings note_unfinished_tests(const Case& job) {
  const Lines unfinished = unfinished_tests(job.evidence);
  if (unfinished.empty()) return {};
  const auto& shape = job.evidence.shape;
  return {make_note(FindingId::PartialCoverage,
                    fmt::format("the test of {} was not finished", join(unfinished, " and ")),
                    {shape && !shape->problem.empty()
                         ? "at the step's own task count, " + shape->problem
                         : "it needs an MPI whose pairs all work, and time left after them"},
                    "deal with any other finding, or raise budget=")};
}

}  // namespace fabric_diag
