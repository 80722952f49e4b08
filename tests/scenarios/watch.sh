# shellcheck shell=bash disable=SC2016
# --fabric-diag=watch. Each case waits for what it expects, so a slow machine only takes longer.
# shellcheck source=tests/cluster/watched.sh
source "$SOURCE_DIR/tests/cluster/watched.sh"

quickly=--fabric-diag=watch,interval=1,stall=3,quiet

# watch_worker RANKS HABIT [SRUN_OPTION]...
watch_worker() {
  start_watched srun -N"$NODES" -n"$1" "$quickly" "${@:3}" "$PROGRAMS/worker" "$2"
  eventually ranks_are_ready "$1"
}
# `report` shows the timeline while the step runs.
has_been_watched_for() {
  local report
  report=$(as_user fabric-diag report --json "$(step_folder "${2:-0}")" 2>/dev/null) || true
  [[ $(jq ".watch.seconds >= $1" <<<"$report") == true ]]
}
watched_for() {
  local give_up=$((SECONDS + 60))
  until has_been_watched_for "$@"; do ((SECONDS < give_up)) && sleep 0.5 || return 1; done
}

faults_in_mid_run_are_told_once_and_kept() {
  watch_worker 3 steady
  watched_for 3
  expect_equal "$(<err)" ''
  slow_node 3 5mbit
  await_text 'slow-node +traffic queues up at fab0 on cn3'
  heal 3
  intrude 2 3
  await_text 'straggler +the others wait for rank 1 on cn2: 3 other processes of another user'
  drive_out
  echo crash >fault.0
  await_text 'task 0: Segmentation fault'
  sleep 0.5
  end_watched cancel
  expect_lines err '^  (slow-node|straggler) ' 2
  expect_text err 'rank-lost +cn1 went first, .*signal 11'
  expect_findings 'slow-node node3' 'straggler node2' 'rank-lost node1'
  expect_report '.watch.outcome == "failed" and .watch.first_node == "node1" and .findings[0].began_seconds > 1'
  expect_text "$(step_folder)/timeline.tsv" '^node3'
  expect_no_text "$(step_folder)" 'secretminer|cn[123]|labuser|10\.78\.'
  expect_no_text err secretminer
  as_user fabric-diag report --real-names "$(step_folder)" >out || true
  expect_text out 'cn2: secretminer'
  expect_nothing_running
}
scenario faults_in_mid_run_are_told_once_and_kept -n 3

# Over shared memory, ranks that only talk and ranks that wait for ever both do nothing but spin in MPI.
a_spinning_deadlock_is_a_hang_and_chatter_is_not() {
  export OMPI_MCA_mpi_yield_when_idle=0
  watch_worker 2 chatty
  watched_for 6
  end_watched
  expect_equal "$(<err)" ''
  expect_report '.verdict == "ok" and .watch.outcome == "completed"'

  # On one node mpirun starts no step.
  echo "#!/bin/sh
    mpirun.openmpi -n 2 --bind-to none $PROGRAMS/worker" >job.sh
  start_watched sbatch --quiet -n2 --output=err --open-mode=append "$quickly" job.sh
  echo deadlock >fault.1
  await_text 'job-stuck +no rank computed'
  expect_text err '2 ranks polling'
  expect_equal "$(squeue -h -o %T)" RUNNING
  end_watched cancel
  expect_lines err job-stuck 1
  expect_nothing_running
}
scenario a_spinning_deadlock_is_a_hang_and_chatter_is_not -n 1

watchers_are() { (($(pgrep -cf -r DRST 'fabric-diag watch-node' || true) == $1)); }
await_text() { eventually has_said "$1" || fail "$(<err)"; }

the_watchers_do_no_harm() {
  local before
  # A stopped watcher, a killed one, a signal to the job, and a folder that takes no more.
  start_watched salloc -N3 "$quickly,dir=small" bash -c \
    'srun sh -c "trap : USR1; until [ -e stop ]; do sleep 0.1; done; echo \$SLURM_STEP_ID"; srun -N1 printenv SLURM_STEP_ID'
  eventually watchers_are 3
  eventually test -e small/fabric-diag-1/step-0/report.json
  scancel --signal=USR1 1.0
  before=$(on_node 1 cat /sys/class/net/fab0/statistics/tx_packets)
  touch quiet-since
  sleep 2
  watchers_are 3
  expect_equal "$(on_node 1 cat /sys/class/net/fab0/statistics/tx_packets)" "$before"
  expect_equal "$(find small -newer quiet-since)" ''
  chmod -R a-w small
  kill -STOP "$(pgrep -of 'fabric-diag watch-node')"
  kill -KILL "$(pgrep -nf 'fabric-diag watch-node')"
  end_watched
  expect_status 0
  expect_equal "$(xargs <out)" '0 0 0 1'
  expect_nothing_running
}
scenario the_watchers_do_no_harm -n 3

root_inspects_a_straggler_as_its_owner() {
  start_watched srun -N3 --job-name=$'x\n   UserId=root(0)' "$PROGRAMS/worker"
  echo work >fault.2
  eventually ranks_are_ready 3
  fabric-diag inspect 1 2>said && fail 'it is ok'
  cat said
  expect_equal "$(find . -path './fabric-diag-*' ! -user labuser)" ''
  end_watched
  start_watched srun -N3 "$PROGRAMS/worker"
  echo work >fault.2
  eventually ranks_are_ready 3
  fabric-diag inspect --window 3 2 2>said || true
  expect_text said 'straggler +the others wait for rank 2 on cn3: it has more work'
  expect_equal "$(find fabric-diag-2* ! -user labuser)" ''
  end_watched
}
slow_scenario root_inspects_a_straggler_as_its_owner -n 3

