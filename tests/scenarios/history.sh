# shellcheck shell=bash disable=SC2016
# From users' jobs to the site's list of parts.

# shellcheck source=tests/cluster/administration.sh
source "$SOURCE_DIR/tests/cluster/administration.sh"

# history_config [PROLOG_LINE]...: the spool is $LAB/records.
history_config() {
  site_config "$@"
  install -d -m 1733 "$LAB/records"
  echo "history: {spool: $LAB/records, database: $LAB/history/db, promote: true}" >>"$LAB/config.yaml"
}

# expect_history JQ_CONDITION [NODES]: in which part(NAME) is that part.
expect_history() {
  admin history --json "${@:2}" >/dev/null
  expect_status 0
  jq -e "def part(name): .parts[] | select(.name == name); $1" out >/dev/null ||
    fail "the history does not meet $1: $(jq -c . out)"
}

from_users_jobs_to_repair() {
  history_config 'action: drain'
  fake_ib 1 && fake_ib 2 && fake_ib 3 && fake_ib 4
  set_port 3 counters/symbol_error 77
  slow_node 3 80mbit
  run env CANARY=canary UCX_CANARY=canary srun -N4 --fabric-diag=probe true canary
  expect_equal "$(stat -c '%a %U' "$LAB"/records/*)" '600 labuser'
  expect_no_text "$LAB/records" "canary|$LAB|/usr|labuser"
  # Two steps that share a probe, and the script's own report, are one job.
  batch -N4 --fabric-diag=probe <<<'srun true; srun true'
  expect_history '.parts[0] | [.name, .kind, .jobs_seen, .jobs_blamed, .state] == ["cn3", "node", 2, 2, "blamed"]'
  run srun -N3 -w 'cn[2-4]' --fabric-diag=probe true
  expect_history '.promoted == ["cn3"] and ([.parts[] | select(.jobs_blamed > 0)] | length) == 1'
  expect_text "$LAB/shared/suspects" '^cn3 +# expires=[^ ]+ history: slow-node, blamed in 3 of 3 jobs, by 1 user, since 2'
  expect_equal "$(drained_nodes)$(ls "$LAB/records")" ""

  admin patrol
  expect_status 2
  expect_text out '^cn3: confirmed: slow-node: .*; drained$'
  expect_text out '^cn1: cleared'
  expect_equal "$(drained_nodes) $(node_reason 3 | cut -d: -f1-2)" "cn3 fabric-diag: slow-node"
  admin history cn3 --prometheus site.prom
  expect_status 3
  admin history cn3
  expect_text out '^node cn3: confirmed; blamed in 3 of 3 jobs'
  expect_text out 'MT4123, firmware 20.31.1014, GUID 0c42:a103:00aa:0003'
  expect_text out 'error counters: symbol_error=77 .*by the site'
  admin history --prometheus site.prom
  promtool check metrics <site.prom
  expect_text site.prom '^fabric_diag_history_part_jobs_blamed\{kind="node",part="cn3"\} 3$'

  heal 3
  admin verify cn3 --resume
  expect_text out '^cn3: cleared: .*resumed'
  expect_history '.promoted == [] and (part("cn3") | .state == "cleared" and .cleared_by == "verify")'
  expect_equal "$(drained_nodes)$(<"$LAB/shared/suspects")" ""
}
scenario from_users_jobs_to_repair -n 4

two_node_jobs_have_a_node_in_common() {
  history_config
  slow_node 3 80mbit
  local partner
  for partner in 1 2 4; do run srun -N2 -w "cn3,cn$partner" --fabric-diag=probe true; done
  expect_history '.promoted == ["cn3"] and [.parts[] | select(.jobs_blamed > 0) | .name, .jobs_blamed] == ["cn3", 3]'
  heal 3
  admin patrol
  expect_text out '^cn3: cleared'
}
slow_scenario two_node_jobs_have_a_node_in_common -n 4

patrol_keeps_to_idle_nodes_and_its_share() {
  history_config 'action: drain'
  run srun -N3 -w 'cn[1-3]' --fabric-diag=probe true
  as_user sbatch -w cn4 --exclusive --wrap 'sleep 300'
  admin suspects add cn4
  eventually node_is 4 allocated
  expect_history '.unmeasured.nodes == ["cn4", "cn5", "cn6", "cn7", "cn8"]'
  admin patrol
  expect_status 0
  expect_text out '^cn4: suspect, but not idle'
  expect_text err '^fabric-diag: testing cn\[5-6\] against cn\[7-8\]$'
  expect_lines err . 1
  expect_equal "$(squeue -h -t all -n fabric-diag-verify -o %y)" 2147483645
  expect_history '.unmeasured.nodes == ["cn4"]'
  expect_equal "$(echo fabric-diag-*)" 'fabric-diag-1 fabric-diag-1.private'
}
slow_scenario patrol_keeps_to_idle_nodes_and_its_share -n 8

