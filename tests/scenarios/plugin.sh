# shellcheck shell=bash disable=SC2016
# The option on srun, sbatch and salloc.

env_mode_leaves_a_report() {
  run srun -N3 --fabric-diag=env "$PROGRAMS/hello" greet
  expect_status 0
  expect_equal "$(<out)" "hello from 3 ranks"
  expect_lines err . 1
  expect_text err '^fabric-diag: OK on 3 nodes .*Open MPI'
  expect_report '.schema == 1 and .verdict == "ok" and [.nodes[].name] == ["node1", "node2", "node3"]'
  expect_report '.environment.OMPI_MCA_btl_tcp_if_include == "fab0"'
  expect_text "$(step_folder)/report.txt" 'mpic(xx|\+\+).* -o '
  expect_text "$(step_folder)/report.txt" 'srun .*--overlap'
  [[ ! -e $(step_folder)/mpi-fabric-probe.tsv ]]
  expect_equal "$(stat -c %a fabric-diag-1.private)" 700
  expect_equal "$(find fabric-diag-1* ! -user labuser)" ""
  expect_nothing_running
}
scenario env_mode_leaves_a_report -n 3

a_bad_value_is_refused_at_submission() {
  local command
  for command in "srun --fabric-diag=prob true" "salloc --fabric-diag=env,budget=soon true" \
    "sbatch --fabric-diag=probe,fast --wrap=true"; do
    # shellcheck disable=SC2086
    run $command
    expect_failure
    expect_text err 'env, probe or off.*budget=SECONDS, dir=PATH, ppn=N, tests=LIST, strict and quiet'
  done
  expect_equal "$(squeue -h -t all)" ""
}
scenario a_bad_value_is_refused_at_submission -n 1

nothing_happens_unless_asked() {
  run srun -N2 true
  expect_equal "$(<err)" ""
  batch -N2 --fabric-diag=probe <<<'srun --fabric-diag=off true'
  expect_equal "$(<out)" ""
  expect_equal "$(echo fabric-diag-*/step-*)" "fabric-diag-2.private/step-batch fabric-diag-2/step-batch"
}
scenario nothing_happens_unless_asked -n 2

sbatch_probes_once_for_the_same_nodes_and_environment() {
  batch <<SCRIPT
#SBATCH --nodes=3
#SBATCH --fabric-diag=probe
export OMPI_MCA_btl=tcp,self,vader
srun $PROGRAMS/hello greet
mkdir elsewhere && cd elsewhere
srun $PROGRAMS/hello greet
export OMPI_MCA_btl=tcp,self
srun $PROGRAMS/hello greet
srun --nodelist=cn[2-3] -N2 -n2 $PROGRAMS/hello greet
SCRIPT
  expect_status 0
  expect_lines out '^hello from' 4
  expect_lines out '^fabric-diag: OK' 4
  # Each probe takes the step id after its application's.
  expect_equal "$(echo fabric-diag-1/*/*.tsv | grep -o 'step-[0-9]' | xargs)" "step-0 step-3 step-5"
  expect_report '.coverage.pairs_measured == 6 and .coverage.pairs_total == 6' 0
  expect_report '.environment.OMPI_MCA_btl == "tcp,self,vader" and .verdict == "ok"' 2
  expect_report '[.nodes[].name] == ["node2", "node3"] and .coverage.pairs_total == 2' 5
  expect_report '.verdict == "ok"' batch
  expect_lines fabric-diag-1/step-0/mpi-fabric-probe.tsv $'^[0-2]\tnode[1-3]\t[0-2]\tnode[1-3]\t.*\tok' 6
}
scenario sbatch_probes_once_for_the_same_nodes_and_environment -n 3

salloc_hands_the_option_to_srun() {
  run salloc -N2 --fabric-diag=probe,quiet,ppn=2,dir='my reports' srun "$PROGRAMS/hello"
  expect_status 0
  expect_no_text err fabric-diag
  cd 'my reports' || return
  expect_report '.verdict == "ok" and .coverage.pairs_measured == 4'
}
scenario salloc_hands_the_option_to_srun -n 2

