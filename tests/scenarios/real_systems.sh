# shellcheck shell=bash disable=SC2016
# What the replicas of tests/replicas assume of a real Open MPI.

probe_hello() { run srun -N2 --fabric-diag=probe "$PROGRAMS/hello"; }

set_link_layer() {
  echo "$1" | tee "$LAB"/ib/cn{1,2}/mlx5_0/ports/1/link_layer >/dev/null
}

vendors_habits_are_no_alarm() {
  # Mellanox's parameter file: UCX carries TCP too, since ob1 has no btl.
  printf '%s\n' 'btl = self' 'pml_ucx_tls = any' 'pml_ucx_devices = any' >platform.conf
  OMPI_MCA_mca_base_param_files=$PWD/platform.conf UCX_NET_DEVICES=fab0 probe_hello
  expect_report '.verdict == "ok" and .transport.summary == "ucx tcp on fab0"'

  fake_ib 1 && fake_ib 2
  NCCL_IB_HCA=mlx5_0 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp probe_hello
  expect_report 'all(.findings[] | select(.id == "transport-fallback"); .severity == "note")'
  expect_text "$(step_folder)/report.txt" 'NCCL probably carries its data'

  set_link_layer Ethernet
  ulimit -S -l 64
  probe_hello
  expect_report '.verdict == "ok"'
}
slow_scenario vendors_habits_are_no_alarm -n 2
