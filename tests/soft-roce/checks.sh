# shellcheck shell=bash disable=SC2016,SC2154
# The rules against a real verbs device. These run in the guest that `run` boots.

# UCX 1.13 takes the IPv4 datagrams of Soft-RoCE for strangers', and drops them.
use_rdma() {
  export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any \
    UCX_TLS=rc,self UCX_NET_DEVICES=rxe0:1 UCX_UD_VERBS_ETH_DGID_CHECK=n
}

# job MODE: a rank that waits spins, which takes long to emulate, hence the short budget.
job() { run srun -N2 --fabric-diag="$1",budget=12 "$PROGRAMS/hello"; }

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

rdma_over_the_device_is_no_fallback() {
  use_rdma
  configure <<<'expect: {devices: [rxe0]}'
  job probe
  expect_findings ''
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 2 and .timings.median_bandwidth_MBps > 0'
  expect_report 'any(.transport.library[]; .value == "rc_verbs/rxe0:1")'
  expect_report '.transport.devices == ["rxe0:1"] and (.transport.routes[0].basis | test("counters"))'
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

run_checks() {
  local check ran=0 failed=0
  for check in the_snapshot_agrees_with_the_verbs_library tcp_beside_the_device_is_a_fallback \
    rdma_over_the_device_is_no_fallback a_low_memlock_limit_is_named_as_the_cause; do
    [[ $check =~ $(</stage/pattern) ]] || continue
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
