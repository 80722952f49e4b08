# shellcheck shell=bash disable=SC2016
# Causes in the nodes themselves, each beside its healthy twin.

# look MODE [SRUN_OPTION]...: at all nodes, with a command that does nothing.
look() { run srun -N"$NODES" --fabric-diag="$1" "${@:2}" true; }

fake_ib_everywhere() {
  local node
  for ((node = 1; node <= NODES; node++)); do fake_ib "$node"; done
}

# set_ib NODE FILE VALUE
set_ib() {
  local file=$LAB/ib/cn$1/mlx5_0/$2
  mkdir -p "${file%/*}" && echo "$3" >"$file"
}

the_stack_cannot_drive_the_fabric() {
  fake_ib_everywhere
  look probe
  expect_findings 'transport-fallback node1,node2'
  expect_report '.verdict == "fault" and .transport.devices == ["fab0"]'
  expect_text err 'pml=\^ucx in /etc/openmpi/'
  expect_text err 'ucx_info'
  look env
  expect_findings 'transport-fallback node1,node2'
  set_ib 1 ports/1/state '1: DOWN' && set_ib 2 ports/1/state '1: DOWN'
  look probe
  expect_findings
}
slow_scenario the_stack_cannot_drive_the_fabric -n 2

# plug_into_slot NODE WIDTH: a PCIe 5 card, in a PCIe 4 slot, with that many of its 16 lanes up.
plug_into_slot() {
  local slot=$LAB/pci/cn$1/0000:00:01.0 end
  mkdir -p "$slot/0000:01:00.0"
  for end in "$slot" "$slot/0000:01:00.0"; do
    echo '16.0 GT/s PCIe' | tee "$end/current_link_speed" >"$end/max_link_speed"
    echo "$2" >"$end/current_link_width"
    echo 16 >"$end/max_link_width"
  done
  echo '32.0 GT/s PCIe' >"$end/max_link_speed"
  ln -sfn "$end" "$LAB/ib/cn$1/mlx5_0/device"
}

a_port_or_link_is_below_par() {
  configure <<<'expect: {devices: [fab0]}'
  fake_ib 1 && fake_ib 2
  look env
  expect_findings 'port-down node3'
  fake_ib 3
  plug_into_slot 1 16 && plug_into_slot 2 16 && plug_into_slot 3 16
  look env
  expect_findings
  set_ib 1 ports/1/state '1: DOWN'
  set_ib 2 ports/1/rate '50 Gb/sec (1X HDR)'
  plug_into_slot 3 4
  look env
  expect_findings 'port-down node1' 'link-degraded node2' 'pcie-degraded node3'
}
scenario a_port_or_link_is_below_par -n 3

error_counters_rise() {
  configure <<<'expect: {devices: [fab0]}'
  fake_ib_everywhere
  set_ib 1 ports/1/counters/symbol_error 4711
  local counter=$LAB/ib/cn2/mlx5_0/ports/1/counters/symbol_error
  (for ((count = 1; ; count++)); do
    echo $count >"$counter.new" && mv "$counter.new" "$counter" && sleep 0.01
  done) &
  look probe
  kill $!
  expect_findings 'link-errors node2'
}
scenario error_counters_rise -n 2 -r 40mbit

a_gid_index_is_not_on_every_node() {
  configure <<<'expect: {devices: [fab0]}'
  fake_ib_everywhere
  local node
  for node in 1 2; do
    set_ib $node ports/1/link_layer Ethernet
    set_ib $node ports/1/rate '25 Gb/sec (1X EDR)'
    set_ib $node "ports/1/gids/$((node + 2))" "0000:0000:0000:0000:0000:ffff:0a4e:000$node"
    set_ib $node "ports/1/gid_attrs/types/$((node + 2))" 'RoCE v2'
  done
  look env
  expect_findings
  UCX_IB_GID_INDEX=3 look env
  expect_findings 'bad-transport-setting node2'
}
scenario a_gid_index_is_not_on_every_node -n 2

a_bridge_has_one_address_on_two_nodes() {
  local node
  for node in 1 2; do
    on_node $node sh -c 'ip link add name docker0 up type bridge
      ip addr add 172.17.0.1/16 dev docker0'
  done
  look env
  expect_findings
  unset OMPI_MCA_btl_tcp_if_include
  look probe,budget=8
  expect_findings 'duplicate-address node1,node2'
  expect_text err 'export OMPI_MCA_btl_tcp_if_exclude=lo,docker0'
  OMPI_MCA_btl_tcp_if_exclude=lo,docker0 look env
  expect_findings
}
slow_scenario a_bridge_has_one_address_on_two_nodes -n 2

one_node_is_set_up_wrongly() {
  look env --ntasks-per-node=2
  expect_findings
  local hosts
  hosts=$(sed 's/^10.77.0.1 /127.0.1.1 /' "$LAB/hosts/cn1")
  echo "$hosts" >"$LAB/hosts/cn1"
  on_node 2 ip link set fab0 mtu 1400
  on_node 3 sh -c 'mount -o remount,size=1M /dev/shm && head -c 1M /dev/zero >/dev/shm/left-over'
  look env --ntasks-per-node=2
  expect_findings 'loopback-hostname node1' 'node-mismatch node2' 'shm-unusable node3'
}
scenario one_node_is_set_up_wrongly -n 3
