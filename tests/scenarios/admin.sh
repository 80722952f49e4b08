# shellcheck shell=bash disable=SC2016,SC2317
# The administrator's commands, and the scripts that Slurm runs.

# shellcheck source=tests/cluster/administration.sh
source "$SOURCE_DIR/tests/cluster/administration.sh"

# Gives each node a /dev of its own, whose log goes to $LAB/syslog.
listen_to_syslog() {
  local node
  : >"$LAB/syslog"
  python3 -c 'import socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1] + ".socket")
while True:
    line = listener.recv(65536)
    with open(sys.argv[1], "ab") as log:
        log.write(line + b"\n")' "$LAB/syslog" &
  eventually test -S "$LAB/syslog.socket"
  for ((node = 1; node <= NODES; node++)); do
    on_node $node sh -ec 'mkdir -p "$0/shm" && cd "$0"
      for name in null zero random urandom; do : >$name && mount --bind /dev/$name $name; done
      mount --bind /dev/shm shm
      ln -s "$LAB/syslog.socket" log
      ln -s /proc/self/fd fd
      mount --rbind "$0" /dev' "$LAB/dev/cn$node"
  done
}
expect_logged() { eventually grep -qE -- "$1" "$LAB/syslog" || fail "syslog: $(<"$LAB/syslog")"; }

# site_script NAME COMMAND: what slurm.conf calls @LAB@/NAME.
site_script() {
  printf '#!/bin/sh\n%s --config %s\n' "$2" "$LAB/config.yaml" >"$LAB/$1"
  chmod 755 "$LAB/$1"
}

check_judges_one_node() {
  site_config
  fake_ib 1 && fake_ib 2
  check_node 1
  expect_status 0
  expect_text out '^fabric-diag: OK cn1 \(mlx5_0:1 at 200 Gb/s'

  # Each node has its own counters, and a rise counts once.
  set_port 1 counters/link_downed 2
  set_port 2 counters/link_downed 9
  check_node 2
  expect_status 0
  check_node 1 --prometheus "$LAB/node.prom"
  expect_status 1
  expect_text out 'link_downed rose by 2'
  expect_text "$LAB/node.prom" '^fabric_diag_findings\{id="link-errors",severity="warning"\} 1$'
  promtool check metrics <"$LAB/node.prom"
  check_node 1
  expect_status 0

  set_port 2 state '1: DOWN'
  check_node 2 --json
  expect_status 2
  jq -e '.verdict == "fault" and [.findings[] | .id, .nodes[0]] == ["port-down", "cn2"]' out
  local nhc='die() { echo "die $*"; }; syslog() { :; }; source "$0"; check_fabric_diag --config "$1"'
  as_root on_node 2 bash -c "$nhc" "$PREFIX/share/fabric-diag/fabric_diag.nhc" "$LAB/config.yaml"
  expect_status 1
  expect_text out '^die 1 fabric-diag: FAULT port-down'
  as_root on_node 2 bash -c "$nhc" "$PREFIX/share/fabric-diag/fabric_diag.nhc" "$LAB/missing.yaml"
  expect_status 0
  set_port 2 state '4: ACTIVE'

  set_port 2 rate '100 Gb/sec (4X EDR)'
  on_node 2 ip link set fab0 mtu 1400
  check_node 2
  expect_status 0
  check_node 1 --save-baseline
  expect_status 0
  check_node 2
  expect_status 2
  expect_text out 'link-degraded: port mlx5_0:1 runs at 100'
  expect_text out 'node-mismatch: the MTU of fab0 is 1400'
  check_node 2 --save-baseline --group 'cn[2-9]'
  check_node 2
  expect_status 0

  # The limit is slurmd's, not that of the shell that asks.
  : >"$LAB/config.yaml"
  local slurmd
  slurmd=$(<"$LAB/spool/cn2.pid")
  prlimit --pid "$slurmd" --memlock=65536:65536
  check_node 2
  expect_status 2
  expect_text out 'memlock-low: .*64 KiB'
  check_node 1
  expect_no_text out '64 KiB'
}
scenario check_judges_one_node -n 2

nobody_runs_a_rank() { ! pgrep -u nobody -r DRSTt >/dev/null; }

