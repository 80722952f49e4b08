# shellcheck shell=bash disable=SC2016
# A signal that comes before the application has started reaches it, once it can handle it.

write_checkpointer() {
  cat >checkpointer <<'APP'
#!/bin/bash
trap 'echo "got USR1"; exit 0' USR1
trap 'echo "got TERM"; exit 0' TERM
for _ in {1..300}; do sleep 0.1; done 2>/dev/null
APP
  chmod +x checkpointer
}

probe_ranks_are_running() { (($(pgrep -cu labuser -f 'fabric-diag-loader run' || true) >= 3)); }

# signal_during_probe NAME SENDER...: the probe hangs. SENDER is called with $srun and $job set.
signal_during_probe() {
  as_user env LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=hang-in-init \
    srun -N2 --fabric-diag=probe,strict ./checkpointer >out 2>err &
  local launcher=$! srun job
  eventually probe_ranks_are_running
  srun=$(pgrep -ou labuser -x srun) job=$(squeue -h -t running -o %i)
  "${@:2}"
  wait $launcher || fail "srun failed: $(<err)"
  cat err
  expect_lines out "^got $1" 2
  expect_report '.verdict == "incomplete" and all(.findings[]; .severity == "note")'
}

signal_job() { scancel --signal="$1" "$job"; }
signal_srun() { kill "-$1" "$srun"; }

signals_during_the_probe() {
  write_checkpointer
  signal_during_probe USR1 signal_job USR1
  signal_during_probe TERM signal_job TERM
  signal_during_probe USR1 signal_srun USR1
  expect_nothing_running
}
scenario signals_during_the_probe -n 2

a_signal_to_one_agent_is_not_the_applications() {
  as_user env LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=hang-in-init \
    srun -N2 --fabric-diag=probe,budget=4 sh -c 'sleep 4; echo done' >out 2>err &
  eventually probe_ranks_are_running
  kill -TERM "$(pgrep -nu labuser -f '^[^ ]*/fabric-diag probe-agent')"
  wait $! || fail "srun failed: $(<err)"
  expect_lines out '^done' 2
  expect_no_text err 'signal to the job'
}
slow_scenario a_signal_to_one_agent_is_not_the_applications -n 2

write_slow_tool() {
  mkdir tools
  printf '#!/bin/sh\ntouch %s/tool-runs\nexec sleep 3\n' "$PWD" >tools/ucx_info
  chmod +x tools/ucx_info
  export PATH=$PWD/tools:$PATH
}

a_signal_while_the_node_is_recorded() {
  write_checkpointer
  write_slow_tool
  as_user srun -N1 --fabric-diag=env ./checkpointer >out 2>err &
  eventually test -e tool-runs
  scancel --signal=USR1 1
  wait $! || fail "srun failed: $(<err)"
  expect_text out '^got USR1'
  expect_nothing_running
}
scenario a_signal_while_the_node_is_recorded -n 1

a_frozen_recorder_does_not_outlive_its_job() {
  write_slow_tool
  as_user srun -N1 --fabric-diag=env true >out 2>err &
  eventually test -e tool-runs
  kill -STOP "$(pgrep -nu labuser -f 'fabric-diag record-node')"
  wait $! || fail "srun failed: $(<err)"
  expect_nothing_running
}
scenario a_frozen_recorder_does_not_outlive_its_job -n 1

# Beside a task prolog, the task waits for the tools.
only_slurms_signals_pass_through_the_recorder() {
  local srun=(srun -N1 --task-prolog=/bin/true --fabric-diag=env)
  write_checkpointer
  write_slow_tool
  as_user "${srun[@]}" ./checkpointer >out 2>err &
  eventually rm tool-runs 2>/dev/null
  scancel --signal=USR1 1
  wait $! || fail "srun failed: $(<err)"
  expect_text out '^got USR1'

  as_user "${srun[@]}" sh -c 'sleep 3; echo done' >out 2>err &
  eventually test -e tool-runs
  kill -TERM "$(pgrep -nu labuser -f '^[^ ]*/fabric-diag record-node')"
  wait $! || fail "srun failed: $(<err)"
  expect_text out '^done'
}
slow_scenario only_slurms_signals_pass_through_the_recorder -n 1

# Slurm ends our step with a signal then, which is not the application's to get.
a_rank_that_aborts_is_no_signal_to_the_job() {
  run env OMPI_MCA_pml=nonesuch srun -N3 --fabric-diag=probe sh -c 'sleep 2; echo done'
  expect_status 0
  expect_lines out '^done' 3
  expect_report '.verdict == "fault" and .probe.outcome == "startup-failure"'
}
scenario a_rank_that_aborts_is_no_signal_to_the_job -n 3
