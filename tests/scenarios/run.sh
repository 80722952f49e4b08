# shellcheck shell=bash disable=SC2016
# `fabric-diag run` and the example script, on a site with no plugin.

remove_plugin() { : >"$LAB/plugstack.conf"; }

run_needs_no_plugin() {
  remove_plugin
  run fabric-diag run
  expect_status 3
  expect_text err 'needs an allocation'
  slow_node 3 100mbit
  run salloc -N4 fabric-diag run --json
  expect_status 2
  expect_text err 'slow-node .*cn3'
  expect_findings 'slow-node node3'
  cmp out "$(step_folder)/report.json"
  expect_nothing_running
}
scenario run_needs_no_plugin -n 4

dry_run_prints_commands_that_work() {
  remove_plugin
  batch -N2 <<'SCRIPT'
fabric-diag run --dry-run >commands
grep srun commands >launch
(sleep 3; echo finish; sleep 1) | bash launch | grep -c ' said .*greeting\| said starting'
SCRIPT
  expect_text commands '^/usr/bin/mpic.* -o '
  expect_text out '^[1-9]'
  expect_equal "$(echo fabric-diag-*)" 'fabric-diag-*'
}
slow_scenario dry_run_prints_commands_that_work -n 2

the_example_script_loads_a_module() {
  remove_plugin
  mkdir -p modules/mpich mpich
  printf '#%%Module\nprepend-path PATH %s\nsetenv UCX_NET_DEVICES fab0\n' "$PWD/mpich" >modules/mpich/4.0
  local tool example=$PREFIX/share/fabric-diag/examples/mpi-fabric-diagnostics.sbatch
  for tool in mpicc mpicxx mpirun mpiexec; do ln -s "/usr/bin/$tool.mpich" "mpich/$tool"; done
  export MODULEPATH=$PWD/modules MPI_MODULE=mpich/4.0

  batch <"$example"
  expect_status 0
  expect_text out 'srun .*--mpi=pmi2'
  expect_text out 'dry run'
  RUN_MPI_FABRIC_PROBE=1 MPI_TASKS=4 batch <"$example"
  expect_status 0
  expect_report '(.mpi | startswith("MPICH")) and .setups[0].modules == ["mpich/4.0"]
    and (.probe.ranks | length) == 4'
  MPI_MODULE=nothing batch <"$example"
  expect_status 3
}
slow_scenario the_example_script_loads_a_module -n 2
