# shellcheck shell=bash disable=SC2016
# tests=collectives and tests=load.
# shellcheck source=tests/cluster/watched.sh
source "$SOURCE_DIR/tests/cluster/watched.sh"

# probe_with TESTS [VARIABLE=VALUE]...
probe_with() { run env "${@:2}" srun -N"$NODES" ${SHAPE:+"$SHAPE"} --fabric-diag="probe,tests=$1" true; }
sabotage_collectives() { probe_with collectives LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE="$1" "${@:2}"; }

all_tests_give_figures_and_a_slow_member_is_named() {
  probe_with all LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=slow-allreduce SABOTAGE_NODE=cn3
  expect_findings 'slow-collective node3'
  expect_report '.exclude == ["node3"]'
  expect_report '.timings.collectives | .ranks == 4 and ([.calls[] | select(.time_us > 0 and .predicted_us > 0)] | length) == 4'
  # Two links of 50 MB/s cross the middle. A busy machine can only lower the figure.
  expect_report '.timings.load | .bisection_MBps > 0 and .bisection_MBps < 110 and .incast_p99_us > 0'
  expect_text err '^  under load: bisection'
}
scenario all_tests_give_figures_and_a_slow_member_is_named -n 4

a_collective_that_hangs_or_errs_loses_no_pair() {
  sabotage_collectives hang-in-allreduce OMPI_MCA_coll_ucc_enable=1
  expect_findings 'slow-collective '
  expect_text err 'MPI_Allreduce of 8 bytes on 3 ranks hangs'
  expect_text err 'unset OMPI_MCA_coll_ucc_enable; the probe saw it take'
  expect_report '.verdict == "fault" and .coverage.pairs_measured == 6 and .timings.collectives.calls[0].time_us > 0'
  expect_status 0
  expect_nothing_running
  sabotage_collectives wrong-allreduce SABOTAGE_NODE=cn2
  expect_findings 'data-corruption '
  sabotage_collectives die-in-allreduce SABOTAGE_NODE=cn2
  expect_report '.coverage.pairs_measured == 6 and any(.findings[]; .id == "rank-lost" and .nodes == ["node2"])'
  expect_no_text err hangs
}
slow_scenario a_collective_that_hangs_or_errs_loses_no_pair -n 3

a_forced_algorithm_is_named_and_sweep_tries_others() {
  local linear=(OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_allreduce_algorithm=1)
  probe_with collectives "${linear[@]}"
  expect_findings 'slow-collective '
  expect_text err 'unset OMPI_MCA_coll_tuned_allreduce_algorithm;'
  run env "${linear[@]}" salloc -N"$NODES" fabric-diag sweep --tests collectives --json
  expect_status 0
  jq -e '.trials[0] | .settings == {OMPI_MCA_coll_tuned_allreduce_algorithm: ""} and
    .collectives[2].time_us.shift == "better"' out >/dev/null || fail "$(jq -c '.trials[0]' out)"
}
slow_scenario a_forced_algorithm_is_named_and_sweep_tries_others -n 8

collectives_have_the_steps_own_shape() {
  SHAPE=-n9 sabotage_collectives slow-allreduce SABOTAGE_NODE=cn2
  expect_findings 'slow-collective node2'
  expect_report '.timings.collectives.ranks == 9'
  run salloc -N4 fabric-diag run --ppn 2 --tests collectives --json
  expect_status 0
  expect_report '.timings.collectives.ranks == 8'
  local launcher
  for launcher in "mpirun.openmpi -n 10 $PROGRAMS/hello" "mpirun.mpich -n 10 $PROGRAMS/hello-mpich"; do
    batch -N4 --ntasks-per-node=3 --fabric-diag=probe,tests=collectives <<<"timeout 40 $launcher"
    expect_report '.timings.collectives.ranks == 10'
  done
  # Slurm gives the last of these nodes one slot.
  batch -N4 -n12 --fabric-diag=probe,tests=collectives <<<"timeout 40 mpirun.openmpi -n 10 $PROGRAMS/hello"
  expect_report '.timings.collectives.ranks == 4'
}
slow_scenario collectives_have_the_steps_own_shape -n 4

a_throttled_node_is_a_straggler() {
  [[ -w /sys/fs/cgroup/cpu ]] || skip "it needs the cpu controller of version 1 cgroups"
  local slurmd
  slurmd=$(<"$LAB/spool/cn2.pid")
  throttle 2 "$slurmd" 30
  probe_with collectives
  kill "$slurmd" && unthrottle
  expect_findings 'straggler node2'
  expect_text err 'cn2 computes at [0-9]+% of the speed'
}
slow_scenario a_throttled_node_is_a_straggler -n 4

a_thin_uplink_is_a_figure_and_no_fault() {
  probe_with load
  expect_findings
  expect_report '.verdict == "ok" and .timings.load.share_of_idle < 0.4 and .timings.load.bisection_MBps < 60'
  expect_report '.timings.load | .quiet_p99_us > 0 and .all_to_all_p99_us > 2 * .quiet_p99_us'
}
slow_scenario a_thin_uplink_is_a_figure_and_no_fault -n 8 -l 4 -u 400mbit
