# shellcheck shell=bash disable=SC2016,SC2154
# The rules against a real verbs device. These run in the guest that `run` boots.

# shellcheck source=tests/cluster/watched.sh
source /stage/tests/cluster/watched.sh

# UCX 1.13 takes the IPv4 datagrams of Soft-RoCE for strangers', and drops them.
use_rdma() {
  export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any \
    UCX_TLS=rc,self UCX_NET_DEVICES=rxe0:1 UCX_UD_VERBS_ETH_DGID_CHECK=n
}

# job MODE: a rank that waits spins, which takes long to emulate, hence the short budget.
job() { run env "${@:2}" srun -N"${WIDTH:-2}" --fabric-diag="$1",budget="${BUDGET:-12}" "$PROGRAMS/hello"; }

# A port shows its counters only in its own network namespace, where the nodes are not.
show_counters() {
  local node folder=devices/virtual/infiniband
  for node in 1 2 3; do on_node $node mount --bind /run/first-sysfs/$folder /sys/$folder; done
}

# start_spinning MODE [HABIT]
start_spinning() {
  # Debian's kernel has 3, at which spinning cannot be told from computing.
  sysctl -q kernel.perf_event_paranoid=2
  trap 'scancel --user=labuser' EXIT
  OMPI_MCA_mpi_yield_when_idle=0 start_watched srun -N2 --fabric-diag="$1" "$PROGRAMS/worker" "${2:-steady}"
  eventually ranks_are_ready 2
}

# expect_finding ID REGEX: a warning or a fault whose text matches.
expect_finding() {
  expect_report 'any(.findings[]; .id == "'"$1"'" and .severity != "note" and
    (tostring | test("'"$2"'")))'
}

the_snapshot_agrees_with_the_verbs_library() {
  use_rdma
  job env
  expect_status 0
  expect_findings ''
  expect_report '.setups[0].rdma_devices | length == 1 and .[0].name == "rxe0" and (.[0].ports[0] |
    .state == "active" and .physical_state == "LinkUp" and .link_layer == "ethernet" and
    .rate_Gbps > 0 and .interfaces == ["roce0"] and any(.gids[]; .type == "RoCE v2"))'
  expect_report '[.software[0].tools[] | select(.name | IN("ibv_devinfo", "ucx_info")).status] ==
    ["ok", "ok"]'
  expect_equal "$(jq '.setups[0].rdma_devices[0].ports[0].gids | length' \
    "$(step_folder)/report.json")" "$(ibv_devinfo -v | grep -c 'GID\[')"
  local guid
  guid=$(ibv_devinfo | awk '$1 == "node_guid:" { print $2 }')
  expect_text "$(dirname "$(step_folder)").private/step-0/nodes.json" "\"node_guid\":\"$guid\""
  expect_no_text "$(step_folder)" "$guid|10\.79\.0\.1|0a4f:0001"
}

tcp_beside_the_device_is_a_fallback() {
  job probe
  expect_findings ''
  configure <<<'expect: {devices: [rxe0]}'
  job probe
  expect_finding transport-fallback rxe0
  expect_report '.transport.devices == ["fab0"]'
  use_rdma
  UCX_TLS=tcp,self UCX_NET_DEVICES=fab0 job env
  expect_finding transport-fallback 'UCX_TLS=tcp,self'
}

# First, since the counters then stay in sight.
a_hang_that_no_counter_shows_is_not_passed_over() {
  use_rdma
  start_spinning watch,interval=1,stall=2
  echo deadlock >fault.1
  sleep 12
  expect_text err watch-partial
  end_watched cancel
  expect_report '[.findings[].id | select(IN("watch-partial", "job-stuck"))] == ["watch-partial"]'
}

