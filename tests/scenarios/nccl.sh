# shellcheck shell=bash disable=SC2016
# Jobs that use NCCL or RCCL and no MPI, with the stand-ins of tests/programs/gpu.

readonly nccl_packages=venv/lib/python3.11/site-packages

# A virtual environment with the library's wheel, whose python and torchrun only say that they ran.
make_gpu_venv() {
  mkdir -p venv/bin "$nccl_packages/nvidia/nccl/lib"
  echo 'home = /usr/bin' >venv/pyvenv.cfg
  cp /bin/echo venv/bin/python
  printf '#!%s\n' "$PWD/venv/bin/python" >venv/bin/torchrun
  echo "PATH=$PWD/venv/bin:\$PATH" >venv/bin/activate
  chmod +x venv/bin/torchrun
  cp "$PROGRAMS/nccl/libnccl.so.2" "$nccl_packages/nvidia/nccl/lib"
  export LD_LIBRARY_PATH=$PROGRAMS/driver
}

on_gpus() { run srun -N"$NODES" --gpus-per-node=2 --fabric-diag="$1" "${@:2}"; }

expect_no_word_of_mpi() {
  expect_report '[.mpi, (.findings[] | .summary, .evidence[], .advice)] | all(test("MPI") | not)'
  expect_no_text err 'MPI'
}

nccl_is_probed_in_place_of_mpi() {
  make_gpu_venv
  mv venv zebrafish && sed -i s/venv/zebrafish/ zebrafish/bin/torchrun
  OMPI_MCA_btl_tcp_if_include=nosuch0 on_gpus probe,strict zebrafish/bin/torchrun train.py
  expect_status 0
  expect_text out 'train.py'
  expect_text err 'OK on 3 nodes \(NCCL 2.27.5, Socket on fab0; 6/6 pairs'
  expect_report '.probe.allreduce | .status == "works" and .bus_bandwidth_MBps > 0'
  expect_no_word_of_mpi
  expect_report '[.transport.gpus[].pairs_measured] == [6, 6]'
  expect_lines gpu-ledger 'opens' 9
  expect_lines gpu-ledger 'closes with 0 blocks' 9
  expect_no_text "$(step_folder)" 'zebrafish|labuser'
}
scenario nccl_is_probed_in_place_of_mpi -n 3 -g 2

nccl_is_probed_where_there_is_no_mpi() {
  make_gpu_venv
  ln -s "$(type -P srun)" "$(type -P scontrol)" venv/bin
  run env PATH="$PWD/venv/bin" srun -N2 --gpus-per-node=1 --fabric-diag=probe python train.py
  expect_text err 'OK on 2 nodes \(NCCL .* 2/2 pairs'
  expect_no_word_of_mpi
}
scenario nccl_is_probed_where_there_is_no_mpi -n 2 -g 1

nccl_names_a_slow_gpu_and_a_slow_node() {
  make_gpu_venv
  STANDIN_FAULT=cn3:slow-gpu-1 on_gpus probe venv/bin/python train.py
  expect_findings 'slow-gpu node3'
  slow_node 2 100mbit
  on_gpus probe venv/bin/python train.py
  expect_findings 'slow-node node2'
}
slow_scenario nccl_names_a_slow_gpu_and_a_slow_node -n 3 -g 2

nccl_leaves_the_gpus_of_another_step_alone() {
  make_gpu_venv
  batch -N2 -n4 --ntasks-per-node=2 --gpus-per-node=2 <<'SCRIPT'
srun -N2 -n2 --ntasks-per-node=1 --gpus-per-node=1 --exact sh -c 'touch begun; sleep 20' &
until [[ -e begun ]]; do sleep 0.1; done
srun -N2 -n2 --ntasks-per-node=1 --gpus-per-node=1 --exact --fabric-diag=probe venv/bin/torchrun
kill $!
SCRIPT
  expect_text out "another step is using the job's GPUs"
  run srun -N1 --gpus-per-node=2 --fabric-diag=probe venv/bin/torchrun
  expect_text err 'one node has no network to time'
  [[ ! -e gpu-ledger ]] || fail "a GPU was opened"
}
slow_scenario nccl_leaves_the_gpus_of_another_step_alone -n 2 -g 2

