# shellcheck shell=bash
# What the benchmarks on the test cluster share.
set -euo pipefail
top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=tests/cluster/stage.sh
source "$top/tests/cluster/stage.sh"

# on_cluster FUNCTION [options of tests/cluster/start]: the function sees all that is defined here.
on_cluster() {
  "$top/tests/cluster/start" -p "$STAGE/prefix" "${@:2}" -- bash -c \
    "set -euo pipefail; $(declare -f); cd \$LAB/home; $1" </dev/null
}

# seconds COMMAND...: how long it takes the user. Its output goes to the file out.
seconds() {
  local start=$EPOCHREALTIME
  as_user "$@" >out 2>&1 || { cat out >&2 && return 1; }
  calculate "$EPOCHREALTIME - $start"
}

calculate() { awk "BEGIN { printf \"%.3f\\n\", $1 }"; }
median() { sort -g "$@" | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }

# ratio LABEL FILE BASE_FILE TARGET: of the medians of the files' lines.
ratio() {
  local value base
  value=$(median "$2") base=$(median "$3")
  printf '%-58s %8s / %-8s = %s  (target: %s)\n' "$1" "$value" "$base" \
    "$(calculate "$value / $base")" "$4"
}
