# shellcheck shell=bash
# What one rank a node, on one adapter, cannot see.

a_bad_second_adapter_is_named() {
  add_rail
  export OMPI_MCA_btl_tcp_if_include=fab0,fab1
  run srun -N4 --fabric-diag=probe true
  expect_report '.verdict == "ok" and [.transport.rails[] | [.device, .pairs_measured]] ==
    [["fab0", 12], ["fab1", 12]]'
  slow_node 3 100mbit fab1
  run srun -N4 --fabric-diag=probe true
  expect_findings 'slow-node node3'
  expect_report '.findings[0].device == "fab1"'
  expect_text err 'on fab1, traffic from cn3'
  run srun -N4 --fabric-diag=probe,budget=3 true
  expect_report 'any(.findings[]; .id == "adapters-untested" and (.summary | test("fab0, fab1")))'
}
slow_scenario a_bad_second_adapter_is_named -n 4

the_steps_own_task_count_is_tested_once() {
  batch -N2 --exclusive --fabric-diag=probe <<<'srun -n2 true; srun -n8 true; srun -n8 true'
  expect_report '.verdict == "ok" and .probe.shape == null' 0
  expect_report '.verdict == "ok" and .probe.shape.tasks == 8 and .probe.shape.peers_met == 7' 2
  expect_text "$(step_folder 4)/report.txt" "the step's own 8 started"
}
scenario the_steps_own_task_count_is_tested_once -n 2

too_few_open_files_for_the_steps_ranks() {
  run bash -c "ulimit -S -n 30; srun -N2 -n32 --overcommit --fabric-diag=probe true"
  expect_report '.coverage.pairs_measured == 2 and .probe.shape.outcome != "measured"'
  expect_findings 'nofile-low node1,node2'
  expect_report '.verdict == "fault"'
  expect_text err 'with 32 ranks'
  expect_text err 'copied the limit from the submitting shell'
  expect_nothing_running
}
slow_scenario too_few_open_files_for_the_steps_ranks -n 2

too_little_shared_memory_for_the_steps_ranks() {
  on_node 2 mount -o remount,size=5m /dev/shm
  # Left to itself, UCX 1.18 does without so small a /dev/shm.
  run env UCX_NET_DEVICES=fab0 UCX_TLS=posix,tcp,self UCX_POSIX_SHM_MIN_SIZE=0 \
    srun -N2 -n8 --mpi=pmi2 --fabric-diag=probe,strict "$PROGRAMS/hello-mpich"
  expect_report '.coverage.pairs_measured == 2 and .probe.shape.outcome == "startup-failure"'
  expect_findings 'shm-unusable node2'
  expect_text err 'with 8 ranks'
  expect_nothing_running
}
scenario too_little_shared_memory_for_the_steps_ranks -n 2