a_dead_path_from_a_later_gpu_is_not_ok() {
  make_gpu_venv
  STANDIN_FAULT=cn2:dead-gpu-1 run srun -N4 --gpus-per-node=4 --fabric-diag=probe,budget=22 venv/bin/python
  expect_status 0
  expect_report '.verdict != "ok" and .exclude == []'
  expect_report 'any(.findings[]; (.summary | test("^from GPU 1")) and any(.nodes[]; . == "node2"))'
}
slow_scenario a_dead_path_from_a_later_gpu_is_not_ok -n 4 -g 4

the_application_waits_for_slow_contexts_to_go() {
  make_gpu_venv
  STANDIN_FAULT=cn2:slow-close on_gpus probe sh -c 'grep -c "closes with 0" gpu-ledger; venv/bin/torchrun'
  expect_report '.verdict == "ok" and [.transport.gpus[].pairs_measured] == [2, 2]'
  expect_lines gpu-ledger 'opens' 6
  expect_lines out '^6$' 2
}
slow_scenario the_application_waits_for_slow_contexts_to_go -n 2 -g 2

nccl_names_a_slow_pair_among_many() {
  make_gpu_venv
  on_gpus probe venv/bin/torchrun
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 42'
  slow_pair 2 6 100mbit
  on_gpus probe venv/bin/torchrun
  expect_findings 'slow-pair node2,node6'
}
slow_scenario nccl_names_a_slow_pair_among_many -n 7 -g 2

nccl_settings_are_judged() {
  make_gpu_venv
  NCCL_SOCKET_IFNAME=nosuch on_gpus env,strict venv/bin/torchrun train.py
  expect_failure
  expect_findings 'bad-transport-setting node1,node2'

  fake_ib 1 && fake_ib 2
  echo NCCL_IB_DISABLE=1 >.nccl.conf
  LD_LIBRARY_PATH+=:$PROGRAMS/nccl on_gpus env "$PROGRAMS/trainer"
  expect_text out 'trained with'
  expect_report 'any(.findings[]; .id == "transport-fallback" and (.evidence[0] | test("NCCL_IB_DISABLE=1 in")))'
  expect_no_word_of_mpi
  [[ ! -e gpu-ledger ]] || fail "env touched a GPU"
}
scenario nccl_settings_are_judged -n 2 -g 2

other_python_jobs_keep_their_mpi() {
  make_gpu_venv
  run srun -N2 --fabric-diag=probe venv/bin/python train.py
  expect_text err 'OK on 2 nodes \(Open MPI'
  mkdir "$nccl_packages/mpi4py"
  on_gpus probe venv/bin/python train.py
  expect_text err 'OK on 2 nodes \(Open MPI'
  fake_ib 1 && fake_ib 2
  NCCL_IB_DISABLE=1 on_gpus env venv/bin/python train.py
  expect_text err 'NCCL traffic will take .* instead of mlx5_0:1'
  [[ ! -e gpu-ledger ]] || fail "a GPU was touched"
}
slow_scenario other_python_jobs_keep_their_mpi -n 2 -g 2

nccl_is_found_behind_scripts() {
  make_gpu_venv
  configure <<<'expect: {devices: [fab0], bandwidth_MBps: 90000}'
  printf '%s\n' 'source venv/bin/activate' 'export NCCL_SOCKET_IFNAME=mgmt' 'torchrun train.py' >train.sh
  on_gpus probe bash train.sh
  expect_text err 'NCCL traffic takes mgmt0 \(TCP\) instead of fab0'
  expect_findings 'transport-fallback node1,node2'

  sed -i 's/=mgmt/=$(echo fab)/' train.sh
  NCCL_SOCKET_IFNAME=nosuch on_gpus probe,strict bash train.sh
  expect_status 0
  expect_report '.verdict == "incomplete" and any(.findings[]; .id == "environment-differs")'

  batch -N2 --gpus-per-node=1 --fabric-diag=probe <<<'srun venv/bin/torchrun train.py'
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 2'
  expect_report '.mpi == "NCCL"' batch
  expect_no_text out MPI
}
slow_scenario nccl_is_found_behind_scripts -n 2 -g 2

