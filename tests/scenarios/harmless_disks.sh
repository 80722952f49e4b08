# shellcheck shell=bash disable=SC2016
# A report folder that is nearly full, or hangs, costs the job neither space nor its verdict.

# mount_everywhere FOLDER TMPFS_OPTIONS: one file system that the login node and all nodes share.
mount_everywhere() {
  local node
  mkdir "$1"
  mount -t tmpfs -o "mode=777,$2" tmpfs "$1"
  for ((node = 1; node <= NODES; node++)); do on_node $node mount -t tmpfs -o "mode=777,$2" tmpfs "$PWD/$1"; done
}

a_nearly_full_folder_is_left_to_the_application() {
  mount_everywhere blocks size=1m
  mount_everywhere inodes nr_inodes=50
  run srun -N3 --fabric-diag=probe,dir=blocks true
  expect_text err '^fabric-diag: OK on 3 nodes .* 6/6 pairs.*; no report: .*blocks has room for only 1 MiB'
  batch -N3 --fabric-diag=env,dir=inodes <<<'srun true; srun true; ls -A inodes'
  expect_lines out . 2
  expect_lines out '^fabric-diag: OK on 3 nodes .*has room for only 49 more files' 2
  expect_text out 'from step 0, [0-9]+ s ago'
  run bash -c 'ulimit -f 20; srun -N3 --fabric-diag=env echo started 2>&1 | cat'
  expect_text out '^fabric-diag: .* on 3 nodes'
  expect_text out 'no report: .*File too large'

  slow_node 2 50mbit
  run salloc -N3 --fabric-diag=probe,strict,dir=blocks bash -c 'srun echo started; srun echo started'
  expect_status 2
  expect_no_text out started
  expect_lines err 'slow-node.*cn2' 1
  expect_lines err 'not started' 2
  expect_equal "$(ls -A blocks)" ""
  expect_nothing_running
}
slow_scenario a_nearly_full_folder_is_left_to_the_application -n 3

a_folder_that_hangs_does_not_take_the_verdict() {
  [[ -c /dev/fuse ]] || skip "there is no FUSE"
  as_user mkdir hung
  hang_folder hung 1 || skip "FUSE cannot be mounted"
  batch -N2 --fabric-diag=probe,dir=hung <<<'srun echo started; srun echo started'
  expect_status 0
  expect_lines out '^started' 4
  expect_lines out '^fabric-diag: OK on 2 nodes .*; no report: .*hung does not answer' 2
  expect_lines out '^fabric-diag' 2
  expect_nothing_running
}
scenario a_folder_that_hangs_does_not_take_the_verdict -n 2

a_bad_spool_costs_a_job_nothing() {
  jobs_run() {
    configure <<<"history: {spool: $PWD/$1}"
    run timeout 10 srun -N2 --fabric-diag=env true
    expect_status 0
    expect_lines err . 1
    batch -N2 --fabric-diag=env <<<"srun true && fabric-diag run --config $LAB/config.yaml"
    expect_status 0
    expect_no_text out "$1"
  }
  jobs_run missing
  mount_everywhere full size=4k
  head -c 4096 /dev/zero >full/filling
  jobs_run full
  expect_equal "$(ls -A full)" filling
  mkdir hung
  { hang_folder hung && hang_folder hung 1; } || skip "FUSE cannot be mounted"
  jobs_run hung
  on_node 1 timeout 3 fabric-diag check --config "$LAB/config.yaml" | grep '^fabric-diag: OK'
}
slow_scenario a_bad_spool_costs_a_job_nothing -n 2
