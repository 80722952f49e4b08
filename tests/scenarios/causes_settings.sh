# shellcheck shell=bash disable=SC2016
# Causes in the user's settings, limits and launch, each beside its healthy twin.

# job MODE [VARIABLE=VALUE]... [SRUN_OPTION]...: one task a node that only starts and stops MPI.
# Under `strict` the application does not run into a fault itself.
job() {
  local mode=$1 variables=()
  shift
  while [[ ${1:-} == [A-Z]*=* ]]; do variables+=("$1") && shift; done
  run env "${variables[@]}" srun -N"$NODES" --fabric-diag="$mode" "$@" "${APPLICATION:-$PROGRAMS/hello}"
}

over_ucx=(OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "UCX_TLS=tcp,self")
over_ofi=(OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi "OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm")

each_stack_names_its_wire() {
  job probe
  expect_text err '^fabric-diag: OK .*ob1 tcp on fab0;'
  expect_report '.transport.devices == ["fab0"]'
  job probe "${over_ucx[@]}" UCX_NET_DEVICES=fab0
  expect_text err '^fabric-diag: OK .*ucx tcp on fab0;'
  job probe "${over_ofi[@]}" FI_TCP_IFACE=fab0
  expect_text err '^fabric-diag: OK .*ofi tcp;ofi_rxm on fab0;'
  APPLICATION=$PROGRAMS/hello-mpich job probe UCX_TLS=tcp,self UCX_NET_DEVICES=fab0 --mpi=pmi2
  expect_text err '^fabric-diag: OK .*MPICH.*ucx tcp on fab0;'
  expect_report 'all(.findings[]; .id == "nothing-to-compare" or .id == "congestion")'
}
scenario each_stack_names_its_wire -n 2

traffic_on_the_management_network() {
  configure <<<'expect: {devices: [fab0]}'
  job probe OMPI_MCA_btl_tcp_if_include=mgmt0
  expect_findings 'transport-fallback node1,node2'
  expect_report '.transport.devices == ["mgmt0"]'
  expect_text err 'export OMPI_MCA_btl_tcp_if_include=fab0'
  job env OMPI_MCA_btl_tcp_if_include=10.77.0.0/24
  expect_findings 'transport-fallback node1,node2'
  job probe
  expect_findings
  configure <<<'{expect: {devices: [fab0]}, silence: [transport-fallback]}'
  job env OMPI_MCA_btl_tcp_if_include=mgmt0
  expect_report '.verdict == "ok"'
}
slow_scenario traffic_on_the_management_network -n 2

a_setting_names_what_is_not_there() {
  job probe,strict "${over_ucx[@]}" UCX_NET_DEVICES=mlx5_9:1
  expect_findings 'bad-transport-setting node1,node2'
  expect_report '.verdict == "fault"'
  expect_text err 'UCX_NET_DEVICES names mlx5_9:1'
  APPLICATION=true job env FI_PROVIDER=verbs
  expect_findings 'bad-transport-setting node1,node2'
  on_node 1 sh -c 'ip link add name ib7 up type bridge && ip addr add 10.79.0.1/24 dev ib7'
  APPLICATION=true job env OMPI_MCA_btl_tcp_if_include=ib7
  expect_findings 'bad-transport-setting node2'
}
scenario a_setting_names_what_is_not_there -n 2

launcher_and_library_disagree() {
  job probe,strict --mpi=none
  expect_findings 'launcher-mismatch node1,node2'
  expect_text err 'srun --mpi=pmix'
  APPLICATION=$PROGRAMS/hello-mpich job probe,strict --mpi=pmix
  expect_findings 'launcher-mismatch node1,node2'
  expect_text err 'rank 0 of 1'
  APPLICATION=$PROGRAMS/hello-mpich job env --mpi=pmix
  expect_findings 'launcher-mismatch node1,node2'
  expect_text err 'srun --mpi=pmi2'
  APPLICATION=true job probe,strict --mpi=none
  expect_status 0
  expect_findings
}
scenario launcher_and_library_disagree -n 2

a_known_message_names_its_cause() {
  local abort=(LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=abort-in-init SABOTAGE_NODE=cn2)
  job probe,strict "${abort[@]}" 'SABOTAGE_MESSAGE=cxip_gen_auth_key failed: -38'
  expect_findings 'startup-failure node2'
  expect_text err 'single_node_vni'
  echo 'signatures: [{match: on fire, cause: it is too hot, advice: call the desk}]' >"$LAB/site.yaml"
  configure <<<"signatures_file: $LAB/site.yaml"
  job probe,strict "${abort[@]}"
  expect_text err 'it is too hot'
  expect_text err 'call the desk'
}
scenario a_known_message_names_its_cause -n 2

parameter_checks_are_off() {
  job probe OMPI_MCA_mpi_param_check=0
  expect_findings 'param-check-off node1'
  expect_text err 'MPI_Cart_rank'
  as_user mkdir .openmpi
  echo 'mpi_param_check = false' >.openmpi/mca-params.conf
  job env
  expect_findings 'param-check-off node1'
  job env OMPI_MCA_mpi_param_check=1
  expect_findings
}
scenario parameter_checks_are_off -n 1

# limited OPTION VALUE: a job from a shell with that soft limit.
limited() {
  run bash -c "ulimit -S $1 $2 && exec srun -N2 -n8 --fabric-diag=env true"
}

limits_are_too_low() {
  limited -n 64
  expect_findings 'nofile-low node1,node2'
  limited -l 64
  expect_findings
  configure <<<'expect: {devices: [fab0]}'
  fake_ib 1 && fake_ib 2
  limited -l 64
  expect_findings 'memlock-low node1,node2'
  expect_text err 'submitting shell'
}
scenario limits_are_too_low -n 2

# Two sockets of one CPU each, with fab0 on the second.
two_socket_topology() {
  lstopo-no-graphics --input 'pack:2 [numa] core:1 pu:1' --of xml - |
    awk '/type="PU" os_index="1"/ { second = 1 }
         { print }
         second && /<\/object>/ { second = 0; print "<object type=\"OSDev\" name=\"fab0\" osdev_type=\"2\"/>" }'
}

ranks_are_badly_placed() {
  (($(nproc) > 1)) || skip "needs two CPUs"
  local APPLICATION=true
  job env --ntasks-per-node=2 --cpu-bind=map_cpu:0,0
  expect_findings 'binding-overlap node1,node2'
  job env --ntasks-per-node=2 --cpu-bind=map_cpu:0,1
  expect_findings
  job env OMP_NUM_THREADS=2 --cpu-bind=map_cpu:0
  expect_findings 'binding-overlap node1,node2'
  two_socket_topology >sockets.xml
  job env HWLOC_XMLFILE="$PWD/sockets.xml" --exclusive --cpu-bind=map_cpu:0
  expect_findings 'nic-far node1,node2'
  job env HWLOC_XMLFILE="$PWD/sockets.xml" --exclusive --cpu-bind=map_cpu:1
  expect_findings
}
scenario ranks_are_badly_placed -n 2 -c TaskPlugin=task/affinity

explain_knows_every_finding() {
  run fabric-diag explain memlock-low
  expect_status 0
  expect_text out 'ulimit -l unlimited'
  expect_no_text out 'nofile-low'
  run fabric-diag explain
  expect_text out '^slow-node +[A-Z]'
  run fabric-diag explain memlock
  expect_status 3
  expect_text err 'memlock-low'
}
scenario explain_knows_every_finding -n 1