mpirun_is_probed_on_all_nodes() {
  batch -N3 --fabric-diag=probe <<SCRIPT
mpirun.openmpi --mca btl tcp,self -x UCX_TLS=tcp,self -n 3 --map-by node $PROGRAMS/hello greet >result
mpirun.mpich -genv UCX_NET_DEVICES fab0 -n 3 -ppn 1 $PROGRAMS/hello-mpich greet >>result
SCRIPT
  expect_status 0
  expect_equal "$(<result)" $'hello from 3 ranks\nhello from 3 ranks'
  expect_text out '^fabric-diag: OK on 3 nodes \(Open MPI'
  expect_text out '^fabric-diag: OK on 3 nodes \(MPICH'
  expect_report '.coverage.pairs_measured == 6 and .environment.OMPI_MCA_btl == "tcp,self"' 0
  expect_report '.coverage.pairs_measured == 6 and .transport.devices == ["fab0"]' 4
}
scenario mpirun_is_probed_on_all_nodes -n 3

mpirun_in_env_mode_covers_its_own_node() {
  batch -N3 --fabric-diag=env <<<"mpirun.openmpi -n 3 --map-by node $PROGRAMS/hello"
  expect_lines out '^fabric-diag: OK on 3 nodes' 1
  expect_report '(.nodes | length) == 3'
}
scenario mpirun_in_env_mode_covers_its_own_node -n 3

a_single_node_mpirun_says_why_there_was_no_probe() {
  batch -N1 -n2 --fabric-diag=probe <<<"mpirun.openmpi -n 2 $PROGRAMS/hello"
  expect_status 0
  expect_report '.verdict == "incomplete"' batch
  expect_text "$(step_folder batch)/report.txt" 'fabric-diag run'
}
scenario a_single_node_mpirun_says_why_there_was_no_probe -n 1

strict_stops_the_application_on_a_fault() {
  run srun -N3 --fabric-diag=probe,strict echo started
  expect_status 0
  expect_lines out started 3
  slow_node 2 50mbit
  run srun -N3 --fabric-diag=probe,strict echo started
  expect_failure
  expect_no_text out started
  expect_text err 'slow-node.*cn2'
  eventually job_has_ended 2
  run env UCX_NET_DEVICES=mlx5_9:1 srun -N3 --mpi=pmi2 --fabric-diag=env,strict \
    "$PROGRAMS/hello-mpich" greet
  expect_status 2
  expect_text err 'not started'

  # The refused step gives its CPUs back, even from a node that lacks the plugin.
  on_node 3 mount --bind /dev/null "$LAB/plugstack.conf"
  batch -N3 <<<'srun --fabric-diag=probe,strict echo started; echo "status $?"; srun echo next'
  expect_no_text out '^started'
  expect_text out '^status 2$'
  expect_lines out '^next' 3
  expect_nothing_running
}
scenario strict_stops_the_application_on_a_fault -n 3

a_hanging_application_has_its_report() {
  as_user srun -N2 --fabric-diag=env sleep 600 2>verdict &
  eventually grep -q 'fabric-diag: OK' verdict
  rm -r fabric-diag-1/step-0
  run fabric-diag report --json fabric-diag-1/step-0
  expect_status 0
  cmp out fabric-diag-1/step-0/report.json
  expect_report '(.nodes | length) == 2'
  run fabric-diag report --real-names fabric-diag-1
  expect_text out 'cn\[1-2\]'
  expect_no_text fabric-diag-1 '\bcn\[?1'
  scancel 1
  expect_nothing_running
}
scenario a_hanging_application_has_its_report -n 2

the_plugin_exports_only_slurms_symbols() {
  local plugin=$PREFIX/lib/fabric-diag/fabric_diag.so
  expect_equal "$(nm -D --defined-only "$plugin" | awk '{print $3}' |
    grep -vE '^(slurm_spank_|(spank_)?plugin_)')" ""
  expect_equal "$(readelf -d "$plugin" | grep NEEDED | grep -vE 'libc\.|libm\.|ld-linux')" ""
}
scenario the_plugin_exports_only_slurms_symbols -n 1
