# shellcheck shell=bash disable=SC2016
# Whatever goes wrong for fabric-diag, the application runs as it would without it.

# Shows its input, environment, open files and signal state, and exits with 7.
write_application() {
  cat >app <<'APP'
#!/bin/bash
if ((SLURM_PROCID == 0)); then
  cat
  env | cut -d= -f1 | grep -v SLURM_SPANK_OPTION_ | sort
  env | grep -vE '^_?(SLURM|PMIX)' | sort
  ls /proc/self/fd
  grep -E '^Sig(Blk|Ign)' /proc/self/status
  echo "to standard error" >&2
fi
exit 7
APP
  chmod +x app
  echo "some input" >input
}

# expect_untouched OPTION MESSAGE_REGEX [VARIABLE=VALUE]...
expect_untouched() {
  [[ -e app ]] || write_application
  run env "${@:3}" srun -N2 ./app <input
  mv out out.without
  grep -v '^srun: error' err >err.without
  run env "${@:3}" srun -N2 --fabric-diag="$1" ./app <input
  expect_status 7
  diff out.without out
  expect_text err "$2"
  grep -v '^srun: error' err >err.with
  expect_equal "$(grep -vE '^fabric-diag: ' err.with)" "$(<err.without)"
  expect_lines err.with '^fabric-diag: ' 1
}

when_all_is_well() {
  expect_untouched env '^fabric-diag: OK'
  expect_untouched probe '^fabric-diag: OK'
  expect_nothing_running
}
scenario when_all_is_well -n 2

when_the_folder_is_unwritable_or_full() {
  expect_untouched probe,strict,dir=/usr 'cannot create /usr/fabric-diag-[0-9]+: Permission denied'
  mkdir full
  mount -t tmpfs -o size=64k,mode=777 tmpfs full
  head -c 64k /dev/zero >full/filler
  expect_untouched probe,dir=full 'No space left on device'
}
scenario when_the_folder_is_unwritable_or_full -n 2

when_the_configuration_is_broken() {
  configure <<<$'expect:\n  bandwith: 100'
  expect_untouched probe,strict 'config.yaml:2: expect.bandwith: unknown key'
}
scenario when_the_configuration_is_broken -n 2

when_the_command_is_missing_or_crashes() {
  echo "optional $PREFIX/lib/fabric-diag/fabric_diag.so command=$PWD/stand-in" >"$LAB/plugstack.conf"
  expect_untouched probe,strict 'cannot run .*/stand-in: No such file'
  printf '#!/bin/sh\nkill -SEGV $$\n' >stand-in && chmod +x stand-in
  expect_untouched probe,strict 'ended unexpectedly'
  printf '#!/bin/sh\nexec sleep 600\n' >stand-in
  expect_untouched probe,budget=1 'did not finish in time'
  expect_nothing_running
}
scenario when_the_command_is_missing_or_crashes -n 2

when_the_probe_crashes() {
  write_application
  run env LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=crash-in-init \
    srun -N2 --fabric-diag=probe ./app <input
  expect_status 7
  expect_text out 'some input'
  expect_lines err '^fabric-diag: ' 1
  expect_text err 'startup-failure'
  expect_nothing_running
}
scenario when_the_probe_crashes -n 2

when_the_job_is_cancelled_during_the_probe() {
  as_user env LD_PRELOAD="$PROGRAMS/saboteur.so" SABOTAGE=hang-in-init \
    srun -N2 --fabric-diag=probe echo started >out 2>err &
  eventually pgrep -u labuser -f fabric-diag-loader\ run
  scancel 1
  wait $! && fail "srun succeeded"
  expect_no_text out started
  expect_no_text err 'startup-'
  expect_nothing_running
  expect_equal "$(sinfo -h -t drain,down -o %N)" ""
}
scenario when_the_job_is_cancelled_during_the_probe -n 2

when_ctrl_c_ends_the_probe() {
  cat >steps <<'STEPS'
set -m
LD_PRELOAD=$1 SABOTAGE=hang-in-init srun echo first &
until pgrep -f 'fabric-diag-loader ru[n]' >/dev/null; do sleep 0.05; done
kill -INT -- -$!
wait
STEPS
  run salloc -N2 --fabric-diag=probe bash steps "$PROGRAMS/saboteur.so"
  expect_report '.verdict == "incomplete" and (.probe.problem | test("interrupted"))'
  expect_lines out first 2
  expect_equal "$(ls fabric-diag-1.private/probes)" step-0.json
  expect_nothing_running
}
scenario when_ctrl_c_ends_the_probe -n 2

when_a_library_path_holds_foreign_libraries() {
  mkdir foreign
  local name
  for name in libstdc++.so.6 libhwloc.so.15 libyaml-cpp.so.0.7 libfmt.so.9; do
    cp "$PROGRAMS/saboteur.so" "foreign/$name"
  done
  # MPI itself would need the real hwloc, so this is `env`.
  run env LD_LIBRARY_PATH="$PWD/foreign" srun -N2 --mpi=none --fabric-diag=env true
  expect_status 0
  expect_report '(.nodes | length) == 2 and .node_kinds[0].cores > 0'
}
scenario when_a_library_path_holds_foreign_libraries -n 2
