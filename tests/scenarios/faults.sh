# shellcheck shell=bash disable=SC2016
# What the probe finds from timings, and what it survives.

probe_all() { run env "$@" srun -N"$NODES" --fabric-diag="probe${KEYS:-}" true; }
sabotage() { probe_all LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE="$1" SABOTAGE_NODE="$2"; }

a_healthy_fabric_is_ok_at_its_real_speed() {
  probe_all
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 42 and .coverage.pairs_total == 42'
  expect_report '.timings.same_node[0].bandwidth_MBps > 0'
  # The shaper allows 50 MB/s. A busy machine can only lower the figure.
  expect_report '.timings.median_bandwidth_MBps < 55'
  configure <<<'expect: {bandwidth_MBps: 500}'
  probe_all
  expect_findings "slow-fabric $(seq -s, -f 'node%g' 7)"
}
scenario a_healthy_fabric_is_ok_at_its_real_speed -n 7

several_faults_are_all_named() {
  slow_node 3 120mbit
  slow_pair 6 2 100mbit
  slow_pair 4 7 100mbit && slow_pair 7 4 100mbit
  probe_all
  expect_findings 'slow-node node3' 'slow-pair node6,node2' 'slow-pair node4,node7'
  expect_text err "exclude=.*cn\[3-4,6\]"
}
scenario several_faults_are_all_named -n 8

a_slow_switch_is_blamed_instead_of_its_nodes() {
  probe_all
  expect_report '.verdict == "ok"'
  slow_switch 2 150mbit
  probe_all
  expect_findings 'slow-switch node4,node5,node6'
  expect_report '.findings[0].switch != null'
  expect_text err 'switch leaf2'
}
# Three nodes share each uplink of one node's speed, which is no fault.
slow_scenario a_slow_switch_is_blamed_instead_of_its_nodes -n 9 -l 3 -u 400mbit

a_late_node_is_named() {
  sabotage late cn2
  expect_findings 'slow-node node2'
  expect_text err 'take [0-9,.]+ us'
}
scenario a_late_node_is_named -n 4

one_or_two_nodes_have_nothing_to_compare_with() {
  probe_all
  expect_report '.verdict == "ok" and any(.findings[]; .id == "nothing-to-compare")'
  slow_node 1 100mbit
  probe_all
  expect_report '.exclude == [] and any(.findings[]; .id == "slow-pair")'
  run srun -N1 --fabric-diag=probe true
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 2'
  expect_lines "$(step_folder)/mpi-fabric-probe.tsv" $'^[01]\tnode1\t[01]\tnode1\t' 2
}
slow_scenario one_or_two_nodes_have_nothing_to_compare_with -n 2

a_cut_pair_is_named_and_the_rest_measured() {
  cut_pair 2 4
  probe_all
  expect_status 0
  expect_findings 'unreachable-pair node2,node4'
  expect_report '.coverage.pairs_measured == 18'
  expect_nothing_running
}
slow_scenario a_cut_pair_is_named_and_the_rest_measured -n 5

a_cut_node_is_named_and_nobody_who_waited() {
  cut_node 1
  probe_all
  expect_findings 'unreachable-node node1'
  expect_report '.coverage.pairs_measured == 12'
  expect_nothing_running
}
scenario a_cut_node_is_named_and_nobody_who_waited -n 5

large_messages_that_stall_point_at_the_mtu() {
  drop_packets 3 'ip saddr 10.78.0.1 meta length > 1000'
  probe_all
  expect_findings 'unreachable-pair node1,node3'
  expect_text err MTU
}
slow_scenario large_messages_that_stall_point_at_the_mtu -n 4

changed_data_is_caught() {
  sabotage corrupt cn3
  expect_findings 'data-corruption node3'
}
scenario changed_data_is_caught -n 4

a_rank_that_dies_or_freezes_loses_only_its_own_pairs() {
  local action
  for action in die freeze; do
    rm -f struck
    sabotage $action cn3
    expect_status 0
    expect_findings 'rank-lost node3'
    expect_report '.coverage.pairs_measured >= 22'
    expect_nothing_running
  done
}
scenario a_rank_that_dies_or_freezes_loses_only_its_own_pairs -n 6

a_hang_in_start_up_names_the_node_and_phase() {
  KEYS=,budget=8 sabotage hang-in-init cn2
  expect_status 0
  expect_findings 'startup-hang node2'
  expect_text err MPI_Init
  expect_text err 'inside saboteur.so'
  expect_report '.probe.seconds < 8'
  expect_nothing_running
}
scenario a_hang_in_start_up_names_the_node_and_phase -n 3

a_node_that_never_launches_is_named_but_not_blamed() {
  # The probe's tasks have their TaskProlog before anything else; the application's pass it.
  printf '#!/bin/sh\n[ "$SLURMD_NODENAME.$SLURM_STEP_ID" != cn2.1 ] || exec sleep 600\n' >"$LAB/prolog"
  chmod 755 "$LAB/prolog"
  KEYS=,budget=7 probe_all
  expect_status 0
  expect_findings
  expect_text err 'INCOMPLETE'
  expect_text err 'had not been started on cn2'
  expect_nothing_running
}
slow_scenario a_node_that_never_launches_is_named_but_not_blamed -n 3 -c TaskProlog=@LAB@/prolog

an_abort_in_start_up_quotes_the_library() {
  sabotage abort-in-init cn3
  expect_status 0
  expect_findings 'startup-failure node3'
  expect_text err 'the adapter is on fire'
  expect_nothing_running
}
scenario an_abort_in_start_up_quotes_the_library -n 3

a_small_budget_covers_every_node_first() {
  # At this speed a round takes over half a second.
  KEYS=,budget=6 probe_all
  expect_report '.coverage | .pairs_measured < .pairs_total and .nodes_measured == 12'
  expect_report '.verdict == "ok" and any(.findings[]; .id == "partial-coverage")'
}
slow_scenario a_small_budget_covers_every_node_first -n 12 -r 4mbit

progress_shows_on_a_terminal() {
  cut_pair 1 2
  run script -qec 'srun -N3 --fabric-diag=probe true' /dev/null
  expect_text out $'\r\033\\[Kfabric-diag: [a-z].* \\([0-9]+ s\\)'
  probe_all
  expect_no_text err $'\033'
}
slow_scenario progress_shows_on_a_terminal -n 3