the_active_probe_runs_unprivileged() {
  mkdir "$LAB/mpich"
  local tool
  for tool in mpirun mpicc mpicxx; do ln -s "$(command -v $tool.mpich)" "$LAB/mpich/$tool"; done
  ln -s "$(command -v hydra_pmi_proxy)" "$LAB/mpich"
  local usual='user: labuser, deadline_seconds: 60'

  # Open MPI's mpirun would refuse root.
  site_config "active_probe: {$usual, environment: {OMPI_MCA_btl_tcp_if_include: fab0}}"
  check_node 1 --active
  expect_status 0
  expect_text out 'MPI started and passed messages'
  site_config "active_probe: {enabled: true, $usual, environment: {PATH: '$LAB/mpich:/usr/bin:/bin'}}"
  check_node 1
  expect_status 0
  expect_text out 'MPI started and passed messages'

  site_config "active_probe: {enabled: true, $usual, environment: {OMPI_MCA_pml: absent}}"
  check_node 1
  expect_status 2
  expect_text out 'startup-failure'
  local sabotage="LD_PRELOAD: $PROGRAMS/saboteur.so, SABOTAGE"
  site_config "active_probe: {enabled: true, $usual, environment: {$sabotage: corrupt}}"
  check_node 1
  expect_status 2
  expect_text out 'data-corruption'
  site_config "active_probe: {enabled: true, deadline_seconds: 2, environment: {$sabotage: hang-in-init}}"
  check_node 1
  # On a crowded machine the launcher itself may be late, which is incomplete. Neither drains.
  expect_text out '^fabric-diag: (WARNING startup-hang|INCOMPLETE active probe)'
  eventually nobody_runs_a_rank
  site_config "active_probe: {enabled: true, $usual, environment: {PATH: /nowhere}}"
  check_node 1
  expect_status 3
  site_config "active_probe: {enabled: true, user: root}"
  check_node 1
  expect_status 3
  expect_text out 'other than root'
  expect_nothing_running
}
slow_scenario the_active_probe_runs_unprivileged -n 1

from_complaint_to_drain_and_back() {
  listen_to_syslog
  site_script prolog "exec $PREFIX/bin/fabric-diag check --prolog"
  site_config 'enabled: true' 'watchdog_seconds: 30'
  fake_ib 1 && fake_ib 2 && fake_ib 3 && fake_ib 4
  slow_node 1 40mbit
  run srun -N4 --fabric-diag=probe true
  expect_text err 'slow-node.*cn1'
  run fabric-diag suspects add cn2 --config "$LAB/config.yaml"
  expect_status 3
  admin suspects add --from-report fabric-diag-1 --expires 7d
  admin suspects list
  expect_text out '^cn1 +until 2.*slow-node'
  expect_lines out . 1

  # It logs by default, and looks only at suspects.
  set_port 1 state '1: DOWN' && set_port 2 state '1: DOWN'
  run srun -N2 -w 'cn[1-2]' true
  expect_status 0
  expect_logged 'fabric-diag.*cn1: fault port-down'
  expect_no_text "$LAB/syslog" cn2
  set_port 2 state '4: ACTIVE'

  site_config 'enabled: true' 'watchdog_seconds: 30' 'action: drain'
  eventually no_jobs
  local job
  job=$(as_user sbatch --parsable --output=job.out --wrap='echo "$SLURMD_NODENAME $SLURM_RESTART_COUNT"')
  eventually node_is 1 drained
  local reason
  reason=$(node_reason 1)
  [[ $reason == 'fabric-diag: port-down: '* ]] || fail "the reason is $reason"
  # Slurm would make a requeued job wait two minutes.
  starts_again() { scontrol update "JobId=$job" StartTime=now 2>/dev/null || :; job_has_ended "$job"; }
  eventually starts_again
  expect_text job.out '^cn[2-4] 1$'

  # A user's job waits for cn1 all the while, and must not get it.
  job=$(as_user sbatch --parsable -w cn1 --output=waiter.out --wrap=true)
  admin verify cn1 --resume
  expect_status 2
  expect_text out '^cn1: confirmed: .*stays drained'
  expect_equal "$(node_reason 1)" "$reason"

  heal 1
  set_port 1 state '4: ACTIVE'
  scontrol update NodeName=cn4 State=DRAIN Reason='new fans'
  admin verify cn1 cn4
  expect_status 0
  expect_text out '^cn1: cleared: .*without --resume'
  expect_text out '^cn4: cleared: .*stays drained, for: new fans'
  expect_equal "$(drained_nodes)" "cn1 cn4"
  expect_equal "$(squeue -h -j "$job" -o %T)" PENDING
  admin suspects list
  expect_equal "$(<out)" ""

  admin verify cn1 cn4 --resume
  expect_text out '^cn1: cleared: .*resumed'
  expect_equal "$(drained_nodes) $(node_reason 4)" "cn4 new fans"
  eventually test -e waiter.out
  expect_equal "$(scontrol show reservation)" "No reservations in the system"
}
slow_scenario from_complaint_to_drain_and_back -n 4 -c Prolog=@LAB@/prolog

