# shellcheck shell=bash disable=SC2016
# The probe under each MPI library, transport and launcher.

use_open_mpi_over_ucx() {
  export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any \
    UCX_TLS=tcp,self UCX_NET_DEVICES=fab0
}

use_open_mpi_over_libfabric() {
  export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm' \
    FI_TCP_IFACE=fab0
}

# As `module load` would. The runtime has no headers, so the application is the one built for
# MPICH, whose ABI it shares.
use_intel_mpi() {
  local root=${INTEL_MPI_ROOT:-}
  [[ -e $root/lib/libmpi.so.12 ]] || skip "INTEL_MPI_ROOT names no Intel MPI runtime"
  mkdir abi
  ln -s "$root/lib/libmpi.so.12" abi/libmpich.so.12
  export I_MPI_ROOT=$root PATH=$root/bin:$PATH LD_LIBRARY_PATH=$PWD/abi:$root/lib \
    FI_PROVIDER_PATH=$root/lib FI_TCP_IFACE=fab0
}

# expect_stack STEP LIBRARY_REGEX NAME=VALUE...: all pairs were measured over fab0, by ranks that
# had loaded this library, which said these things of itself.
expect_stack() {
  local word
  expect_report '.verdict == "ok" and .transport.devices == ["fab0"] and
    .coverage.pairs_measured == .coverage.pairs_total' "$1"
  expect_report '[.probe.by_node[] | select(.name == "library loaded").groups[].value] |
    length == 1 and (.[0] | test("'"$2"'"))' "$1"
  for word in "${@:3}"; do
    expect_report 'any(.transport.library[]; "\(.name)=\(.value)" == "'"$word"'")' "$1"
  done
}

# expect_launch METHOD [STEP]
expect_launch() { expect_report ".probe.launch_method == \"$1\"" "${2:-0}"; }

# `run` files its report under the id that its own step got.
last_step() { find "$(dirname "$(step_folder)")" -name 'step-[0-9]*' | sed 's/.*-//' | sort -n | tail -n 1; }

# without_plugin COMMAND...
without_plugin() {
  mv "$LAB/plugstack.conf" "$LAB/plugstack.off"
  "$@"
  mv "$LAB/plugstack.off" "$LAB/plugstack.conf"
}

# probe_both_ways SRUN_MPI PROGRAM LIBRARY_REGEX WORD...: by the option, and by `run` alone.
probe_both_ways() {
  run srun -N2 --mpi="$1" --fabric-diag=probe "$PROGRAMS/$2" greet
  expect_equal "$(<out)" "hello from 2 ranks"
  expect_stack 0 "${@:3}"
  without_plugin run salloc -N2 fabric-diag run --program "$PROGRAMS/$2"
  expect_status 0
  expect_stack 0 "${@:3}"
  expect_launch "srun --mpi=$1"
}

open_mpi_over_each_transport() {
  probe_both_ways pmix hello '/libmpi.so.40' pml=ob1 btl=tcp
  (use_open_mpi_over_ucx &&
    probe_both_ways pmix hello '/libmpi.so.40' pml=ucx 'ucx transport=tcp/fab0')
  use_open_mpi_over_libfabric
  probe_both_ways pmix hello '/libmpi.so.40' pml=cm mtl=ofi 'libfabric provider=tcp;ofi_rxm'
}
slow_scenario open_mpi_over_each_transport -n 2

mpich() {
  export UCX_NET_DEVICES=fab0
  probe_both_ways pmi2 hello-mpich '/libmpich.so.12' 'ucx transport=tcp/fab0'
  expect_report '.mpi | startswith("MPICH ")'
}
scenario mpich -n 2

intel_mpi_under_srun() {
  use_intel_mpi
  I_MPI_PMI_LIBRARY=$(ldconfig -p | sed -n 's/.*libpmi2.so.0 .*=> //p')
  [[ -n $I_MPI_PMI_LIBRARY ]] || skip "Slurm's libpmi2 is not installed"
  export I_MPI_PMI_LIBRARY
  probe_both_ways pmi2 hello-mpich '/libmpi.so.12' 'libfabric provider=tcp'
  expect_report '.mpi | startswith("Intel MPI ")'
}
scenario intel_mpi_under_srun -n 2

intel_mpi_under_its_own_launcher() {
  use_intel_mpi
  unset FI_TCP_IFACE
  batch -N2 --fabric-diag=probe <<SCRIPT
mpirun -genv FI_TCP_IFACE fab0 -n 2 -ppn 1 -env I_MPI_FABRICS=shm:ofi $PROGRAMS/hello-mpich greet
SCRIPT
  expect_text out '^hello from 2 ranks'
  expect_text out '^fabric-diag: OK on 2 nodes \(Intel MPI'
  expect_stack 0 '/libmpi.so.12' 'libfabric provider=tcp'
  expect_launch mpirun
  expect_report '.step.launcher_settings == {FI_TCP_IFACE: "fab0", I_MPI_FABRICS: "shm:ofi"}'

  # No application is named here, so the library is that of the launcher on PATH.
  without_plugin run env FI_TCP_IFACE=fab0 salloc -N2 fabric-diag run
  expect_status 0
  expect_stack "$(last_step)" '/libmpi.so.12' 'libfabric provider=tcp'
  expect_launch mpirun "$(last_step)"
  expect_nothing_running
}
slow_scenario intel_mpi_under_its_own_launcher -n 2

