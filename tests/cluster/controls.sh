# shellcheck shell=bash
# What a command on the test cluster can do to it. Nodes and leaves are given by number.

# as_user COMMAND...: as the unprivileged user, in their home.
as_user() {
  (cd "$LAB/home" && HOME=$LAB/home USER=labuser LOGNAME=labuser \
    exec setpriv --reuid 4242 --regid 4242 --clear-groups "$@")
}

# on_node NODE COMMAND...: as root.
on_node() { nsenter --target "$(<"$LAB/cn$1.pid")" --net --uts --mount --ipc "${@:2}"; }

# eventually COMMAND...: retries for a minute.
eventually() {
  local give_up=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < give_up)) || { echo "never came true: $*" >&2 && return 1; }
    sleep 0.05
  done
}

# shape add|change DEVICE CLASS RATE
shape() {
  tc class "$1" dev "$2" parent 1: classid "$3" htb rate "$4" burst 64k cburst 64k quantum 60000
}

# add_rail: gives every node a second fabric link, fab1 (10.79.0.0/24), as fast as the first.
add_rail() {
  local node
  ip link add name rail up type bridge
  for ((node = 1; node <= NODES; node++)); do
    ip link add name "r$node" master rail up type veth peer name fab1 netns "$(<"$LAB/cn$node.pid")"
    on_node $node bash -ec "ip addr add 10.79.0.$node/24 dev fab1
      ip link set fab1 up
      tc qdisc add dev fab1 root handle 1: htb default 1
      shape add fab1 1:1 $RATE"
  done
}

# slow_node NODE RATE [DEVICE]: limits what it sends.
slow_node() { on_node "$1" bash -c "shape change ${3:-fab0} 1:1 $2"; }

# slow_pair FROM TO RATE
slow_pair() {
  local class=1:$((1000 + $2))
  on_node "$1" bash -c "shape add fab0 $class $3"
  on_node "$1" tc filter add dev fab0 parent 1: protocol ip u32 match ip dst "10.78.0.$2" \
    flowid $class
}

# slow_switch LEAF RATE: limits its uplink both ways.
slow_switch() { shape change "up$1" 1:1 "$2" && shape change "down$1" 1:1 "$2"; }

# drop_packets NODE NFT_MATCH: of those that arrive on its fab0.
drop_packets() {
  on_node "$1" nft "add table ip lab; add chain ip lab in { type filter hook input priority 0; };
                    add rule ip lab in iifname fab0 $2 drop"
}

# cut_pair FROM TO
cut_pair() { drop_packets "$2" "ip saddr 10.78.0.$1"; }

# cut_node NODE
cut_node() { drop_packets "$1" ""; }

# lose_packets NODE PERCENT: of those that reach it. One drop must not take a whole 64 KiB burst.
lose_packets() {
  local node
  for ((node = 1; node <= NODES; node++)); do on_node $node ip link set fab0 gso_max_segs 1; done
  drop_packets "$1" "numgen random mod 100 < $2"
}

# flap PORT DOWN_SECONDS UP_SECONDS: until stop_flapping. Node N's port is fN, leaf N's uplink upN.
flap() {
  while :; do
    trap exit TERM # only between commands, so that none is left to take the link away again
    bridge link set dev "$1" state 0 && sleep "$2"
    bridge link set dev "$1" state 3 && sleep "$3"
  done >/dev/null 2>&1 &
  echo "$! $1" >"$LAB/flapping"
}

stop_flapping() {
  local pid port
  read -r pid port <"$LAB/flapping"
  kill "$pid"
  wait "$pid" || true
  bridge link set dev "$port" state 3
}

# heal NODE...: undoes slow_node, slow_pair and the cuts made on these nodes.
heal() {
  local node
  for node in "$@"; do
    on_node "$node" bash -ec "nft flush ruleset
      tc qdisc del dev fab0 root
      tc qdisc add dev fab0 root handle 1: htb default 1
      shape add fab0 1:1 $RATE"
  done
}

# fake_ib NODE: shows an active HDR port in its sysfs. The port carries no traffic, and its files
# can be edited under $LAB/ib/cnNODE/mlx5_0.
fake_ib() {
  local class=$LAB/class/cn$1 device=$LAB/ib/cn$1/mlx5_0 entry
  mkdir -p "$device/ports/1/counters" "$class"/{infiniband,net}
  for entry in "node_type=1: CA" hca_type=MT4123 fw_ver=20.31.1014 "node_desc=cn$1 mlx5_0" \
    "node_guid=0c42:a103:00aa:$(printf %04x "$1")" "ports/1/state=4: ACTIVE" \
    "ports/1/phys_state=5: LinkUp" "ports/1/rate=200 Gb/sec (4X HDR)" \
    ports/1/link_layer=InfiniBand "ports/1/lid=$(printf 0x%x "$1")" ports/1/sm_lid=0x1 \
    ports/1/counters/{port_{xmit,rcv}_{data,packets},symbol_error,link_downed,port_rcv_errors}=0; do
    echo "${entry#*=}" >"$device/${entry%%=*}"
  done
  on_node "$1" sh -ec "mount --bind /sys/class/net $class/net
    mount --bind $LAB/ib/cn$1 $class/infiniband
    mount --rbind $class /sys/class"
}

export -f as_user on_node eventually shape slow_node slow_pair slow_switch drop_packets cut_pair \
  cut_node heal fake_ib add_rail lose_packets flap stop_flapping
