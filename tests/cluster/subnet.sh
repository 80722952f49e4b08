# shellcheck shell=bash
# A simulated InfiniBand subnet under a real OpenSM, and a fabric for the test cluster that follows
# its tables. The simulator's sockets are abstract, so call these in a network namespace of your own.
# $SUBNET is a folder for its files.

# list_cables LEAVES SPINES PER_LEAF [PODS CORES_PER_SPINE]: as "DEVICE PORT DEVICE PORT". Each pod
# has that many leaves and spines. A leaf's first ports lead to nodes, and a spine's to leaves.
list_cables() {
  local leaves=$1 spines=$2 per_leaf=$3 pods=${4:-1} cores=${5:-0} leaf spine place
  for ((leaf = 0; leaf < pods * leaves; leaf++)); do
    for ((place = 1; place <= per_leaf; place++)); do
      echo "cn$((leaf * per_leaf + place)) 1 leaf$((leaf + 1)) $place"
    done
    for ((place = 1; place <= spines; place++)); do
      echo "leaf$((leaf + 1)) $((per_leaf + place)) spine$((spines * (leaf / leaves) + place)) $((leaf % leaves + 1))"
    done
  done
  for ((spine = 0; spine < pods * spines; spine++)); do
    for ((place = 1; place <= cores; place++)); do
      echo "spine$((spine + 1)) $((leaves + place)) core$((spine % spines * cores + place)) $((spine / spines + 1))"
    done
  done
}

# As ibsim reads it. Node N has LID N, and cn1 comes first, since the tools attach there.
describe_subnet() {
  awk 'function add(name, port, peer, peer_port) {
         if (!(name in ports)) names[++count] = name
         if (port > ports[name]) ports[name] = port
         own = name ~ /^cn/ ? "lid " substr(name, 3) " lmc 0 \"\" " : ""
         lines[name] = lines[name] sprintf("[%d] \"%s\"[%d] # %slid 0 4xEDR\n", port, peer, peer_port, own)
       }
       { add($1, $2, $3, $4); add($3, $4, $1, $2); nodes += $1 ~ /^cn/ }
       END {
         for (i = 1; i <= count; i++) {
           name = names[i]
           if (name ~ /^cn/) printf "Ca 1 \"%s\" # \"%s mlx5_0\"\n", name, name
           else printf "Switch %d \"%s\" # \"%s\" enhanced port 0 lid %d\n", ports[name], name, name, ++nodes
           print lines[name]
         }
       }' "$SUBNET/cables"
}

# on_subnet COMMAND...: the library that it is given leaves files in the current folder.
on_subnet() { (cd "$SUBNET" && LD_PRELOAD=$(echo /usr/lib/*/umad2sim/libumad2sim.so) exec "$@"); }

# tell_subnet LINE: to the simulator's console.
tell_subnet() {
  local prompts
  prompts=$(grep -o 'sim> ' "$SUBNET/ibsim.log" | wc -l)
  echo "$1" >"$SUBNET/console"
  until (($(grep -o 'sim> ' "$SUBNET/ibsim.log" | wc -l) > prompts)); do sleep 0.02; done
}

sweeps_done() { grep -c 'SUBNET UP' "$SUBNET/opensm.log" || true; }

# OpenSM sweeps only when it is told to, so that nothing changes behind a test's back.
route_subnet() {
  local before
  before=$(sweeps_done)
  if [[ -e $SUBNET/opensm.pid ]]; then
    kill -HUP "$(<"$SUBNET/opensm.pid")"
  else
    printf 'sweep_interval 0\nsweep_on_trap FALSE\nforce_log_flush TRUE\n' >"$SUBNET/opensm.conf"
    OSM_CACHE_DIR=$SUBNET on_subnet opensm -F opensm.conf -R "$(<"$SUBNET/engine")" -D 0x43 -f opensm.log \
      --pidfile "$SUBNET/opensm.pid" --dump_files_dir "$SUBNET" >/dev/null 2>&1 &
  fi
  until (($(sweeps_done) > before)); do sleep 0.02; done
}

# start_subnet ENGINE ARGUMENTS_OF_list_cables...
start_subnet() {
  local cables
  mkdir -p "$SUBNET" && mkfifo "$SUBNET/console" && touch "$SUBNET/opensm.log"
  echo "$1" >"$SUBNET/engine"
  list_cables "${@:2}" >"$SUBNET/cables"
  describe_subnet >"$SUBNET/net"
  cables=$(wc -l <"$SUBNET/cables")
  ibsim -s -N $((2 * cables)) -S 1024 -P $((4 * cables)) "$SUBNET/net" \
    <>"$SUBNET/console" >"$SUBNET/ibsim.log" 2>&1 &
  until grep -qs 'sim> ' "$SUBNET/ibsim.log"; do kill -0 $! && sleep 0.02 || return; done
  route_subnet
}

# Rewires fab0 with a bridge for each switch. Port 7 of leaf2 is the interface leaf2p7.
wire_like_subnet() {
  local from from_port to to_port end node switch lid port macs=()
  awk '{ print $3 }' "$SUBNET/cables" | sort -u | xargs -I{} ip link add name {} up type bridge
  while read -r from from_port to to_port; do
    if [[ $from == cn* ]]; then
      ip link set "f${from#cn}" master "$to"
      continue
    fi
    ip link add name "${from}p$from_port" master "$from" type veth peer name "${to}p$to_port"
    ip link set "${to}p$to_port" master "$to"
    for end in "${from}p$from_port" "${to}p$to_port"; do
      # There are loops, so a frame may only go where a table says.
      bridge link set dev "$end" learning off flood off mcast_flood off bcast_flood off
      tc qdisc add dev "$end" root handle 1: htb default 1
      shape add "$end" 1:1 "$RATE"
      ip link set "$end" up
    done
  done <"$SUBNET/cables"
  for ((node = 1; node <= NODES; node++)); do
    macs[node]=$(on_node $node cat /sys/class/net/fab0/address)
    echo "neigh replace 10.78.0.$node lladdr ${macs[node]} dev fab0"
  done >"$SUBNET/neighbours"
  for ((node = 1; node <= NODES; node++)); do on_node $node ip -batch "$SUBNET/neighbours"; done
  while read -r lid port end; do
    [[ $lid != Unicast ]] || { switch=${end##*(\'} switch=${switch%%\'*} && continue; }
    if [[ $lid == 0x* ]] && ((lid <= NODES)) && ! grep -q "^cn$((lid)) 1 $switch " "$SUBNET/cables"; then
      echo "fdb add ${macs[lid]} dev ${switch}p$((10#$port)) master static"
    fi
  done <"$SUBNET/opensm-lfts.dump" | bridge -batch -
}

# routed_tree ENGINE SPINES PER_LEAF: both of the above, for all of the cluster's nodes.
routed_tree() { start_subnet "$1" $((NODES / $3)) "$2" "$3" && wire_like_subnet; }

# slow_cable SWITCH PORT RATE: both ways. The switch is the one nearer the nodes.
slow_cable() {
  shape change "$1p$2" 1:1 "$3"
  shape change "$(awk -v end="$1 $2" '$1 " " $2 == end { print $3 "p" $4 }' "$SUBNET/cables")" 1:1 "$3"
}

export -f list_cables describe_subnet on_subnet tell_subnet sweeps_done route_subnet start_subnet wire_like_subnet \
  routed_tree slow_cable
