# shellcheck shell=bash disable=SC2016
# The .deb and the .rpm, installed on layers over /usr and /var/lib that only the cluster sees.

# layer FOLDER NAME: writes go to $LAB/layers/NAME.
layer() {
  mkdir -p "$LAB/layers/$2"{,.work}
  mount -t overlay -o "lowerdir=$1,upperdir=$LAB/layers/$2,workdir=$LAB/layers/$2.work" layer "$1"
}

on_all_nodes() {
  local node
  for ((node = 1; node <= NODES; node++)); do on_node $node "$@"; done
}

hide_everywhere() {
  local folder
  for folder in "$@"; do
    on_all_nodes mount -t tmpfs hidden "$folder"
    mount -t tmpfs hidden "$folder"
  done
}

files_in() { find "$1" -type f -printf '%P %m\n' | sort; }

# main_job_from FOLDER: with that laid over /usr on every node.
main_job_from() {
  local mount=(mount -t overlay -o "lowerdir=$1:/usr" package /usr)
  "${mount[@]}"
  on_all_nodes "${mount[@]}"
  run srun -N3 --fabric-diag=probe "$PROGRAMS/hello" greet
  expect_equal "$(<out)" "hello from 3 ranks"
  expect_findings 'slow-node node2'
  run /usr/bin/fabric-diag bundle "$(step_folder)"
  expect_status 0
  on_all_nodes umount --lazy /usr
  umount --lazy /usr
}

install_deb() { dpkg --log=/dev/null --no-triggers --path-include='*' --install "$1"; }

packages_install_and_run_the_main_job() {
  local release deb rpm version
  release=$(slurmd -V | grep -oE '[0-9]+\.[0-9]+')
  version=$(fabric-diag --version | cut -d' ' -f2)+slurm$release-1
  layer /usr usr
  layer /var/lib var
  (umask 077 && HOME=$LAB/tmp cpack --config "$BUILD_DIR/CPackConfig.cmake" -B packages)
  deb=$(echo packages/*.deb) rpm=$(echo packages/*.rpm)
  expect_equal "$(dpkg-deb --field "$deb" Version)" "$version"
  expect_equal "$(rpm -qp --queryformat '%{VERSION}-%{RELEASE}' "$rpm")" "$version"
  { dpkg-deb --field "$deb" Depends Recommends && rpm -qp --requires "$rpm"; } >needs
  expect_text needs "^slurm >= $release\$"
  expect_lines needs 'libhwloc' 2
  expect_lines needs 'libsqlite3' 2
  expect_no_text needs 'mpi|pmi|ucx|libfabric'
  hide_everywhere "$BUILD_DIR" "$SOURCE_DIR" "$PREFIX"

  # Any other release of Slurm is refused.
  cp /var/lib/dpkg/status status
  local other
  for other in 20.11.9 99.05.1; do
    sed "/^Package: slurm-wlm-basic-plugins\$/,/^\$/s/^Version: .*/Version: $other/" status >/var/lib/dpkg/status
    install_deb "$deb" 2>refusal && fail "it installs with Slurm $other"
    expect_text refusal "slurm-wlm-basic-plugins on system is $other"
  done
  cp status /var/lib/dpkg/status
  install_deb "$deb"

  # The two hold the same files, all root's and readable by all, and none under /etc.
  rpm --root "$PWD/rpm-root" --install --nodeps "$rpm"
  diff <(files_in "$LAB/layers/usr") <(files_in rpm-root/usr)
  expect_equal "$(find "$LAB/layers/usr" rpm-root/usr -mindepth 1 ! \( -user root -perm -444 ! -perm /6022 \))" ""
  expect_equal "$({ dpkg --listfiles fabric-diag && rpm -qpl "$rpm"; } | grep -vE '^/(\.|usr|usr/.*)$')" ""
  ls /usr/share/man/man{1/fabric-diag.1,5/fabric-diag-config.5,8/fabric-diag-plugin.8}.gz \
    /usr/share/bash-completion/completions/fabric-diag

  cp -a "$LAB/layers/usr" deb-usr
  dpkg --log=/dev/null --no-triggers --remove fabric-diag
  expect_equal "$(files_in "$LAB/layers/usr")" ""
  umount --lazy /usr

  echo "include /usr/share/fabric-diag/plugstack.conf" >"$LAB/plugstack.conf"
  slow_node 2 100mbit
  main_job_from "$PWD/deb-usr"
  main_job_from "$PWD/rpm-root/usr"
  # The line that is left in plugstack.conf stops no job.
  run srun -N3 true
  expect_status 0
}
slow_scenario packages_install_and_run_the_main_job -n 3

the_man_pages_and_completion_know_the_command() { "$SOURCE_DIR/tests/manual-pages" "$PREFIX/bin/fabric-diag"; }
scenario the_man_pages_and_completion_know_the_command -n 1