mpiruns_ranks_are_watched_on_every_node() {
  local launcher node
  for launcher in "mpirun.openmpi --bind-to none --map-by node $PROGRAMS/worker" \
    "mpirun.mpich $PROGRAMS/worker-mpich"; do
    for node in 1 3; do
      printf '#!/bin/sh\n%s -n 3 %s\n' "${launcher% *}" "${launcher##* }" >job.sh
      start_watched sbatch --quiet -N3 --output=err --open-mode=append "$quickly" job.sh
      echo sleep >"fault.$((node - 1))"
      await_text "job-stuck +the others seem to wait for rank $((node - 1)) on cn$node"
      # Over TCP, MPICH 4.0 now and then hangs in MPI_Finalize, watched or not.
      end_watched cancel
      expect_nothing_running
    done
    start_watched sbatch --quiet -N3 --output=err --open-mode=append "$quickly" job.sh
    eventually ranks_are_ready 3
    watched_for 1
    echo crash >fault.1
    eventually queue_is_empty
    expect_report '.watch.outcome == "unknown" or .watch.first_node == "node2"'
  done
}
slow_scenario mpiruns_ranks_are_watched_on_every_node -n 3

a_program_without_mpi_is_watched_under_a_sites_default() {
  configure <<<'policy: {defaults: [{mode: watch}]}'
  run srun -N2 sleep 1
  expect_equal "$(<err)" ''
  expect_report '.step.mode == "watch"'
  start_watched srun -N2 "$quickly" /usr/bin/python3 -c '
import os, socket, time
if os.environ["SLURM_PROCID"] == "0":
    socket.create_server(("", 5000)).accept()[0].recv(1)
time.sleep(1)
peer = socket.create_connection(("10.78.0.1", 5000))
time.sleep(600)'
  await_text 'job-stuck +the others seem to wait for rank 1 on cn2'
  end_watched cancel
}
slow_scenario a_program_without_mpi_is_watched_under_a_sites_default -n 2

the_others_wait_for_a_rank_that_has_left() {
  watch_worker 3 steady --wait=0
  watched_for 2
  echo exit >fault.2
  await_text 'job-stuck +the others seem to wait for cn3, where ranks have ended'
  end_watched cancel
  expect_findings 'job-stuck node3' 'rank-lost node3'
}
slow_scenario the_others_wait_for_a_rank_that_has_left -n 3

# No sample sees it go: it is its node's only rank, or has one beside it that lives on.
the_others_wait_for_a_rank_that_failed_at_its_start() {
  local ranks
  for ranks in 1 2; do
    start_watched srun -N3 --ntasks-per-node=$ranks --wait=0 --fabric-diag=watch,interval=3,stall=6,quiet \
      sh -c '[ $SLURM_NODEID.$SLURM_LOCALID != 2.0 ] || { sleep 1; exit 3; }; exec "$0"' "$PROGRAMS/worker"
    await_text 'job-stuck +the others seem to wait for cn3, where ranks have ended'
    end_watched cancel
  done
}
slow_scenario the_others_wait_for_a_rank_that_failed_at_its_start -n 3

a_node_that_falls_silent_is_named() {
  watch_worker 3 steady
  watched_for 2
  on_node 2 nft 'add table ip lab; add chain ip lab in { type filter hook input priority 0; policy drop; }'
  await_text 'unreachable-node +cn2 stopped answering'
  heal 2
  end_watched
  expect_status 0
  expect_text out 'have worked'
}
slow_scenario a_node_that_falls_silent_is_named -n 3 -c SrunPortRange=61000-61100

what_was_not_seen_is_not_ok() {
  run srun -N2 "$quickly" env -i sleep 6
  expect_report '.verdict == "incomplete" and any(.findings[]; .id == "watch-partial" and .nodes == ["node1", "node2"])'
  start_watched srun -N2 "$quickly" "$PROGRAMS/worker"
  eventually ranks_are_ready 2
  watched_for 2
  kill -STOP "$(pgrep --ns "$(<"$LAB/cn2.pid")" --nslist uts -f 'fabric-diag watch-node')"
  watched_for 12
  end_watched
  expect_report '.verdict == "incomplete" and any(.findings[]; .id == "watch-partial" and .nodes == ["node2"])'
}
slow_scenario what_was_not_seen_is_not_ok -n 2

the_time_limit_keeps_the_last_minutes() {
  echo "#!/bin/sh
    srun $PROGRAMS/worker" >job.sh
  start_watched sbatch --quiet -N3 --time=1 --output=err --open-mode=append --fabric-diag=probe,watch,interval=1 job.sh
  eventually ranks_are_ready 3
  watched_for 2
  echo sleep >fault.1
  watched_for 9
  scontrol update job=1 EndTime=now+1
  eventually queue_is_empty
  expect_text err 'DUE TO TIME LIMIT'
  expect_text err "straggler +for the step's last .* the others waited for cn2"
  expect_report '.watch.outcome == "terminated" and .watch.first_node == null and .coverage.pairs_measured == 6'
  expect_nothing_running
}
slow_scenario the_time_limit_keeps_the_last_minutes -n 3 -C

a_hanging_folder_loses_only_samples() {
  start_watched srun -N3 "$quickly,dir=reports" "$PROGRAMS/worker"
  eventually test -e reports/fabric-diag-1/step-0/report.json
  eventually ranks_are_ready 3
  hang_folder reports
  echo sleep >fault.1
  await_text 'job-stuck +the others seem to wait for rank 1 on cn2'
  expect_text err 'no report: .* does not answer in time'
  end_watched
  expect_status 0
}
slow_scenario a_hanging_folder_loses_only_samples -n 3