nccl_takes_the_gpus_of_any_request() {
  make_gpu_venv
  on_gpus probe,ppn=2 venv/bin/python
  expect_report '.verdict == "ok" and (.probe.ranks | length) == 4'
  expect_lines gpu-ledger 'opens 1$' 2
  on_gpus probe,ppn=3 venv/bin/python
  expect_text err 'INCOMPLETE'
  expect_text "$(step_folder)/report.txt" 'GPU of its own'
  run srun -N2 -n4 --gpus-per-task=1 --fabric-diag=probe venv/bin/python
  expect_text err 'OK on 2 nodes \(NCCL'
  batch -N2 --gpus-per-node=1 <<<'fabric-diag run --program venv/bin/torchrun'
  expect_text out 'OK on 2 nodes \(NCCL'

  mkdir -p "$nccl_packages/torch/lib"
  mv "$nccl_packages/nvidia/nccl/lib/libnccl.so.2" "$nccl_packages/torch/lib/librccl.so"
  on_gpus probe venv/bin/python
  expect_text err 'OK on 2 nodes \(RCCL'
  expect_text gpu-ledger 'by HIP'
}
slow_scenario nccl_takes_the_gpus_of_any_request -n 2 -g 2

nccl_start_that_hangs_is_named() {
  make_gpu_venv
  STANDIN_FAULT=cn2:gpu-hangs on_gpus probe,budget=15,strict venv/bin/torchrun
  expect_status 0
  expect_findings 'startup-hang node2'
  expect_no_word_of_mpi
  cut_node 3
  on_gpus probe,budget=20 venv/bin/torchrun
  expect_findings 'unreachable-node node3'
  expect_no_word_of_mpi
  expect_nothing_running
}
slow_scenario nccl_start_that_hangs_is_named -n 4 -g 2

nccl_that_loads_its_kernels_slowly_does_not_hang() {
  make_gpu_venv
  STANDIN_FAULT=all:slow-kernels on_gpus probe,budget=15 venv/bin/torchrun
  expect_report '.verdict == "incomplete" and all(.findings[]; .id != "startup-hang")'
  expect_text err 'for the GPUs to start'
}
slow_scenario nccl_that_loads_its_kernels_slowly_does_not_hang -n 2 -g 2

nccl_trouble_that_may_be_ours_stops_no_job() {
  local fault
  make_gpu_venv
  for fault in cn2:no-gpu all:send-hangs cn2:wrong-sum; do
    STANDIN_FAULT=$fault on_gpus probe,budget=12,strict venv/bin/torchrun
    expect_status 0
    expect_report '.verdict == "incomplete" and .exclude == []'
    expect_no_word_of_mpi
  done
  expect_text err 'ncclAllReduce gives a wrong sum'
  on_gpus probe,tests=pairs venv/bin/torchrun
  expect_text err 'leaves its GPUs out'
  expect_nothing_running
}
slow_scenario nccl_trouble_that_may_be_ours_stops_no_job -n 3 -g 2

nccl_is_probed_inside_a_container() {
  # shellcheck source=tests/cluster/images.sh
  source "$SOURCE_DIR/tests/cluster/images.sh"
  make_image "$LAB/image" PATH=/venv/bin:/usr/bin LD_LIBRARY_PATH=/driver
  use_pyxis first
  (cd "$LAB/image" && make_gpu_venv && echo '#!/venv/bin/python' >venv/bin/torchrun)
  cp -rL "$PROGRAMS/driver" "$LAB/image"
  ldd "$PROGRAMS/driver/libcuda.so.1" | awk '/=> \// {print $3}' | xargs cp -L -t "$LAB/image/driver"
  on_gpus probe --container-image="$LAB/image" "$(pyxis_mounts)" sh -c 'torchrun train.py'
  expect_status 0
  expect_text err "OK on 2 nodes \(in the job's container; NCCL 2.27.5, Socket on fab0; 2/2 pairs"
}
slow_scenario nccl_is_probed_inside_a_container -n 2 -g 2
