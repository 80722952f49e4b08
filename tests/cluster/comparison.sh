# shellcheck shell=bash
# Runs a job with and without the option, and compares all that the application can see.

# Each task shows its input, environment, limits, open files and signal state, and exits with 7.
write_application() {
  cat >app <<'APP'
#!/bin/bash
PATH=/usr/bin:/bin
{
  echo "$# arguments: $* in $PWD"
  [[ -t 0 ]] && echo "on a terminal" || cat
  env | cut -d= -f1 | grep -v SLURM_SPANK_OPTION_
  env | grep -vE '^_?(SLURM|PMIX|OMPI_MCA_orte_precondition)' # these hold the job's id
  env | grep -E '^SLURM_[A-Z_]*(TASKS|PROCS|LOCALID|NODES|NODELIST|CPUS|MEM|LABELIO|RLIMIT)' |
    grep -v SLURM_SPANK_
  # Slurm 24.11 leaves one of its own open, under a number that varies.
  readlink /proc/self/fd/* | tr -d 0-9
  grep -E '^(Sig(Blk|Ign)|Umask|Cpus_allowed_list)' /proc/self/status
  cat /proc/self/limits
} | sed -u "s/^/task $SLURM_PROCID: /"
echo "to standard error" >&2
exit 7
APP
  chmod +x app
  echo "some input" >input
}

# What is left of FILE without fabric-diag's lines, and Slurm's, which name ids.
applications_lines() { sed -E '/fabric-diag: |^(  |srun: |salloc: )/d' "$1" | sort; }

# expect_same VALUE COMMAND...: the word OPTION in it stands for --fabric-diag=VALUE, or for nothing.
# Both runs must end with the application's status. `out` and `err` are those with the option.
expect_same() {
  [[ -e app ]] || write_application
  local with=("${@:2}")
  with=("${with[@]//OPTION/"--fabric-diag=$1"}")
  local word without=()
  for word in "${@:2}"; do [[ $word == OPTION ]] || without+=("${word//OPTION/}"); done

  run_application "${without[@]}"
  mv out out.without && mv err err.without
  run_application "${with[@]}"
  diff <(applications_lines out.without) <(applications_lines out)
  diff <(applications_lines err.without) <(applications_lines err)
}

run_application() {
  run timeout --foreground 100 "$@" <input >/dev/null
  echo "\$ $*" && cat err
  expect_status 7
  expect_text out 'task 0: . arguments'
}

# expect_probed [STEP]: the newest job has a whole report of two nodes.
expect_probed() {
  expect_report '(.nodes | length) == 2 and .coverage.pairs_measured == 2 and
    all(.findings[]; .id != "snapshot-missing" and .id != "probe-not-run")' "$@"
}

# unshare_folder FOLDER: each node gets an empty one of its own.
unshare_folder() {
  local node
  as_user mkdir -p "$1"
  for ((node = 1; node <= NODES; node++)); do
    on_node $node mount -t tmpfs -o mode=777 tmpfs "$PWD/$1"
  done
}

# without_prebuilt_probes: the plugin uses a copy of the installation that has to compile.
without_prebuilt_probes() {
  cp -r "$PREFIX" "$LAB/bare"
  rm "$LAB"/bare/libexec/fabric-diag/probe-*.so
  sed -i "s|\$| command=$LAB/bare/bin/fabric-diag|" "$LAB/plugstack.conf"
}

expect_no_drained_node() { expect_equal "$(sinfo -h -t drain -o %N)" ""; }
