# shellcheck shell=bash disable=SC2034
# Starts a watched application, injects a fault into it, and ends it. For scenarios and benchmarks.

# start_watched COMMAND...: as the user, in the background. Its output goes to the files out and err.
start_watched() {
  rm -f ready.* fault.* stop out err
  as_user touch err
  as_user "$@" >out 2>>err &
  watched=$!
}

ranks_are_ready() { (($(compgen -G 'ready.*' | wc -l || true) >= $1)); }
has_said() { grep -qsE -- "$1" err; }

# end_watched [cancel]: leaves its exit status in $status.
end_watched() {
  if [[ ${1:-} == cancel ]]; then scancel --user=labuser; else touch stop; fi
  status=0
  wait "$watched" || status=$?
  eventually queue_is_empty
}
queue_is_empty() { [[ -z $(squeue -h) ]]; }

# rank_on NODE PROGRAM: the id of its first such process.
rank_on() { pgrep --ns "$(<"$LAB/cn$1.pid")" --nslist uts -x "$2" | head -n 1; }

# intrude NODE COUNT: another user's busy processes, until drive_out.
intrude() {
  local i
  cp /usr/bin/yes "$LAB/tmp/secretminer"
  for ((i = 0; i < $2; i++)); do
    nsenter --target "$(<"$LAB/cn$1.pid")" --net --uts \
      setpriv --reuid 4343 --regid 4343 --clear-groups "$LAB/tmp/secretminer" >/dev/null &
    intruders+=($!)
  done
}
drive_out() {
  ((${#intruders[@]} == 0)) || kill "${intruders[@]}"
  ((${#intruders[@]} == 0)) || wait "${intruders[@]}" 2>/dev/null || true
  intruders=()
}
intruders=()

# feed_slowly: the FIFO from which the fault `io` reads gets a byte every 0.1 s, until drive_out.
feed_slowly() {
  [[ -p slow ]] || as_user mkfifo slow
  while :; do printf x >&3 && sleep 0.1; done 3<>slow &
  intruders+=($!)
}

# throttle NODE PID PERCENT: gives it a cgroup with that share of one CPU, until unthrottle.
throttle() {
  local group
  group=/sys/fs/cgroup/cpu$(sed -En 's/^[0-9]+:([^:]*,)?cpu(,[^:]*)?://p' /proc/self/cgroup)/${LAB##*/}
  mkdir "$group"
  echo "$group" >"$LAB/throttled"
  on_node "$1" sh -ec '[ -d /sys/fs/cgroup/cpu ] || { mount -t tmpfs cgroups /sys/fs/cgroup
    mount -t cgroup -o X-mount.mkdir,cpu cgroup /sys/fs/cgroup/cpu; }'
  echo $(($3 * 1000)) >"$group/cpu.cfs_quota_us"
  echo "$2" >"$group/cgroup.procs"
}
# Once the process has ended.
unthrottle() { [[ ! -e $LAB/throttled ]] || { eventually rmdir "$(<"$LAB/throttled")" && rm "$LAB/throttled"; }; }