a_cut_pair_is_named_under_ucx_and_libfabric() {
  local stack
  cut_pair 2 3
  for stack in use_open_mpi_over_ucx use_open_mpi_over_libfabric; do
    ($stack && run srun -N4 --fabric-diag=probe true)
    expect_findings 'unreachable-pair node2,node3'
    expect_lines "$(step_folder)/mpi-fabric-probe.tsv" $'\tok(\t|$)' 10
  done
  expect_nothing_running
}
slow_scenario a_cut_pair_is_named_under_ucx_and_libfabric -n 4

the_users_wrapper_compiles_the_probe_once() {
  local program cache=.cache/fabric-diag before
  cp -r "$PREFIX" bare
  rm bare/libexec/fabric-diag/probe-*.so
  export UCX_NET_DEVICES=fab0
  for program in hello:libmpi.so.40 hello-mpich:libmpich.so.12; do
    run salloc -N2 bare/bin/fabric-diag run --budget 250 --program "$PROGRAMS/${program%:*}"
    expect_stack 0 "/${program#*:}"
    before=$(stat -c '%n %i %y' $cache/*)
    # With this variable the compiler cannot find its own parts.
    run env GCC_EXEC_PREFIX=/nowhere/ salloc -N2 bare/bin/fabric-diag run \
      --program "$PROGRAMS/${program%:*}"
    expect_stack 0 "/${program#*:}"
    expect_equal "$(stat -c '%n %i %y' $cache/*)" "$before"
  done
  expect_equal "$(find $cache -type f | wc -l)" 2

  rm $cache/*
  run env GCC_EXEC_PREFIX=/nowhere/ salloc -N2 bare/bin/fabric-diag run
  expect_status 3
  expect_text err 'could not compile the probe: .*error'
  expect_equal "$(ls $cache)" ""
}
slow_scenario the_users_wrapper_compiles_the_probe_once -n 2

without_any_mpi_the_job_goes_on() {
  mkdir bin
  ln -s "$(type -P srun)" "$(type -P scontrol)" "$(type -P fabric-diag)" bin
  run env PATH="$PWD/bin" srun -N2 --fabric-diag=probe /bin/echo started
  expect_status 0
  expect_lines out started 2
  expect_text err 'no MPI was found'
  expect_report '.verdict == "incomplete" and [.nodes[].setup] == [0, 0]'
  without_plugin run salloc -N2 env PATH="$PWD/bin" fabric-diag run
  expect_status 3
  expect_report '.verdict == "incomplete" and [.nodes[].setup] == [0, 0]'
}
scenario without_any_mpi_the_job_goes_on -n 2

# expect_relayed LAUNCHER LIBRARY_REGEX STEP: cn1 to cn3 had two ranks each, and knew their switches.
expect_relayed() {
  expect_stack "$3" "$2"
  expect_launch "$1" "$3"
  expect_report '[.probe.ranks[].node] | group_by(.) | map([.[0], length]) ==
    [["node1", 2], ["node2", 2], ["node3", 2]]' "$3"
  expect_report '[.nodes[].switches[1]] | .[0] == .[1] and .[1] != .[2] and all(. != null)' "$3"
}

the_own_launcher_is_used_when_slurm_offers_no_pmi() {
  mkdir bin
  cat >bin/srun <<SCRIPT
#!/bin/bash
[[ \$1 == --mpi=list ]] && echo none && exit
exec $(type -P srun) "\$@"
SCRIPT
  chmod 755 bin/srun
  export PATH=$PWD/bin:$PATH UCX_NET_DEVICES=fab0
  run salloc -N3 fabric-diag run --ppn 2 --program "$PROGRAMS/hello"
  expect_relayed mpirun /libmpi.so.40 "$(last_step)"
  # Hydra gives every task the first node's variables, and here the host name is no help either.
  on_node 3 hostname third
  echo "10.77.0.3 third" >>"$LAB/hosts/cn3"
  batch -N3 <<<"fabric-diag run --ppn 2 --program $PROGRAMS/hello-mpich"
  expect_relayed mpirun.mpich /libmpich.so.12 "$(last_step)"
  expect_nothing_running
}
slow_scenario the_own_launcher_is_used_when_slurm_offers_no_pmi -n 3 -l 2

the_own_launcher_is_used_when_slurms_pmi_fails() {
  cat >"$LAB/task-prolog" <<'SCRIPT'
#!/bin/bash
for name in "${!PMIX_@}"; do echo "unset $name"; done
SCRIPT
  chmod 755 "$LAB/task-prolog"
  batch -N3 --fabric-diag=probe,ppn=2 <<<"mpirun -n 3 --map-by node $PROGRAMS/hello greet"
  expect_text out '^hello from 3 ranks'
  expect_text out '^fabric-diag: OK on 3 nodes'
  expect_relayed mpirun /libmpi.so.40 0
  expect_nothing_running
}
scenario the_own_launcher_is_used_when_slurms_pmi_fails -n 3 -l 2 -c TaskProlog=@LAB@/task-prolog

the_own_launcher_keeps_to_the_steps_nodes() {
  export UCX_NET_DEVICES=fab0
  mkdir mpich
  ln -s "$(type -P mpirun.mpich)" mpich/mpirun
  ln -s "$(type -P hydra_pmi_proxy)" mpich
  printf '#!/bin/bash\nfor name in "${!PMI@}"; do echo "unset $name"; done\n' >"$LAB/task-prolog"
  chmod 755 "$LAB/task-prolog"
  local path
  for path in "$PATH" "$PWD/mpich:$PATH"; do
    # An srun that makes its own job has none of the variables by which a launcher knows of Slurm.
    run env PATH="$path" srun -N2 --mpi=none --fabric-diag=probe true
    expect_stack 0 /libmpi
    expect_launch mpirun
    run env PATH="$path" salloc -N3 srun -N2 -w 'cn[2-3]' --mpi=none --fabric-diag=probe true
    expect_stack 0 /libmpi
    expect_launch mpirun
    expect_report '[.probe.ranks[].node] | unique == ["node2", "node3"]'
  done
  expect_report '.mpi | startswith("MPICH ")'
}
slow_scenario the_own_launcher_keeps_to_the_steps_nodes -n 3 -c TaskProlog=@LAB@/task-prolog

settings_on_the_launchers_line_reach_the_probe() {
  echo '--mca btl tcp,self' >tuning
  batch -N2 --fabric-diag=probe <<SCRIPT
mpirun --mca btl_tcp_if_include mgmt0 -n 2 --map-by node $PROGRAMS/hello
SCRIPT
  expect_report '.transport.devices == ["mgmt0"] and .step.launcher_settings_visible and
    .step.launcher_settings == {OMPI_MCA_btl_tcp_if_include: "mgmt0"}'
  batch -N2 --export=NONE --fabric-diag=probe <<SCRIPT
export PATH=$PATH UCX_NET_DEVICES=fab0
mpirun.mpich -n 2 -ppn 1 -env UCX_NET_DEVICES mgmt0 $PROGRAMS/hello-mpich
SCRIPT
  expect_report '.transport.devices == ["mgmt0"] and .environment.UCX_NET_DEVICES == "mgmt0"'
  batch -N2 --fabric-diag=env <<<"mpirun --tune tuning -n 2 --map-by node $PROGRAMS/hello"
  expect_report '.step.launcher_settings == {OMPI_MCA_btl: "tcp,self"}'
  batch -N2 --fabric-diag=env <<<"mpirun.mpich -iface fab0 -n 2 -ppn 1 true"
  expect_report '.step.launcher_settings_visible == false'
  expect_text "$(step_folder)/report.txt" 'not visible'
  # The launcher that counts is the one in use, not the one on PATH.
  batch -N2 --fabric-diag=env <<<"mpirun.mpich -n 2 -ppn 1 $PROGRAMS/hello"
  expect_findings 'launcher-mismatch node1,node2'
}
slow_scenario settings_on_the_launchers_line_reach_the_probe -n 2

all_tests_run_under_each_library_and_launcher() {
  local all_timed='.timings | [.collectives.calls[].status, .load.status] == ["timed", "timed", "timed", "timed", "timed"]'
  UCX_NET_DEVICES=fab0 run srun -N2 --mpi=pmi2 --fabric-diag=probe,tests=all "$PROGRAMS/hello-mpich"
  expect_report "(.mpi | startswith(\"MPICH\")) and ($all_timed)"
  expect_findings
  run salloc -N2 --fabric-diag=probe,tests=all,ppn=2 mpirun.openmpi -n 2 --map-by node "$PROGRAMS/hello"
  expect_report ".timings.collectives.ranks == 2 and ($all_timed)"
  expect_findings
  run salloc -N2 --ntasks-per-node=2 --fabric-diag=probe,tests=all mpirun.openmpi -n 4 "$PROGRAMS/hello"
  expect_report ".timings.collectives.ranks == 4 and ($all_timed)"
  expect_findings
  use_intel_mpi
  run salloc -N2 fabric-diag run --program "$PROGRAMS/hello-mpich" --tests all --json
  jq -e "(.mpi | startswith(\"Intel\")) and ($all_timed)" out >/dev/null || fail "$(<err)"
}
slow_scenario all_tests_run_under_each_library_and_launcher -n 2
