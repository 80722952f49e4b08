# shellcheck shell=bash
# The probe starts as the job does, and makes the calls that the application imports.

a_line_that_mpirun_cannot_meet_is_the_fault() {
  batch -N2 --fabric-diag=probe <<<"mpirun.openmpi -n 2 --map-by node:PE=999 $PROGRAMS/hello greet"
  expect_no_text out '^hello from'
  expect_text out 'launcher-failure +mpirun.openmpi fails to launch, but starts without --map-by'
  expect_report '.verdict == "fault" and .exclude == [] and .coverage.pairs_measured == 2'
}
scenario a_line_that_mpirun_cannot_meet_is_the_fault -n 2

run_tries_mpirun_unless_the_script_uses_only_srun() {
  local probe='export TMPDIR=/nonexistent/tmp; fabric-diag run; exit'
  batch -N2 <<<"$probe; mpirun $PROGRAMS/hello"
  expect_status 2
  expect_text out 'mpirun cannot make its folder under TMPDIR'
  batch -N2 <<<"$probe; srun $PROGRAMS/hello"
  expect_status 0
}
slow_scenario run_tries_mpirun_unless_the_script_uses_only_srun -n 2

a_window_that_cannot_be_made_is_named_with_its_cure() {
  export OMPI_MCA_osc=sm,rdma
  run srun -N2 --fabric-diag=probe,strict "$PROGRAMS/window"
  expect_text err 'call-failure +MPI_Win_create fails'
  expect_text err '(export|unset) OMPI_MCA_osc'
  expect_report '.verdict == "warning" and .exclude == [] and .coverage.pairs_measured == 2'
  expect_no_text out 'all calls returned'
}
scenario a_window_that_cannot_be_made_is_named_with_its_cure -n 2

every_known_call_works_on_a_healthy_cluster() {
  local all_work='.verdict == "ok" and (.probe.calls | length >= 21 and all(.status == "works"))'
  OMPI_MCA_osc=sm,pt2pt,rdma run srun -N2 --fabric-diag=probe "$PROGRAMS/every-call"
  expect_report "$all_work"
  UCX_NET_DEVICES=fab0 run salloc -N2 fabric-diag run --program "$PROGRAMS/every-call-mpich"
  expect_report "$all_work"
  expect_equal "$(find . -name 'mpi-io-*')" ""
}
slow_scenario every_known_call_works_on_a_healthy_cluster -n 2
