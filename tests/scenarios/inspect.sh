# shellcheck shell=bash disable=SC2016
# `fabric-diag inspect` on jobs that were started with no plugin.

# start_patient RANKS SCRIPT [SBATCH_OPTION]...: sets $job once that many ranks have started.
start_patient() {
  : >"$LAB/plugstack.conf"
  rm -f ready.* stop job.out
  [[ -p gate ]] || as_user mkfifo gate
  job=$(as_user sbatch --parsable --output=job.out -N"$NODES" "${@:3}" --wrap "$2")
  eventually patients_are_ready "$1"
}
patients_are_ready() { (($(find . -maxdepth 1 -name 'ready.*' | wc -l) >= $1)); }

end_patient() {
  touch stop
  eventually job_has_ended "$job"
  expect_text job.out "^$1 ranks are right"
}

# inspect [OPTION]...: leaves report.json in out.
inspect() { run fabric-diag inspect --json --window "${WINDOW:-1}" "$@" "$job"; }
expect_inspected() {
  jq -e "$1" out >/dev/null || fail "not $1: $(jq -c '{findings, inspection}' out)"
}
expect_problems() {
  expect_equal "$(jq -r '[.findings[] | select(.severity != "note") |
    "\(.severity) \(.id) \(.nodes | join(","))"] | join("; ")' out)" "$1"
}
patient_pid() { jq ".inspection.nodes[].ranks[] | select(.rank == $1) | .pid" out; }
stopped_patients() { pgrep -x -r Tt patient || true; }

healthy_jobs_finish_with_the_right_result() {
  start_patient 2 "srun $PROGRAMS/patient compute argumentqz"
  inspect
  expect_status 0
  expect_text err 'OK on 2 nodes .*2 ranks watched for 1 s: computing'
  cmp out "fabric-diag-$job/step-inspect-1/report.json"
  as_user fabric-diag report --json "fabric-diag-$job" | cmp out -
  inspect --stacks
  expect_inspected '.step.id == "inspect-2" and .verdict == "ok"'
  expect_no_text "fabric-diag-$job.private" argumentqz
  end_patient 2

  # The wrapper stays, clears Slurm's variables and changes the transport and a limit.
  cat >wrapper <<SCRIPT
ulimit -Sn 777
export OMPI_MCA_btl_tcp_if_include=mgmt0 UCX_API_TOKEN=secretqz
env -u SLURM_JOB_ID $PROGRAMS/patient exchange
true
SCRIPT
  start_patient 2 "mpirun --bind-to none -n 2 --map-by node bash wrapper"
  configure <<<'expect: {devices: [fab0]}'
  WINDOW=2 inspect --stacks --config "$LAB/config.yaml"
  expect_problems 'warning transport-fallback node1,node2'
  expect_inspected '.inspection.activity == "communicating" and .inspection.step == "mpirun"
    and .transport.devices == ["mgmt0"] and .environment.OMPI_MCA_btl_tcp_if_include == "mgmt0"
    and all(.setups[]; .limits.open_files.soft == 777 and .mpi.source == "application")
    and any(.inspection.nodes[0].libraries[]; test("libmpi.so")) and .software[0].gpu.aware == false'
  expect_no_text "fabric-diag-$job.private" secretqz
  expect_no_text "fabric-diag-$job" 'cn[12]|labuser|10\.77\.|patient'
  end_patient 2
  expect_nothing_running
}
slow_scenario healthy_jobs_finish_with_the_right_result -n 2

one_rank_holds_the_others_up() {
  start_patient 3 "srun $PROGRAMS/patient straggle 1"
  WINDOW=2 inspect
  expect_status 1
  expect_problems 'warning job-stuck node2'
  expect_text err 'wait for rank 1 on cn2'
  inspect --stacks
  expect_text err '2 ranks in MPI_Allreduce; rank 1 on cn2 in read$'
  expect_text err 'main > await_secret_input > read'
  expect_no_text "fabric-diag-$job" await_secret_input

  local pid
  pid=$(patient_pid 2)
  kill -STOP "$pid"
  inspect --stacks
  expect_status 2
  expect_problems 'fault rank-stopped node3'
  expect_equal "$(stopped_patients)" "$pid"
  as_user bash -c "$(sed -n 's/.*`\(srun .*kill -CONT.*\)`.*/\1/p' err)"
  expect_equal "$(stopped_patients)" ''
  echo >gate
  end_patient 3
}
scenario one_rank_holds_the_others_up -n 3

