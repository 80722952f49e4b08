# shellcheck shell=bash disable=SC2016
# Each verdict is of the present, and reaches the user once.

a_stale_probe_is_run_again() {
  as_user mkfifo slowed
  as_user sbatch -N3 --fabric-diag=probe,strict --output=job.out --wrap='
    srun true; srun true; touch waiting; cat slowed; srun echo started'
  eventually test -e waiting
  slow_node 2 50mbit
  local stamp=(fabric-diag-1.private/probes/*.latest)
  jq '.data.ended -= 121' "${stamp[0]}" >aged && cat aged >"${stamp[0]}"
  : >slowed
  eventually job_has_ended 1
  cat job.out
  expect_lines job.out '^fabric-diag: OK .* from step 0, [0-9]+ s ago' 1
  expect_text job.out 'slow-node.*cn2'
  expect_no_text job.out '^started'
  run fabric-diag report fabric-diag-1/step-2
  expect_status 0
  expect_report '.probe.step == "0" and .probe.age_seconds < 60' 2
}
slow_scenario a_stale_probe_is_run_again -n 3

a_running_job_is_measured_from_outside() {
  as_user sbatch -N3 --wrap="export UCX_NET_DEVICES=fab0 UCX_TLS=tcp,self
    srun --mpi=pmi2 sh -c 'LD_PRELOAD=libmpich.so.12 exec sleep 600'"
  eventually eval '(($(pgrep -cu labuser -x sleep) == 3))'
  slow_node 3 100mbit
  run fabric-diag run --job 1 --program "$PROGRAMS/hello-mpich"
  expect_status 2
  expect_text err '^fabric-diag: FAULT on 3 nodes \(MPICH'
  expect_text err 'slow-node .*from cn3'
  expect_equal "$(jq -r .environment.UCX_TLS fabric-diag-1/step-*/report.json)" tcp,self
  expect_equal "$(squeue -h -o %T)" RUNNING
  scancel 1
  eventually job_has_ended 1
  run fabric-diag run --job 1
  expect_status 3
  expect_text err 'not running'
}
scenario a_running_job_is_measured_from_outside -n 3

under_mpirun_the_verdict_appears_once() {
  local mpirun="mpirun.openmpi -n 3 --map-by node $PROGRAMS/hello greet"
  run salloc -N3 --fabric-diag=probe bash -c "echo before; $mpirun; echo after"
  expect_lines err '^fabric-diag: OK on 3 nodes' 1
  slow_node 2 50mbit
  run salloc -N3 --fabric-diag=probe,strict bash -c "$mpirun >log 2>&1"
  cat log
  expect_failure
  expect_lines log '^fabric-diag: FAULT on 3 nodes' 1
  expect_text log 'caused by this stop'
  expect_no_text log 'hello from'

  # Hydra would wait for its proxies until the job's time is up.
  UCX_NET_DEVICES=mlx5_9:1 batch -N3 --fabric-diag=env,strict <<<"mpirun.mpich -n 3 -ppn 1 $PROGRAMS/hello-mpich"
  expect_failure
  expect_lines out '^fabric-diag: FAULT on 3 nodes' 1
  expect_text out 'caused by this stop'
  expect_nothing_running
}
slow_scenario under_mpirun_the_verdict_appears_once -n 3

a_script_without_a_step_gets_a_verdict() {
  batch -N2 --fabric-diag=probe <<<'exit 5'
  expect_status 5
  expect_lines out '^fabric-diag: INCOMPLETE' 1
  expect_text out 'fabric-diag run'

  batch -N2 --fabric-diag=probe <<<"export TMPDIR=/usr/absent; mpirun.openmpi -n 2 --map-by node $PROGRAMS/hello; true"
  expect_status 0
  expect_lines out '^fabric-diag: FAULT' 1
  expect_text out 'launcher-failure .*TMPDIR'
  expect_report '.findings[0].id == "launcher-failure"' batch

  # Its line no longer works, but it did.
  batch -N1 --fabric-diag=probe <<<"hostname >hosts; mpirun.openmpi -n 1 --hostfile hosts true; rm hosts"
  expect_lines out '^fabric-diag: INCOMPLETE' 1
  expect_no_text out launcher-failure
  expect_nothing_running
}
scenario a_script_without_a_step_gets_a_verdict -n 2
