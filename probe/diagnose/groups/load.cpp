// What the traffic of `tests=load` does to the fabric
#include <fmt/core.h>

#include "diagnose/rules/rules.hpp"

namespace fabric_diag {

Findings judge_load(const Case& job) {
  // Fabrics without congestion control go far beyond this, and are not broken.
  constexpr double kNotableImpact = 10;
  if (!job.evidence.probe || !job.evidence.probe->load) return {};
  const LoadTest& load = *job.evidence.probe->load;
  if (load.status == TeamStatus::WrongResult) {
    return {make_finding(FindingId::DataCorruption, Severity::Fault, Layer::Device,
                         "messages arrive changed when many nodes send at once",
                         {"each pair's arrive unchanged alone"},
                         "distrust results from these nodes, and tell your site at once")};
  }
  if (load.status > TeamStatus::Timed) {
    return {make_finding(
        FindingId::Congestion, Severity::Warning, Layer::Device,
        fmt::format("traffic between many nodes at once {}",
                    load.status == TeamStatus::Hangs ? "stands still" : "fails"),
        {"each pair works alone"},
        "probe again; if it stays so, ask your site to check the switches' flow control")};
  }
  const double worst_us = std::max(load.all_to_all_us, load.incast_us);
  if (load.lacked_cpus || load.quiet_us <= 0 || worst_us < kNotableImpact * load.quiet_us)
    return {};
  return {make_finding(FindingId::Congestion, Severity::Note, Layer::Device,
                       fmt::format("the job's own {} traffic delays its other messages",
                                   load.incast_us > load.all_to_all_us ? "incast" : "all-to-all"),
                       {fmt::format("one in a hundred then takes {} us, and else {} us",
                                    readable_number(worst_us), readable_number(load.quiet_us))},
                       "keep the job under few switches with --switches, or ask your site about "
                       "congestion control")};
}

}  // namespace fabric_diag
