"""Evidence of a made-up job: nodes with 128 bound tasks, two InfiniBand adapters and 20 modules."""

import random

TASKS_PER_NODE = 128
PEERS_PROBED = 100
MODULES = [f"{name}/{number}.2.1-GCCcore-12.3.0" for number, name in enumerate("""
    GCC zlib binutils numactl XZ libxml2 libpciaccess hwloc OpenSSL libevent UCX libfabric PMIx UCC OpenMPI
    OpenBLAS FlexiBLAS FFTW ScaLAPACK HDF5""".split())]
BUSY_COUNTERS = """port_rcv_data port_rcv_packets port_xmit_data port_xmit_packets port_xmit_wait
    unicast_rcv_packets unicast_xmit_packets multicast_rcv_packets multicast_xmit_packets rx_dct_connect
    rx_read_requests rx_write_requests""".split()
PORT_ERRORS = """symbol_error link_error_recovery link_downed port_rcv_errors local_link_integrity_errors
    excessive_buffer_overrun_errors rx_icrc_encapsulated""".split()
IDLE_COUNTERS = PORT_ERRORS + """VL15_dropped port_rcv_constraint_errors port_rcv_remote_physical_errors
    port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_discards duplicate_request
    implied_nak_seq_err local_ack_timeout_err out_of_buffer out_of_sequence packet_seq_err req_cqe_error
    req_cqe_flush_error req_remote_access_errors req_remote_invalid_request resp_cqe_error resp_cqe_flush_error
    resp_local_length_error resp_remote_access_errors rnr_nak_retry_err roce_adp_retrans roce_adp_retrans_to
    roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans rx_atomic_requests""".split()
WIRE_ERRORS = ["rx_crc_errors", "rx_frame_errors", "tx_carrier_errors"]
INTERFACES = ["eno1", "eno2", "ib0", "ib1", "lo"]


def in_groups(number, digits, width):
    text = f"{number:0{digits}x}"
    return ":".join(text[at:at + width] for at in range(0, digits, width))


def binary(module, name):
    return {"path": f"/apps/software/{MODULES[module]}/{name}", "soname": name.split("/")[1],
            "build_id": f"{module + 171:x}" * 20}


def pci(bus, driver):
    hops = [{"address": f"0000:{number:02x}:00.0", "speed_GTps": 16, "max_speed_GTps": 16, "width": 16,
             "max_width": 16} for number in (bus, bus - 1)]
    return {"address": hops[0]["address"], "driver": driver, "local_cpus": "0-63", "path": hops}