the_prolog_fails_open() {
  listen_to_syslog
  site_script prolog "$PREFIX/libexec/fabric-diag/prolog"
  fake_ib 1
  set_port 1 state '1: DOWN'
  # job_runs [SYSLOG_REGEX]
  job_runs() {
    : >"$LAB/syslog"
    run srun true
    expect_status 0
    expect_equal "$(drained_nodes)" ""
    [[ -z ${1:-} ]] || expect_logged "$1"
  }
  local list=$LAB/shared/suspects drain=('enabled: true' 'action: drain')

  site_config 'action: drain'
  printf '# by hand\r\n\r\ncn[1-2] # flaky\r\n' >"$list"
  job_runs
  site_config "${drain[@]}" 'acton: log'
  job_runs 'config.yaml:6: prolog.acton: unknown key'
  site_config "${drain[@]}"
  chown labuser "$list"
  job_runs 'suspects does not belong to root'
  chown root "$list"
  chmod 666 "$LAB/config.yaml"
  job_runs 'config.yaml is writable'
  site_config "${drain[@]}" 'watchdog_seconds: 0.3'
  mv "$list" "$LAB/list" && mkfifo -m 644 "$list"
  job_runs 'the watchdog ended it after 0.3 s'
  mv "$LAB/list" "$list"
  site_config "${drain[@]}" 'watchdog_seconds: 30'
  site_script prolog "$PREFIX/bin/fabric-diag check --prolog --no-such-option"
  job_runs 'wrong usage'
  install -D "$PREFIX/libexec/fabric-diag/prolog" "$LAB/half/removed/prolog"
  site_script prolog "$LAB/half/removed/prolog"
  job_runs 'could not run the check'

  # With nothing in its way, the same node is drained.
  site_script prolog "$PREFIX/libexec/fabric-diag/prolog"
  as_user sbatch --wrap=true
  eventually node_is 1 drained
  expect_logged 'cn1: drained: fabric-diag: port-down'
}
scenario the_prolog_fails_open -n 1 -c Prolog=@LAB@/prolog

the_cap_holds_when_all_nodes_fail_at_once() {
  listen_to_syslog
  local node settings=('enabled: true' 'nodes: all' 'action: drain' 'watchdog_seconds: 30')
  for node in {1..6}; do fake_ib "$node" && set_port "$node" state '1: DOWN'; done
  all_have_decided() { (($(grep -c 'drained: ' "$LAB/syslog" || :) >= 6)) && no_jobs; }
  start_again() { scontrol update NodeName="$(drained_nodes | tr ' ' ,)" State=RESUME && : >"$LAB/syslog"; }

  site_script epilog "$PREFIX/libexec/fabric-diag/epilog"
  site_config "${settings[@]}"
  run srun -N6 true
  eventually all_have_decided
  expect_equal "$(drained_nodes | wc -w)" 1
  expect_lines "$LAB/syslog" 'the cap of 1 node is reached' 5
  expect_equal "$(sinfo -h -t drain -o %E | cut -d: -f1-2)" "fabric-diag: port-down"

  # Without a list there is no lock to share.
  start_again
  printf 'prolog:\n' | configure
  printf '  %s\n' "${settings[@]}" 'max_drained: 2' >>"$LAB/config.yaml"
  run srun -N6 true
  eventually all_have_decided
  (($(drained_nodes | wc -w) <= 2)) || fail "drained: $(drained_nodes)"
  expect_equal "$(drained_nodes | wc -w)" "$(grep -c ': drained: ' "$LAB/syslog")"
}
scenario the_cap_holds_when_all_nodes_fail_at_once -n 6 -c Epilog=@LAB@/epilog

the_health_check_covers_every_node() {
  listen_to_syslog
  site_script health-check "$PREFIX/libexec/fabric-diag/health-check"
  site_config 'enabled: true' 'action: drain' 'watchdog_seconds: 30'
  fake_ib 2
  set_port 2 state '1: DOWN'
  printf 'HealthCheckProgram=%s\nHealthCheckInterval=2\n' "$LAB/health-check" >>"$SLURM_CONF"
  scontrol reconfigure
  eventually node_is 2 drained
  expect_logged 'cn1: ok'
  expect_equal "$(drained_nodes) $(node_reason 2 | cut -d: -f1-2)" "cn2 fabric-diag: port-down"
}
scenario the_health_check_covers_every_node -n 2