a_routine_patrol_lists_a_slow_pair_only_for_a_time() {
  history_config 'action: drain'
  slow_pair 1 2 80mbit
  admin patrol
  expect_text out '^cn1: undecided: slow-pair'
  expect_lines "$LAB/shared/suspects" '^cn[12] +# expires=' 2
  expect_lines "$LAB/shared/suspects" . 2
  expect_equal "$(drained_nodes)" ""
}
slow_scenario a_routine_patrol_lists_a_slow_pair_only_for_a_time -n 4

a_spool_that_cannot_be_read_does_not_look_fresh() {
  local taken
  history_config
  run srun -N3 --fabric-diag=env true
  expect_history '.jobs == 1'
  taken=$EPOCHSECONDS
  chmod 1777 "$LAB/records"
  sleep 2
  admin history --prometheus site.prom
  awk -v taken=$taken '$1 == "fabric_diag_history_timestamp_seconds" { is_right = $2 > 0 && $2 <= taken }
    END { exit !is_right }' site.prom || fail "$(grep timestamp site.prom)"
}
slow_scenario a_spool_that_cannot_be_read_does_not_look_fresh -n 3

verify_drains_only_a_nodes_own_fault_and_within_the_cap() {
  history_config 'action: drain'
  slow_pair 1 2 80mbit
  admin verify cn1 cn2
  expect_lines out '^cn[12]: confirmed: slow-pair.*not drained' 2
  heal 1
  slow_node 1 80mbit && slow_node 2 80mbit
  admin verify cn1 cn2
  expect_text out '^cn1: confirmed: .*; drained$'
  expect_text out '^cn2: confirmed: .*the cap of 1 node is reached'
  scontrol update NodeName=cn2 State=DRAIN Reason='ticket 17'
  admin verify cn2 --resume
  expect_text out '^cn2: confirmed: .*it stays drained, for: ticket 17'
  expect_equal "$(drained_nodes) $(node_reason 2)" "cn1 cn2 ticket 17"
}
slow_scenario verify_drains_only_a_nodes_own_fault_and_within_the_cap -n 6

checks_and_settings_reach_the_history() {
  history_config
  sed -i 's/, transport-fallback//' "$LAB/config.yaml"
  fake_ib 1 && fake_ib 2
  run env LOADEDMODULES=gcc/12:badmpi/1:/home/me/own OMPI_MCA_btl_tcp_if_include=ib9 srun -N2 --fabric-diag=env true
  run env LOADEDMODULES=gcc/12 srun -N2 --fabric-diag=env true
  expect_history '.settings[] | select(.setting == "OMPI_MCA_btl_tcp_if_include") |
    .jobs == 1 and [.modules[].name] == ["badmpi/1", "gcc/12"]'
  set_port 2 state '1: DOWN'
  check_node 2
  expect_history '.promoted == ["cn2"] and (part("cn2/mlx5_0:1") | .finding == "port-down" and .jobs_blamed == 0)'
  set_port 2 state '4: ACTIVE'
  check_node 2
  expect_history 'part("cn2") | .cleared_by == "check"'
}
slow_scenario checks_and_settings_reach_the_history -n 2

the_prolog_leaves_a_patrolled_node_to_verify() {
  history_config 'enabled: true' 'action: drain' 'watchdog_seconds: 30'
  printf '#!/bin/sh\nexec %s check --prolog --config %s\n' "$PREFIX/bin/fabric-diag" "$LAB/config.yaml" >"$LAB/prolog"
  chmod 755 "$LAB/prolog"
  fake_ib 1 && fake_ib 2 && fake_ib 3 && fake_ib 4
  set_port 2 state '1: DOWN'
  admin suspects add cn2
  admin patrol
  expect_text out '^cn2: confirmed: port-down: .*; drained$'
  expect_lines out ': cleared' 1
}
slow_scenario the_prolog_leaves_a_patrolled_node_to_verify -n 4 -c Prolog=@LAB@/prolog