class Cluster:
    def __init__(self, size):
        # As on a busy machine, the allocation has gaps, so its folded list grows with it.
        numbers = [1 + index + index // 20 for index in range(size)]
        self.names = [f"cn{number:05}" for number in numbers]
        runs = [numbers[at:at + 20] for at in range(0, size, 20)]
        self.host_list = "cn[" + ",".join(f"{run[0]:05}-{run[-1]:05}" for run in runs) + "]"
        self.broken = size // 2
        self.random = random.Random(1)
        self.shared_variables = self.variables_of_job()

    def variables_of_job(self):
        size = len(self.names)
        masks = ",".join(f"0x{1 << cpu:032X}" for cpu in range(TASKS_PER_NODE))
        variables = {
            "PATH": ":".join(f"/apps/software/{module}/bin" for module in MODULES) + ":/usr/bin",
            "LD_LIBRARY_PATH": ":".join(f"/apps/software/{module}/lib" for module in MODULES),
            "OMPI_MCA_pml": "ucx", "OMPI_MCA_btl": "^openib,uct", "OMP_NUM_THREADS": "1", "UCX_TLS": "dc,sm,self",
            "UCX_NET_DEVICES": "mlx5_0:1,mlx5_1:1", "PMIX_BFROP_BUFFER_TYPE": "PMIX_BFROP_BUFFER_NON_DESC",
            "PMIX_GDS_MODULE": "ds21,ds12,hash", "PMIX_NAMESPACE": "slurm.pmix.4711.0", "PMIX_VERSION": "4.2.4",
            "PMIX_SECURITY_MODE": "native", "PMIX_SYSTEM_TMPDIR": "/tmp",
            "PMIX_SERVER_TMPDIR": "/var/spool/slurmd/pmix.4711.0/",
            "PMIX_DSTORE_21_BASE_PATH": "/var/spool/slurmd/pmix.4711.0/pmix_dstor_ds21"}
        slurm = {
            "CPU_BIND": "quiet,mask_cpu:" + masks, "CPU_BIND_LIST": masks, "CPU_BIND_TYPE": "mask_cpu:",
            "CPU_BIND_VERBOSE": "quiet", "CLUSTER_NAME": "hydra", "CONF": "/etc/slurm/slurm.conf",
            "JOB_ACCOUNT": "climate", "JOB_NAME": "ocean", "JOB_PARTITION": "large", "JOB_QOS": "normal",
            "JOB_USER": "alice", "JOB_UID": 52114, "JOB_GID": 7310, "JOB_ID": 4711, "JOBID": 4711, "STEP_ID": 0,
            "STEPID": 0, "LOCALID": 0, "MPI_TYPE": "pmix", "DISTRIBUTION": "block", "MEM_PER_CPU": 1900,
            "CPUS_ON_NODE": 128, "CPUS_PER_TASK": 1, "PRIO_PROCESS": 0, "UMASK": "0022", "SUBMIT_HOST": "login2",
            "SUBMIT_DIR": "/scratch/alice/ocean", "LAUNCH_NODE_IPADDR": "10.1.0.1", "SRUN_COMM_HOST": "10.1.0.1",
            "SRUN_COMM_PORT": 40123, "STEP_LAUNCHER_PORT": 40123, "TOPOLOGY_ADDR_PATTERN": "switch.switch.node",
            "PMIX_MAPPING_SERV": f"(vector,(0,{size},128))", "PMIXP_ABORT_AGENT_PORT": 40127}
        for names, value in (("NODELIST JOB_NODELIST STEP_NODELIST", "<job>"),  # as a node's own file has them
                             ("NNODES JOB_NUM_NODES STEP_NUM_NODES", size),
                             ("NTASKS NPROCS STEP_NUM_TASKS", size * TASKS_PER_NODE),
                             ("TASKS_PER_NODE STEP_TASKS_PER_NODE JOB_CPUS_PER_NODE", f"128(x{size})")):
            slurm.update(dict.fromkeys(names.split(), value))
        slurm.update({f"RLIMIT_{name}": 2 ** 64 - 1 for name in "AS CORE CPU DATA FSIZE MEMLOCK RSS STACK".split()})
        return variables | {f"SLURM_{name}": str(value) for name, value in slurm.items()}

    def switches(self, index):
        return ["spine", f"leaf{index // 40}"]

    def variables(self, index, ranks):
        name = self.names[index]
        server = f"pmix-server.{self.random.randrange(4000000)};tcp4://127.0.0.1:{self.random.randrange(65000)}"
        own = {"SLURMD_NODENAME": name, "PMIX_HOSTNAME": name, "SLURM_NODEID": str(index),
               "SLURM_PROCID": str(ranks[0]), "PMIX_RANK": str(ranks[0]), "SLURM_GTIDS": ",".join(map(str, ranks)),
               "SLURM_TASK_PID": str(self.random.randrange(4000000)),
               "SLURM_TOPOLOGY_ADDR": ".".join([*self.switches(index), name])}
        return self.shared_variables | own | {f"PMIX_SERVER_URI{version}": server for version in (2, 21, 3, 4, 41)}

    def counters(self, busy, idle):
        return dict.fromkeys(idle, 0) | {name: self.random.randrange(10 ** 14) for name in busy}

    def interface(self, index, name):
        net = INTERFACES.index(name) + 1
        address = f"10.{net}.{index // 250}.{index % 250 + 1}/16"
        link_local = f"fe80::{in_groups(0xba3fd2030000000 + 8 * index + net, 16, 4)}/64"
        made = {"name": name, "kind": "ethernet", "up": name != "eno2", "carrier": name != "eno2", "mtu": 1500,
                "speed_Mbps": 25000, "mac": in_groups(0x3cecef000000 + 8 * index + net, 12, 2), "lower": [],
                "addresses": [] if name == "eno2" else [address, link_local], "pci": pci(16 * net, "ice"),
                "counters": self.counters(["rx_bytes", "tx_bytes", "rx_dropped"],
                                          WIRE_ERRORS + ["rx_errors", "tx_errors", "tx_dropped"])}
        if name == "lo":
            return made | {"kind": "loopback", "mac": in_groups(0, 12, 2), "addresses": ["127.0.0.1/8"], "pci": {}}
        if name.startswith("ib"):
            mac = "00:00:10:49:fe:80:00:00:00:00:00:00:" + in_groups(self.guid(index, int(name[2])), 16, 2)
            return made | {"kind": "ipoib", "mtu": 4092, "speed_Mbps": 200000, "mac": mac}
        return made

    def guid(self, index, adapter):
        return 0xb83fd20300100000 + 2 * index + adapter

    def adapter(self, index, number):
        guid = in_groups(self.guid(index, number), 16, 4)
        is_up = index != self.broken
        port = {"number": 1, "state": "active" if is_up else "down", "link_layer": "infiniband",
                "physical_state": "LinkUp" if is_up else "Polling", "rate_Gbps": 200, "rate_name": "4X HDR",
                "lid": hex(2 * index + number + 2), "sm_lid": "0x1", "interfaces": [f"ib{number}"],
                "gids": [{"index": 0, "value": "fe80:0000:0000:0000:" + guid, "type": "IB/RoCE v1"}],
                "counters": self.counters(BUSY_COUNTERS, IDLE_COUNTERS)}
        return {"name": f"mlx5_{number}", "model": "MT4123", "board_id": "MT_0000000223", "firmware": "20.39.1002",
                "node_guid": guid, "system_guid": guid, "pci": pci(48 + 16 * number, "mlx5_core"), "ports": [port]}

    def snapshot(self, index):
        name = self.names[index]
        ranks = range(index * TASKS_PER_NODE, (index + 1) * TASKS_PER_NODE)
        return {
            "name": name, "switches": self.switches(index), "kind": "rome", "profile": "foss",
            "system": {"hostname": name + ".hydra.example.edu", "kernel": "5.14.0-427.el9.x86_64",
                       "hostname_addresses": [f"10.1.{index // 250}.{index % 250 + 1}"], "os": "Rocky Linux 9.4",
                       "cpu_model": "AMD EPYC 7763 64-Core Processor", "online_cpus": "0-127",
                       "kernel_modules": ["ib_uverbs", "knem", "mlx5_ib", "xpmem"]},
            "environment": self.variables(index, ranks), "modules": MODULES,
            "settings_files": [{"kind": "mca", "path": f"/apps/software/{MODULES[14]}/etc/openmpi-mca-params.conf",
                                "values": {"btl": "^openib", "osc": "ucx", "coll_hcoll_enable": "0"}}],
            "mpi": {"source": "application", "family": "Open MPI", "launcher_family": "Open MPI",
                    "library": binary(14, "lib/libmpi.so.40"), "launcher": binary(14, "bin/mpirun"),
                    "pmix": binary(12, "lib/libpmix.so.2"), "ucx": binary(10, "lib/libucs.so.0")},
            "limits": {"open_files": {"soft": 131072, "hard": 131072, "origin": "slurmd"}},
            "shared_memory": {"size_bytes": 1 << 37, "free_bytes": (1 << 37) - self.random.randrange(1 << 20)},
            "tasks": [{"rank": rank, "cpus": str(cpu)} for cpu, rank in enumerate(ranks)],
            "interfaces": [self.interface(index, interface) for interface in INTERFACES],
            "rdma_devices": [self.adapter(index, number) for number in (0, 1)]}

    def traffic(self, index):
        ports = ["mlx5_0:1", "mlx5_1:1"]
        start = self.random.randrange(10 ** 14)

        def sample(seconds, moved):
            made = {"seconds": index + seconds,
                    "interfaces": dict.fromkeys(INTERFACES, {"sent": start, "received": start}),
                    "rdma_ports": dict.fromkeys(ports, {"sent": start + moved, "received": start + moved})}
            errors = dict.fromkeys(INTERFACES, dict.fromkeys(WIRE_ERRORS, 0))
            return made if index else made | {"errors": errors | dict.fromkeys(ports, dict.fromkeys(PORT_ERRORS, 0))}

        made = {"host": self.names[index], "payload": {"sent": 2 * 10 ** 9, "received": 2 * 10 ** 9},
                "idle": sample(0, 0), "before": sample(1, 0), "after": sample(20, 10 ** 9)}
        return made | {"like": index - 1} if index else made

    def probe_run(self, stored_nodes):
        size = len(self.names)
        hosts = list(enumerate(self.names))
        pairs = [f"{src} {(src + 7 * turn) % size} 1.5 {self.random.randrange(47000, 48000)} ok 0 0"
                 for turn in range(1, PEERS_PROBED + 1) for src in range(size)]
        return {
            "step": "0", "outcome": "measured", "launch_method": "srun --mpi=pmix", "seconds": 25,
            "nodes": stored_nodes, "traffic": [self.traffic(index) for index in range(size)],
            "ranks": [{"task": task, "host": host, "phase": "done", "end": "finished",
                       "greeting": {"world_rank": task, "world_size": size, "cpus": "0-127"}} for task, host in hosts],
            "timings": {"pairs": pairs, "pairs_total": size * (size - 1), "screened": True,
                        "endpoints": [{"rank": task, "host": host, "switches": self.switches(task), "kind": "rome"}
                                      for task, host in hosts]}}
