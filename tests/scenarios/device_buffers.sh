# shellcheck shell=bash disable=SC2016
# An MPI job's GPUs, with the stand-ins of tests/programs/gpu.

claim_cuda_support() {
  mkdir bin
  printf '%s\n' '#!/bin/sh' '/usr/bin/ompi_info "$@"' "echo '  MCA coll: cuda (MCA v2.1.0)'" >bin/ompi_info
  chmod +x bin/ompi_info
  export PATH=$PWD/bin:$PATH LD_LIBRARY_PATH=$PROGRAMS/driver
}

hello_on_gpus() { run srun -N"$NODES" --gpus-per-node=2 --fabric-diag="$1" "$PROGRAMS/hello"; }

a_slow_gpu_is_named() {
  claim_cuda_support
  LD_PRELOAD=$PROGRAMS/gpu-aware.so STANDIN_FAULT=cn2:slow-gpu-1 hello_on_gpus probe
  expect_findings 'slow-gpu node2'
  expect_text err 'GPU 1 of cn2 streams at'
  expect_report '[.transport.gpus[].pairs_measured] == [6, 6]'
  expect_lines gpu-ledger 'closes with 0 blocks' 6
}
scenario a_slow_gpu_is_named -n 3 -g 2

gpus_are_touched_only_when_it_makes_sense() {
  LD_LIBRARY_PATH=$PROGRAMS/driver hello_on_gpus probe
  expect_report '.verdict == "ok" and .transport.gpus == []'
  claim_cuda_support
  hello_on_gpus probe,tests=pairs
  run srun -N2 --fabric-diag=probe "$PROGRAMS/hello"
  [[ ! -e gpu-ledger ]] || fail "a GPU was touched"

  # This MPI crashes on device buffers, whatever its tool says.
  ulimit -c 0
  hello_on_gpus probe,strict
  expect_status 0
  expect_report '.verdict == "ok" and any(.findings[]; .id == "adapters-untested")'

  export LD_PRELOAD=$PROGRAMS/gpu-aware.so
  batch -N2 --gpus-per-node=2 --fabric-diag=probe <<<'mpirun -n 2 --map-by node "$PROGRAMS/hello"'
  expect_report '.verdict == "ok" and [.transport.gpus[].pairs_measured] == [2, 2]'
}
slow_scenario gpus_are_touched_only_when_it_makes_sense -n 2 -g 2