rdma_over_the_device_is_no_fallback() {
  use_rdma
  configure <<<'expect: {devices: [rxe0]}'
  job probe
  expect_findings ''
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 2 and .timings.median_bandwidth_MBps > 0'
  expect_report 'any(.transport.library[]; .value == "rc_verbs/rxe0:1")'
  expect_report '.transport.devices == ["rxe0:1"] and (.transport.routes[0].basis | test("no counter"))'
  show_counters
  job probe
  expect_report '.verdict == "ok" and .transport.devices == ["rxe0:1"]'
  expect_report '.transport.routes[0] | .wire == "RoCE" and (.basis | test("^device counters"))'
  UCX_TLS=tcp,self UCX_NET_DEVICES=fab0 job probe
  expect_finding transport-fallback 'UCX_TLS=tcp,self'
  expect_report '.transport.devices == ["fab0"] and .coverage.pairs_measured == 2'
}

a_low_memlock_limit_is_named_as_the_cause() {
  use_rdma
  ulimit -S -l 64
  job probe,strict
  expect_text err 'not started'
  expect_report '.verdict == "fault" and .findings[0].id == "memlock-low"'
  expect_report '.coverage.pairs_measured == 0'
  expect_finding memlock-low '64 KiB'
}

collectives_pass_over_verbs() {
  use_rdma
  job probe,tests=collectives
  expect_findings ''
  expect_report '[.timings.collectives.calls[].status] == ["timed", "timed", "timed", "timed"]'
}

# Soft-RoCE hands a packet for its own device straight back, so no shaper can slow it.
a_late_node_is_named_over_verbs() {
  use_rdma
  WIDTH=3 job probe LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=late SABOTAGE_NODE=cn2 SABOTAGE_MICROSECONDS=4000
  expect_findings 'slow-node node2'
  BUDGET=30 WIDTH=3 job probe LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=slow-pieces SABOTAGE_NODE=cn2 SABOTAGE_MICROSECONDS=15000
  expect_findings 'slow-node node2'
  expect_finding slow-node 'traffic from node2 runs at'
}

a_spinning_deadlock_is_a_hang_and_traffic_is_not() {
  use_rdma
  show_counters
  start_spinning watch,interval=1,stall=2,quiet chatty
  sleep 8
  expect_equal "$(<err)" ''
  end_watched cancel
  expect_report '.watch != null and all(.findings[]; .severity == "note" and .id != "watch-partial")'
  start_spinning watch,interval=1,stall=2,quiet
  echo deadlock >fault.1
  sleep 12
  expect_text err job-stuck
  expect_text err '2 ranks polling'
  end_watched cancel
}

# Last, as the second device stays.
each_rail_is_probed_alone() {
  nsenter --net=/run/first-network /stage/tests/soft-roce/guest make_device 1
  show_counters
  use_rdma
  BUDGET=25 UCX_NET_DEVICES=rxe0:1,rxe1:1 job probe
  expect_findings ''
  expect_report '[.transport.rails[] | [.device, .pairs_measured]] == [["rxe0:1", 2], ["rxe1:1", 2]]'
}

run_checks() {
  local check ran=0 failed=0
  for check in the_snapshot_agrees_with_the_verbs_library tcp_beside_the_device_is_a_fallback \
    a_hang_that_no_counter_shows_is_not_passed_over rdma_over_the_device_is_no_fallback \
    a_low_memlock_limit_is_named_as_the_cause \
    collectives_pass_over_verbs a_late_node_is_named_over_verbs \
    a_spinning_deadlock_is_a_hang_and_traffic_is_not each_rail_is_probed_alone; do
    [[ $check =~ $(</stage/pattern) ]] || continue
    configure </dev/null
    if /stage/tests/cluster/scenarios --one "${BASH_SOURCE[0]}" $check >"/reports/$check.log" 2>&1; then
      echo "ok    soft-roce/$check"
    else
      echo "FAIL  soft-roce/$check"
      tail -n 40 "/reports/$check.log" | sed 's/^/      /'
      failed=1
    fi
    ran=1
    cp -r fabric-diag-* /reports
  done
  ((ran && !failed))
}
