# shellcheck shell=bash
# What scenarios run jobs and check results with.

fail() { echo "$*" >&2 && exit 1; }
skip() { echo "$*" && exit 77; }
slurm_release() { slurmd -V | grep -oE '[0-9]+\.[0-9]+'; }
slurm_is_at_least() { printf '%s\n' "$1" "$(slurm_release)" | sort --check=quiet --version-sort; }
needs_slurm() { slurm_is_at_least "$1" || skip "it needs Slurm $1"; }

# run COMMAND...: as the user. Leaves the files out and err, and the exit status in $status.
run() {
  status=0
  as_user "$@" >out 2>err || status=$?
  echo "\$ $* (exit $status)"
  head -c 3000 out err
}

# batch [SBATCH_OPTION]... <SCRIPT: runs it to its end. Its standard output and error are in out.
batch() {
  { echo '#!/bin/bash' && cat; } >job.sh
  rm -f job.out
  local job
  job=$(as_user sbatch --parsable --output=job.out "$@" job.sh)
  eventually job_has_ended "$job" || { describe_stuck_job && return 1; }
  status=$(scontrol show job "$job" | sed -n 's/.* ExitCode=\([0-9]*\):.*/\1/p')
  cp job.out out
  echo "\$ sbatch $* (exit $status)"
  head -c 3000 out
}
job_has_ended() { [[ -z $(squeue -h -j "$1") ]]; }
node_is_drained() { [[ $(sinfo -h -N -t drain -o %N) == "$1" ]]; }
describe_stuck_job() {
  squeue -o '%i %T %r' || true
  tail -n 10 job.out "$LAB/log/slurmctld.log" || true
  ps --forest -u labuser -C slurmstepd,slurmstepd-wlm -o user,stat,etimes,args --cols 160 || true
}

expect_status() { ((status == $1)) || fail "exit status $status, expected $1"; }
expect_failure() { ((status != 0)) || fail "it succeeded"; }
expect_equal() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }
# expect_text FILE REGEX
expect_text() { grep -qE -- "$2" "$1" || fail "$1 lacks /$2/"; }
expect_no_text() { if [[ ! -e $1 ]] || grep -rE -- "$2" "$1"; then fail "$1 is missing or has /$2/"; fi; }
# expect_lines FILE REGEX COUNT
expect_lines() { expect_equal "$(grep -cE -- "$2" "$1")" "$3"; }

# step_folder [STEP]: of the newest job.
step_folder() {
  local jobs
  jobs=$(find . -maxdepth 1 -name 'fabric-diag-*' ! -name '*.private' -type d | sort -V)
  echo "${jobs##*./}/step-${1:-0}"
}

# expect_report JQ_CONDITION [STEP]: on the newest job's report.json.
expect_report() {
  local report
  report=$(step_folder "${2:-0}")/report.json
  jq -e "$1" "$report" >/dev/null ||
    fail "$report does not meet $1: $(jq -c '{verdict, coverage, findings}' "$report")"
}

# expect_findings 'ID NODE,NODE'...: step 0's warnings and faults are exactly these.
expect_findings() {
  expect_equal "$(jq -r '.findings[] | select(.severity != "note") |
    "\(.id) \(.nodes | join(","))"' "$(step_folder)/report.json" | sort)" \
    "$(printf '%s\n' "$@" | sort)"
}

# configure <YAML: the site's configuration. Commands need --config "$LAB/config.yaml".
configure() { cat >"$LAB/config.yaml"; }

# hang_folder FOLDER [NODE]: a FUSE mount whose server never answers.
# shellcheck disable=SC2016
hang_folder() {
  local where=(${2:+on_node "$2"})
  "${where[@]}" bash -c 'exec 9<>/dev/fuse
    mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other hung "$1" || exit
    sleep 600 >/dev/null 2>&1 &' hang "$PWD/$1"
}

user_has_no_processes() { ! pgrep -u labuser -r DRSTt >/dev/null; }
expect_nothing_running() { eventually user_has_no_processes || fail "left: $(pgrep -au labuser)"; }
