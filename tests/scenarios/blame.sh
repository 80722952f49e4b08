# shellcheck shell=bash
# Who is compared with whom, and what it takes to clear a suspect.

# pci_bus NODE GPUS: an Ethernet adapter and GPUs, in a PCI domain of the node's own.
pci_bus() {
  local bus=$LAB/pci/cn$1 slot function
  for ((slot = 0; slot <= $2; slot++)); do
    function=$bus/000$1:00:0$slot.0
    mkdir -p "$function"
    if ((slot == 0)); then echo 0x020000; else echo 0x030200; fi >"$function/class"
    echo 0x10de >"$function/vendor"
    echo 0x20b0 >"$function/device"
  done
  on_node "$1" mount --bind "$bus" /sys/bus/pci/devices
}

virtual_machines_are_compared_and_a_lost_gpu_is_named() {
  pci_bus 1 4 && pci_bus 2 4 && pci_bus 3 3 && pci_bus 4 0
  slow_node 3 80mbit
  run srun -N4 --fabric-diag=probe true
  expect_findings 'slow-node node3' 'node-mismatch node3'
  expect_text err '3 GPUs on cn3; 4 on cn\[1-2\]'
}
scenario virtual_machines_are_compared_and_a_lost_gpu_is_named -n 4

a_slow_pair_is_cleared_only_by_measuring_it() {
  mkdir "$LAB/shared"
  configure <<<"prolog: {suspects_file: $LAB/shared/suspects}"
  as_admin() { fabric-diag "$@" --config "$LAB/config.yaml" >out || :; cat out; }
  slow_pair 2 6 100mbit
  run srun -N6 --fabric-diag=probe true
  as_admin suspects add --from-report fabric-diag-1
  expect_text "$LAB/shared/suspects" '^cn\[2,6\] .*with=cn\[2,6\]'
  as_admin verify cn6
  expect_text out '^cn6: confirmed: slow-pair: .*from cn2 to cn6'
  heal 2
  as_admin verify cn2
  expect_text out '^cn2: cleared: .*6'
}
slow_scenario a_slow_pair_is_cleared_only_by_measuring_it -n 6

a_node_whose_link_another_job_fills_is_not_blamed() {
  on_node 2 timeout 60 python3 -c 'import socket
flood = socket.socket(type=socket.SOCK_DGRAM)
while True: flood.sendto(bytes(60000), ("10.78.0.1", 9))' &
  run srun -N4 --fabric-diag=probe true
  expect_findings ''
  expect_text "$(step_folder)/report.txt" 'other traffic on node2'
}
slow_scenario a_node_whose_link_another_job_fills_is_not_blamed -n 4
