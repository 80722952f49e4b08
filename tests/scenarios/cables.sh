# shellcheck shell=bash
# Slow cables between switches, with and without a map of the subnet.

probe_over_cables() { run srun -N"$NODES" --fabric-diag=probe true; }
map_subnet() { on_subnet fabric-diag map --output "$LAB/map" >out 2>&1; }
use_map() { configure <<<"fabric: {map: $LAB/map}"; }

# With one cable missing, OpenSM gives up ftree's pattern for minhop's.
a_map_leads_to_the_right_port() {
  start_subnet ftree 3 3 3
  tell_subnet 'Unlink "leaf3"[4]'
  route_subnet
  wire_like_subnet
  slow_cable leaf2 6 100mbit
  probe_over_cables
  expect_findings 'slow-link node4,node5,node6'
  expect_text err 'a cable of the switch that holds cn\[4-6\]'

  map_subnet
  use_map
  probe_over_cables
  expect_text err 'the cable from leaf2 port 6 to spine3 port 2 runs at 1(1\.[0-9]|2\.[0-8]) MB/s'
  expect_text err 'leaf2 \(GUID 0x[0-9a-f]{16}\) port 6'
  expect_findings 'slow-link node4,node5,node6'
  expect_report '.findings[0].links | map([.from_port, .to_port]) == [[6, 2]]'
  expect_no_text "$(step_folder)" 'leaf[0-9]|spine[0-9]|0x0*20000'
  expect_text "$(step_folder)/report.html" 'Marked: switch[0-9]+ port 6 to switch[0-9]+ port 2'

  # What it says to leave out is enough.
  run srun -N$((NODES - $(scontrol show hostnames "$(excluded)" | wc -l))) --exclude="$(excluded)" --fabric-diag=probe true
  expect_text err 'fabric-diag: OK'
}
excluded() { sed -n "s/.*to avoid these nodes: --exclude='\?\([^']*\).*/\1/p" err; }
scenario a_map_leads_to_the_right_port -n 9

a_map_that_no_longer_fits_blames_no_cable() {
  routed_tree ftree 2 2
  map_subnet
  use_map
  fake_ib 3
  echo 0x63 >"$LAB/ib/cn3/mlx5_0/ports/1/lid"
  slow_cable leaf1 3 100mbit
  probe_over_cables
  expect_report '[.findings[].links // empty] == []'
  expect_report '.findings[] | select(.id == "map-unused") | .evidence[0] | test("LID of node3 has changed")'
}
slow_scenario a_map_that_no_longer_fits_blames_no_cable -n 6

# One connection in four takes the slow way, as it would with four uplinks and ECMP.
connections_hashed_onto_a_slow_uplink() {
  local end port
  for end in up2 down2; do
    shape add $end 1:2 100mbit
    for port in sport dport; do
      tc filter add dev $end parent 1: protocol ip u32 match ip $port 2 6 flowid 1:2
    done
  done
  probe_over_cables
  expect_findings 'slow-link node5,node6,node7,node8'
  expect_text err 'as with ECMP'
  expect_text err "exclude='cn\[5-8\]'"
}
slow_scenario connections_hashed_onto_a_slow_uplink -n 16 -l 4

map_reports_what_has_changed() {
  local status=0 dump
  start_subnet ftree 4 4 4
  tell_subnet 'PerformanceSet "leaf1"[6] PortCounters.SymbolErrorCounter=70'
  map_subnet
  expect_lines out . 1
  expect_text out 'saved 8 switches, 16 adapters and 32 cables'

  # Every kind of dump gives the same subnet.
  on_subnet ibnetdiscover >net 2>/dev/null
  on_subnet dump_fts >tables 2>/dev/null
  for dump in "net tables" "$SUBNET/opensm-subnet.lst $SUBNET/opensm-lfts.dump" "$SUBNET/opensm.fdbs net"; do
    fabric-diag map --output saved --from "${dump% *}" "${dump#* }"
    expect_equal "$(routes_in saved)" "$(routes_in "$LAB/map")"
  done
  cp saved before
  head -n 40 tables >part
  fabric-diag map --output saved --from net --from part 2>err || status=$?
  expect_status 3
  cmp saved before
  expect_text err '^fabric-diag: part:40: .*cut'

  tell_subnet 'PerformanceSet "leaf1"[6] PortCounters.SymbolErrorCounter=77'
  on_subnet ibportstate -D 0,1,5,2 7 width 1 >/dev/null 2>&1
  on_subnet ibportstate -D 0,1,7 2 width 1 >/dev/null 2>&1
  tell_subnet 'Unlink "leaf4"[5]'
  tell_subnet 'Unlink "cn9"'
  route_subnet
  # shellcheck disable=SC2034  # expect_status reads it
  map_subnet || status=$?
  expect_status 1
  expect_text out 'link-errors .*SymbolErrorCounter of leaf1 port 6 rose by 7 '
  expect_text out 'link-degraded .*leaf2 port 7 to spine3 port 2 runs at 1X EDR; others like it at 4X EDR'
  expect_text out 'port-down .*leaf4 port 5 to spine1 port 4 has gone'
  expect_text out 'port-down .*adapter cn9 mlx5_0 has gone'
  expect_lines out . 5
  on_subnet perfquery 17 6 >counters 2>&1
  expect_text counters 'SymbolErrorCounter:\.*77'
}
routes_in() { jq -c '[.data.devices[] | [.guid, .description, .routes]] | sort' "$1"; }
scenario map_reports_what_has_changed -n 1
