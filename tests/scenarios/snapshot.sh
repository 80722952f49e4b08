# shellcheck shell=bash disable=SC2016
# What is recorded of each node.

the_snapshot_describes_the_applications_stack() {
  fake_ib 2
  mkdir -p .openmpi && echo 'btl_tcp_links = 2' >.openmpi/mca-params.conf
  run env UCX_TLS=tcp,self NCCL_DEBUG=WARN LOADEDMODULES=gcc/12.2:openmpi/4.1 \
    srun -N2 --fabric-diag=env "$PROGRAMS/hello"
  expect_report '.environment | .UCX_TLS == "tcp,self" and .NCCL_DEBUG == "WARN"'
  expect_report '.setups[0] | .modules == ["gcc/12.2", "openmpi/4.1"] and .kernel == "'"$(uname -r)"'"
    and any(.settings_files[]; .values.btl_tcp_links == "2")'
  local library
  library=$(ldd "$PROGRAMS/hello" | awk '/libmpi\./ { print $3 }')
  expect_report '.setups[0].mpi | .source == "application" and .library.build_id == "'"$(
    readelf -n "$library" | awk '/Build ID/ { print $3 }')"'" and .launcher.build_id != ""'
  expect_report '.software[0] | (.pmix_version | test("[0-9]\\.[0-9]")) and (.link_line | test("-lmpi"))'
  expect_report '[.nodes[].rdma_ports | keys] == [[], ["mlx5_0:1"]]'
  expect_text "$(step_folder)/report.txt" '200 Gb/s \(4X HDR\)'
  # The adapter makes the second node another kind.
  local xml
  for xml in "$(step_folder)"/topology-{1,2}.xml; do lstopo-no-graphics -i "$xml" | grep -q Machine; done
}
scenario the_snapshot_describes_the_applications_stack -n 2

expect_recorded_limits_to_be_the_tasks() {
  run bash -c 'ulimit -S -l 128 -n 555 && srun --fabric-diag=env bash -c "ulimit -S -l; ulimit -S -n"'
  expect_equal "$(jq '.setups[0].limits | .memlock_bytes.soft / 1024, .open_files.soft' \
    "$(step_folder)/report.json")" "$(<out)"
}

limits_that_slurm_propagates() {
  expect_recorded_limits_to_be_the_tasks
  expect_equal "$(<out)" $'128\n555'
}
scenario limits_that_slurm_propagates -n 1

limits_that_slurm_does_not_propagate() {
  expect_recorded_limits_to_be_the_tasks
  expect_no_text out '^(128|555)$'
}
scenario limits_that_slurm_does_not_propagate -n 1 -c PropagateResourceLimits=NONE

each_local_task_has_its_binding() {
  (($(nproc) >= 2)) || skip "this needs two CPUs"
  run srun -n2 --exclusive --cpu-bind=map_cpu:1,0 --fabric-diag=env sh -c \
    'echo "$SLURM_PROCID $(grep Cpus_allowed_list /proc/self/status | cut -f2)"'
  expect_equal "$(jq -r '.setups[0].task_cpus | to_entries[] | "\(.key) \(.value)"' \
    "$(step_folder)/report.json")" "$(sort out)"
  expect_report '.setups[0].task_cpus | .[0] != .[1]'
}
scenario each_local_task_has_its_binding -n 1 -c TaskPlugin=task/affinity

tools_run_once_and_a_bad_one_stops_nothing() {
  mkdir tools && install -m 666 /dev/null calls
  printf '#!/bin/sh\necho called >>%s\nexec sleep 600\n' "$PWD/calls" >tools/fi_info
  printf '#!/bin/sh\nyes "a long line of output" | head -c 50000000\n' >tools/ibv_devinfo
  chmod +x tools/*
  batch -N3 --fabric-diag=env <<<'PATH=$HOME/tools:$PATH; srun true; srun true'
  expect_status 0
  expect_lines calls called 1
  expect_report '.verdict == "ok" and (.software[0].tools | INDEX(.name) |
    .fi_info.status == "timed-out" and .ibv_devinfo.truncated and .ompi_info.status == "ok"
    and .impi_info.status == "missing")' 1
  (($(stat -c %s "$(step_folder 1)/ibv_devinfo.txt") < 1000000))
  expect_nothing_running
}
slow_scenario tools_run_once_and_a_bad_one_stops_nothing -n 3
