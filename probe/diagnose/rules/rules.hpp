// The rules. Each is listed in diagnose.cpp.
#pragma once

#include "diagnose/case.hpp"

namespace fabric_diag {

Findings judge_startup(const Case& job);
Findings judge_reach(const Case& job);
Findings judge_lost_ranks(const Case& job);
Findings judge_launcher(const Case& job);
Findings judge_launcher_failure(const Case& job);
Findings judge_calls(const Case& job);
Findings judge_pmix_security(const Case& job);

Findings judge_transport_settings(const Case& job);
Findings judge_gid_index(const Case& job);
Findings judge_fallback(const Case& job);
// By its settings alone, since the probe is then MPI's.
Findings judge_nccl_beside_mpi(const Case& job);
Findings judge_fabric_rate(const Case& job);

Findings judge_duplicate_addresses(const Case& job);
Findings judge_hostnames(const Case& job);

Findings judge_ports(const Case& job);
Findings judge_link_rates(const Case& job);
Findings judge_pcie(const Case& job);
Findings judge_link_errors(const Case& job);
// Adds counters to the findings of stalls, and a finding for a link whose carrier comes and goes.
void add_link_recoveries(const Case& job, Findings& findings);

// Who set it, for the rules about limits.
std::string limit_origin_text(const Limit& limit);
Findings judge_memlock(const Case& job);
Findings judge_open_files(const Case& job);
Findings judge_shared_memory(const Case& job);

Findings judge_binding(const Case& job);
Findings judge_adapter_distance(const Case& job);

Findings judge_node_differences(const Case& job);
Findings judge_parameter_checks(const Case& job);
Findings judge_mpi_build(const Case& job);

Findings judge_workers(const Case& job);
Findings judge_collectives(const Case& job);
Findings judge_load(const Case& job);
Findings note_unfinished_tests(const Case& job);
// As `tests=` names them.
Lines unfinished_tests(const Evidence& evidence);

Findings judge_stopped_ranks(const Case& job);
Findings judge_stuck_connections(const Case& job);
Findings judge_progress(const Case& job);
Findings note_partial_inspection(const Case& job);

Findings judge_episodes(const Case& job);
Findings judge_ending(const Case& job);
Findings note_partial_watch(const Case& job);
// Says of what a standstill's inspection has found when that began, and who has gone since.
void date_standstill(const Case& job, Findings& findings);

Findings note_probe_not_run(const Case& job);
Findings note_unseen_container(const Case& job);
Findings note_missing_snapshots(const Case& job);
Findings note_unavailable_tools(const Case& job);
Findings note_environment_difference(const Case& job);

// The nodes whose snapshot should be there and is not.
std::vector<std::string> nodes_without_snapshot(const Evidence& evidence);

}  // namespace fabric_diag
