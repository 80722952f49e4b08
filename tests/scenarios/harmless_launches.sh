# shellcheck shell=bash disable=SC2016
# However the application is launched, it runs as it would without the option, and has a report.

# shellcheck source=tests/cluster/comparison.sh
source "$SOURCE_DIR/tests/cluster/comparison.sh"

sruns_options() {
  expect_same probe srun -N2 --label OPTION ./app
  expect_text out '^1: task 1: '
  expect_probed

  expect_same probe srun -N2 --export=NONE OPTION ./app
  expect_no_text out OMPI_MCA_btl_tcp_if_include
  expect_probed

  printf '0 ./app first\n1 ./app second %%t\n' >programs
  expect_same probe srun -N2 --multi-prog OPTION programs
  expect_text out '^task 1: .* second 1'
  expect_probed

  # Only the first task has the terminal, and its standard error is that too.
  mkfifo keyboard && chmod 666 keyboard
  expect_same probe sh -c 'script -qec "srun -N2 --pty OPTION ./app" /dev/null <>keyboard'
  expect_text out 'on a terminal'
  expect_text out $'fabric-diag: .*OK.*\r$'
  expect_probed
  expect_nothing_running
}
slow_scenario sruns_options -n 2

exclusive_and_concurrent_steps() {
  # Each step holds half the job's CPUs until the other has started.
  cat >meet <<'MEET'
#!/bin/bash
touch "arrived.$SLURM_JOB_ID.$1"
until [[ -e arrived.$SLURM_JOB_ID.left && -e arrived.$SLURM_JOB_ID.right ]]; do sleep 0.05; done
exec ./app "$1"
MEET
  chmod +x meet
  expect_same probe salloc -N2 -n8 --exclusive OPTION bash -c '
    srun --exclusive -N2 -n2 -c2 ./meet left >left &
    srun --exclusive -N2 -n2 -c2 ./meet right >right </dev/null
    wait $!; status=$?; cat left right; exit $status'
  expect_lines err '^fabric-diag: (OK|WARNING)' 2
  local step
  for step in fabric-diag-2/step-*; do expect_probed "${step##*-}"; done
  expect_equal "$(echo fabric-diag-2.private/probes/*.json | wc -w)" 1
  expect_nothing_running
}
scenario exclusive_and_concurrent_steps -n 2

# expect_component JOB STEP NODES JQ_CONDITION: its own tasks left their snapshots.
expect_component() {
  local report=fabric-diag-$1/step-$2/report.json
  jq -e "$4" "$report" || fail "$report does not meet $4: $(jq -c .findings "$report")"
  as_user fabric-diag report --real-names --json "${report%/*}" >real.json || true
  expect_equal "$(jq -r '[.nodes[].name] | join(",")' real.json)" "$3"
}

# Components that share srun's standard input would race for it. Under PMIx they race for one
# abort thread, and Slurm 22.05's srun hangs about one time in twenty, plugin or not.
heterogeneous_jobs() {
  local probed='.verdict == "ok" and .coverage.pairs_measured == 2'
  expect_same env srun OPTION --mpi=none -w 'cn[1-2]' -i input ./app one : -w cn3 -i input ./app two
  expect_component 3 0 cn1,cn2 '.verdict == "ok"'
  expect_component 4 0 cn3 '.verdict == "ok"'

  # One MPI world over both components, and then a step on the second alone.
  cat >steps <<STEPS
mkdir -p elsewhere && cd elsewhere
srun --mpi=pmi2 $PROGRAMS/hello-mpich greet : $PROGRAMS/hello-mpich
srun --fabric-diag=off --mpi=none true : true
srun --het-group=1 ../app
STEPS
  expect_same probe salloc OPTION -N1 -w cn1 : -N2 -w 'cn[2-3]' bash steps
  expect_text out '^hello from 3 ranks'
  expect_lines err '^fabric-diag: OK' 3
  expect_component 7 0 cn1 '.verdict == "ok"'
  expect_component 8 0 cn2,cn3 "$probed"
  expect_equal "$(echo fabric-diag-7/step-* fabric-diag-8/step-* | wc -w)" 3

  # A heterogeneous step in an ordinary job.
  expect_same env salloc -N3 OPTION srun --mpi=none -N1 -n1 -i input ./app one : -N2 -n2 -i input ./app two
  expect_component 10 0 cn1,cn2,cn3 '.verdict == "ok"'
  expect_nothing_running
}
slow_scenario heterogeneous_jobs -n 3

jobs_have_ended() { [[ -z $(squeue -h) ]]; }

arrays_and_requeues() {
  write_application
  # Each element runs the application both ways. The second requeues itself once.
  cat >job.sh <<'JOB'
#!/bin/bash
name=$SLURM_ARRAY_TASK_ID.${SLURM_RESTART_COUNT:-0}
srun ./app <input >"with.$name"; echo $? >>"with.$name"
srun --fabric-diag=off ./app <input >"without.$name"; echo $? >>"without.$name"
[[ $name != 2.0 ]] || { scontrol requeue "1_2" && sleep 60; }
JOB
  as_user sbatch -N2 --array=1-2%1 --requeue --fabric-diag=probe job.sh
  eventually eval '[[ -e without.2.0 && $(squeue -h -o %T) == PENDING ]]'
  # Slurm would hold it back for as long as a credential lasts. slurmd needs a new second.
  sleep 2
  scontrol update job=1_2 StartTime=now
  eventually jobs_have_ended

  local name folder
  for name in 1.0 2.0 2.1; do
    expect_lines "with.$name" '^7$|some input' 3
    diff <(sort "without.$name") <(sort "with.$name")
  done
  # The last element keeps the array's id.
  for folder in fabric-diag-{2,1,1-r1}; do
    expect_equal "$(jq -c '[.verdict, .coverage.pairs_measured]' "$folder"/step-[0-9]*/report.json)" \
      '["ok",2]'
    [[ -e $folder/step-batch/report.json ]]
  done
  expect_no_drained_node
}
slow_scenario arrays_and_requeues -n 2

a_batch_job_without_exports() {
  write_application
  batch -N2 --export=NONE <<<'srun ./app <input'
  mv out out.without
  batch -N2 --export=NONE --fabric-diag=probe <<<'srun ./app <input'
  expect_status 7
  expect_lines out 'some input' 2
  diff <(applications_lines out.without) <(applications_lines out)
  expect_report '(.nodes | length) == 2'
  expect_report '(.nodes | length) == 1' batch

  # A relative folder is relative to the job, wherever the script goes and however it got there.
  as_user mkdir -p deep/real/sub
  as_user ln -s deep/real link
  batch -N2 --export=NONE --chdir="$PWD/link" --output="$PWD/job.out" --fabric-diag=env,dir=../reports \
    <<<'cd sub && srun true'
  expect_equal "$(echo deep/reports/fabric-diag-3/step-*)" \
    "deep/reports/fabric-diag-3/step-0 deep/reports/fabric-diag-3/step-batch"
}
slow_scenario a_batch_job_without_exports -n 2
