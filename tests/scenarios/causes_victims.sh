# shellcheck shell=bash disable=SC2016
# Failures in which the nodes that show trouble are not the cause.

probe_hello() { run srun -N3 --fabric-diag="probe${KEYS:-}" "$@"; }
# With MPICH over UCX. `strict` spares the wait for an application that would hang.
probe_mpich() { KEYS=,strict probe_hello --mpi=pmi2 "$@" "$PROGRAMS/hello-mpich"; }
expect_exclusion() { expect_equal "$(sed -n 's/.*to avoid these nodes: //p' err)" "$1"; }

one_node_has_no_system_v_segments_left() {
  on_node 2 sh -ec 'sysctl -qw kernel.shmmni=2; ipcmk -M 4096; ipcmk -M 4096'
  UCX_NET_DEVICES=fab0 probe_mpich
  expect_findings 'startup-failure node2'
  expect_text err 'on cn2: System V shared memory segments have run out'
  expect_text err 'cn2 says: UCX ERROR shmget'
  expect_exclusion --exclude=cn2
}
scenario one_node_has_no_system_v_segments_left -n 3

dev_shm_is_empty_and_too_small() {
  local node
  for node in 1 2 3; do on_node $node mount -o remount,size=64M /dev/shm; done
  UCX_NET_DEVICES=fab0 UCX_POSIX_RX_BUFS_GROW=2048 probe_mpich --ntasks-per-node=4
  expect_findings 'shm-unusable node1,node2,node3'
  expect_text err '/dev/shm is too small for this many ranks'
  expect_no_text err 'old files|--exclude'
}
scenario dev_shm_is_empty_and_too_small -n 3

an_interface_leads_nowhere() {
  local node
  for node in 1 2 3; do
    on_node $node sh -ec "ip link add name ext0 up type veth peer name nowhere
      ip link set nowhere up
      ip addr add 10.102.1.$node/24 dev ext0"
  done
  unset OMPI_MCA_btl_tcp_if_include
  KEYS=,budget=6 probe_hello true
  expect_findings 'unreachable-node node1,node2,node3'
  expect_text err 'ext0 reaches no other node'
  expect_text err 'export OMPI_MCA_btl_tcp_if_include=fab0$'
  expect_exclusion ''
}
slow_scenario an_interface_leads_nowhere -n 3

# Only where hwloc has its GL plugin.
a_server_that_is_no_display_holds_hwloc_up() {
  compgen -G '/usr/lib/*/hwloc/hwloc_gl.so' >/dev/null || skip 'hwloc has no GL plugin here'
  on_node 2 python3 -c 'import socket, sys, time
server = socket.create_server(("127.0.0.1", 6006))
open(sys.argv[1], "w")
time.sleep(60)' "$PWD/listening" &
  eventually test -e listening
  # Slurm's own PMIx plugin is the first to load hwloc, so the rank never starts.
  run salloc --quiet -N3 fabric-diag run --budget 10
  expect_text err 'startup-hang .* on cn2: hwloc.s GL plugin'
  expect_text err 'waits on 127.0.0.1:6006'
  expect_text err 'HWLOC_COMPONENTS=-gl'
  expect_exclusion --exclude=cn2
}
slow_scenario a_server_that_is_no_display_holds_hwloc_up -n 3

inspect_blames_the_node_that_is_cut_off() {
  local job
  job=$(as_user sbatch --parsable -N3 --wrap "srun $PROGRAMS/patient exchange")
  eventually test -e ready.0 -a -e ready.1 -a -e ready.2
  cut_node 2
  eventually some_node_resends
  run fabric-diag inspect --window 0.5 "$job"
  expect_text err 'connection-stuck  cn2 cannot be reached on fab0'
  expect_exclusion --exclude=cn2
}
some_node_resends() {
  local node
  [[ $(for node in 1 2 3; do on_node $node ss -Htin; done) == *backoff:* ]]
}
scenario inspect_blames_the_node_that_is_cut_off -n 3