gdb_takes_the_stacks_where_there_is_no_eu_stack() {
  start_patient 3 "srun $PROGRAMS/patient straggle 1"
  mkdir tools
  ln -s /usr/bin/* tools
  ln -sf "$(command -v fabric-diag)" tools
  rm tools/eu-stack
  WINDOW=2 PATH=$PWD/tools inspect --stacks
  expect_text err '2 ranks in MPI_Allreduce; rank 1 on cn2 in read$'
  expect_text err 'main > await_secret_input > read'
  expect_no_text "fabric-diag-$job" await_secret_input
  expect_equal "$(stopped_patients)" ''
  echo >gate
  end_patient 3
}
slow_scenario gdb_takes_the_stacks_where_there_is_no_eu_stack -n 3

# fake_debugger COMMAND: an eu-stack that stops its rank, as a real one does, and then runs that.
fake_debugger() {
  mkdir -p tools
  printf '#!/bin/bash\nkill -STOP "${!#}"\n%s\n' "$1" >tools/eu-stack
  chmod +x tools/eu-stack
}
all_patients_are_stopped() { (($(stopped_patients | wc -l) == $1)); }

ranks_run_again_whatever_becomes_of_the_debugger() {
  start_patient 2 "srun $PROGRAMS/patient straggle 1"
  fake_debugger 'kill -KILL $$'
  WINDOW=0.5 PATH=$PWD/tools:$PATH inspect --stacks
  expect_text err 'no stack of ranks 0-1 on cn\[1-2\]: eu-stack was killed'
  expect_equal "$(stopped_patients)" ''

  local stopped_before
  stopped_before=$(patient_pid 1)
  kill -STOP "$stopped_before"
  fake_debugger 'exec sleep 100'
  WINDOW=0.5 PATH=$PWD/tools:$PATH inspect --stacks &
  eventually all_patients_are_stopped 2
  kill -INT "$(pgrep -f '^fabric-diag inspect --json')"
  wait $!
  expect_text err 'it was interrupted'
  expect_equal "$(stopped_patients)" "$stopped_before"
  kill -CONT "$stopped_before"
  echo >gate
  end_patient 2
  expect_nothing_running
}
slow_scenario ranks_run_again_whatever_becomes_of_the_debugger -n 2

a_job_hangs_on_a_host_only_bridge() {
  local node
  for node in 1 2; do
    # With the neighbour known, packets vanish in silence instead of failing at ARP.
    on_node $node sh -ec "ip link add name virbr0 up type bridge
      ip addr add 192.168.122.$node/24 dev virbr0
      ip neigh add 192.168.122.$((3 - node)) lladdr 02:00:00:00:00:01 dev virbr0"
  done
  OMPI_MCA_btl_tcp_if_include=virbr0 start_patient 2 "srun $PROGRAMS/patient exchange"
  eventually connections_are_pending
  WINDOW=2 inspect
  expect_status 2
  expect_inspected '.inspection.activity == "stuck" and (.findings[0] |
    .id == "connection-stuck" and .device != null)'
  expect_text err 'is still connecting to 192.168.122.. \(cn.\) over virbr0'
  expect_text err 'virbr0 is a bridge.*OMPI_MCA_btl_tcp_if_include=fab0'
}
connections_are_pending() { [[ -n $(on_node 1 ss -Ht state syn-sent; on_node 2 ss -Ht state syn-sent) ]]; }
slow_scenario a_job_hangs_on_a_host_only_bridge -n 2

sleepers_are() { (($(pgrep -cu labuser -x sleep) == $1)); }
expect_refusal() {
  run fabric-diag inspect "$1"
  expect_status 3
  expect_text err "$2"
}

only_the_owners_running_job_is_inspected() {
  : >"$LAB/plugstack.conf"
  local other held array parts
  other=$(sbatch --parsable --output=/dev/null --mem=10 --wrap 'sleep 300')
  held=$(as_user sbatch --parsable --hold --wrap true)
  array=$(as_user sbatch --parsable --array=4-5 --mem=10 --wrap 'srun sleep 300')
  parts=$(as_user sbatch --parsable -w cn1 --mem=10 : -w cn2 --mem=10 \
    --wrap 'srun --mpi=none sleep 300 : sleep 300')
  expect_refusal "$other" "belongs to another user, root"
  expect_refusal "$held" 'is not running: it is pending'
  scancel "$held"
  expect_refusal "$held" 'it has finished \(cancelled\)'
  expect_refusal 9999 'knows no job 9999'
  expect_refusal 12x 'is not a job id'
  expect_equal "$(echo fabric-diag-*)" 'fabric-diag-*'

  eventually sleepers_are 4
  expect_refusal "$array" "is an array: .* ${array}_"
  expect_refusal "${array}_4.7" 'has no running step 7'
  for job in "${array}_4" "$parts+0" "$parts+1"; do
    WINDOW=0.5 inspect
    expect_status 0
    expect_inspected '.inspection.activity == "idle" and .step.tasks == 1 and .inspection.step == "0"'
  done
}
scenario only_the_owners_running_job_is_inspected -n 2