the_list_takes_concurrent_edits_and_distrusts_reports() {
  site_config
  local node editors=()
  for node in {1..12}; do
    (umask 077 && fabric-diag suspects add "n$node" --config "$LAB/config.yaml" &>/dev/null) &
    editors+=($!)
  done
  wait "${editors[@]}"
  expect_equal "$(sort -V "$LAB/shared/suspects" | xargs)" "$(echo n{1..12})"
  expect_equal "$(stat -c %a "$LAB/shared/suspects")" 644
  admin suspects clear 'n[2-12]'
  expect_equal "$(<"$LAB/shared/suspects")" n1

  fake_ib 1 && fake_ib 2 && fake_ib 3
  set_port 2 state '1: DOWN'
  run srun -N3 --fabric-diag=env true
  expect_text err 'port-down.*cn2'
  local evidence=fabric-diag-1.private/step-0 forged
  cp -a "$evidence" honest
  for forged in 'cn[1-3]' 'cn2\\ncn3' cn99; do
    as_user sed -i "s/\"cn2\"/\"$forged\"/g" "$evidence"/*.json
    admin suspects add --from-report fabric-diag-1
    expect_status 3
    cp -a honest/. "$evidence"
  done
  # Root reads it with the user's rights.
  install -m 600 honest/nodes.json "$LAB/root-only"
  as_user ln -sf "$LAB/root-only" "$evidence/nodes.json"
  admin suspects add --from-report fabric-diag-1
  expect_text err 'Permission denied'
  expect_equal "$(<"$LAB/shared/suspects")" n1
  cp -a --remove-destination honest/. "$evidence"
  admin suspects add --from-report fabric-diag-1/step-0
  expect_equal "$(<out)" "added cn2"
}
scenario the_list_takes_concurrent_edits_and_distrusts_reports -n 3

site_policy_sets_a_default_and_a_ceiling() {
  configure <<'YAML'
policy:
  max_budget_seconds: 25
  defaults:
    - {partitions: [other], mode: probe}
    - {partitions: [lab], min_nodes: 2, mode: env, quiet: false}
YAML
  run srun -N1 true
  run srun -N2 --fabric-diag=off true
  batch -N2 --fabric-diag=off --export=NONE <<<'srun /bin/true'
  expect_status 0
  expect_equal "$(find . -name 'fabric-diag-*')" ""
  run srun -N2 true
  expect_text err '^fabric-diag: OK on 2 nodes'
  [[ ! -e $(step_folder)/mpi-fabric-probe.tsv ]]
  # It is the job's size that counts, not the step's.
  batch -N2 <<<'srun -N1 -n1 true'
  expect_text out '^fabric-diag: OK on 1 node'

  run srun -N2 --fabric-diag=probe,budget=50 true
  expect_equal "$(jq .data.request.budget_seconds fabric-diag-6.private/step-0/step.json | cut -d. -f1)" 25
  echo '  - broken' >>"$LAB/config.yaml"
  run srun -N2 true
  expect_status 0
  expect_equal "$(<err)" ""
}
scenario site_policy_sets_a_default_and_a_ceiling -n 2

doctor_finds_what_is_wrong() {
  site_config
  : >"$LAB/shared/suspects"
  echo "include $LAB/plugstack.d/*.conf" >"$LAB/plugstack.conf"
  mkdir "$LAB/plugstack.d"
  sed "s|^optional .*|& config=$LAB/config.yaml|" "$PREFIX/share/fabric-diag/plugstack.conf" \
    >"$LAB/plugstack.d/fabric-diag.conf"
  as_root fabric-diag doctor
  expect_status 0
  expect_text out '^ok +nodes +the suspect list is seen on cn\[1-2\]'
  expect_text out '^ok +nodes +the plugin is loaded on cn\[1-2\]'
  expect_text out '^ok +probe .*measured 2 pairs'

  on_node 2 mount -t tmpfs unshared "$LAB/shared"
  on_node 1 mount -t tmpfs empty "$LAB/plugstack.d"
  as_root env OMPI_MCA_pml=absent fabric-diag doctor
  expect_status 2
  expect_text out '^fault +nodes +the suspect list is missing or differs on cn2$'
  expect_text out '^fault +nodes +the plugin is not loaded on cn1$'
  expect_text out '^fault +probe'
  eventually no_jobs

  echo '  action: kill' >>"$LAB/config.yaml"
  echo "const char plugin_name[] = \"fabric_diag\", plugin_type[] = \"spank\";
    const unsigned plugin_version = 0x140b00;" | cc -x c -shared -o "$LAB/fabric_diag.so" -
  echo "optional $LAB/fabric_diag.so config=$LAB/config.yaml" >"$LAB/plugstack.conf"
  as_root fabric-diag doctor --no-job
  expect_status 2
  expect_text out '^fault +plugin .*built for Slurm 20.11, but'
  expect_text out '^fault +plugin +srun does not load it'
  expect_text out '^fault +configuration .*config.yaml:4: prolog.action'
}
slow_scenario doctor_finds_what_is_wrong -n 2
