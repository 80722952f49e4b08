// Phrases that the terminal, the text report and the page share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/diagnosis.hpp"

namespace fabric_diag {

// Goes with an --exclude list in a file, where pasting an alias would exclude the wrong node.
inline const char* alias_reminder(const Report& report) {
  return report.evidence.aliased
             ? "A public report has aliases; fabric-diag reveal gives the real names."
             : "";
}

// The step's nodes in order, whether or not they sent a snapshot; for a saved table, its hosts.
std::vector<std::string> reported_nodes(const Evidence& evidence);

bool has_timings(const Evidence& evidence);
// The timings are those of an earlier step, whose folder has the table.
bool reuses_probe(const Evidence& evidence);

// "FAULT"
std::string verdict_word(Verdict verdict);
// "Open MPI 4.1.4", or as much of it as is known.
std::string mpi_in_use(const Evidence& evidence);
// "240/240 pairs in 1.9 s", or why there are none.
std::string probe_phrase(const Report& report);
// "11,900 MB/s, 1.20 us"; a zero is left out.
std::string speed_phrase(double bandwidth_MBps, double latency_us);
// "Open MPI 4.1.4, ucx rc_mlx5 on mlx5_0:1; 240/240 pairs in 1.9 s"
std::string circumstances(const Report& report);
// "job 4711, step 0"; "" outside a job.
std::string step_phrase(const StepInfo& step);

// Folded, and cut with a count where even that is long: "cn[1,3,5,... (500 nodes)".
std::string brief_hosts(const std::vector<std::string>& hosts);
// "cn[3,9]" for a few nodes, "14 nodes" for many.
std::string few_hosts_or_count(const std::vector<std::string>& hosts);
// A pair keeps its order, which may be sender and receiver.
std::string finding_hosts(const Finding& finding);
// "--exclude='cn[03,07]'", ready for a shell; "" when there is no node to avoid.
std::string exclude_option(const Diagnosis& diagnosis);

// "1,047,552"
std::string readable_count(std::uint64_t count);
std::string join_filled(std::vector<std::string> parts, std::string_view separator);
// "" when there is no value to put between `before` and `after`.
std::string framed(std::string_view before, std::string_view value, std::string_view after = "");

}  // namespace fabric_diag
