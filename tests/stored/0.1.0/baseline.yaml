# Written by `fabric-diag check --save-baseline`. Remove a port or an interface, or set a
# value to 0, to stop expecting it. Empty `nodes` covers all nodes that no group names.
groups:
  - nodes: ""
    ports:
      mlx5_0:1: {rate_Gbps: 200, pcie_GTps: 0, pcie_width: 0, firmware: 20.31.1014}
    interfaces:
      fab0: {mtu: 1500, speed_Mbps: 10000}
      mgmt0: {mtu: 1500, speed_Mbps: 10000}
    memlock_bytes: 8388608
    shm_bytes: 12636762112
  - nodes: cn[2-3]
    ports:
      mlx5_0:1: {rate_Gbps: 200, pcie_GTps: 0, pcie_width: 0, firmware: 20.31.1014}
    interfaces:
      fab0: {mtu: 1500, speed_Mbps: 10000}
      mgmt0: {mtu: 1500, speed_Mbps: 10000}
    memlock_bytes: 8388608
    shm_bytes: 12636762112
