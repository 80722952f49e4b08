# shellcheck shell=bash disable=SC2034
# What the scenarios of the administrator's commands share.

# site_config [PROLOG_LINE]...: the list is $LAB/shared/suspects. Neither the machine's own memlock
# limit, which slurmd inherits, nor the fake ports' carrying no traffic may decide a verdict.
site_config() {
  mkdir -p "$LAB/shared"
  {
    echo $'silence: [memlock-low, transport-fallback]\nprolog:'
    printf '  %s\n' "suspects_file: $LAB/shared/suspects" "$@"
  } >"$LAB/config.new"
  mv "$LAB/config.new" "$LAB/config.yaml"
}

# as_root COMMAND...: like `run`.
as_root() {
  status=0
  "$@" >out 2>err || status=$?
  echo "# $* (exit $status)"
  head -c 3000 out err
}
admin() { as_root fabric-diag "$@" --config "$LAB/config.yaml"; }
check_node() { as_root on_node "$1" fabric-diag check --config "$LAB/config.yaml" "${@:2}"; }

set_port() { echo "$3" >"$LAB/ib/cn$1/mlx5_0/ports/1/$2"; }
node_reason() { sinfo -h -n "cn$1" -o %E; }
# Asked about one node, Slurm 24.11 may give a stale state.
node_is() { [[ $(sinfo -h -N -o '%N %T' | sed -n "s/^cn$1 //p") == "$2" ]]; }
drained_nodes() { sinfo -h -N -t drain -o %N | xargs; }
no_jobs() { [[ -z $(squeue -h) ]]; }
