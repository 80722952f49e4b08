## Written by etc/generate-manual; do not edit. Nothing reads this copy.
## Save it as /etc/fabric-diag/config.yaml on every node, owned by root and readable by all,
## and remove the "#" from the keys that you want and from the sections above them.
## Values are the defaults, unless they are called examples.

#expect:
  ## Example. The interfaces, RDMA devices or ports that MPI should use. One that works is
  ## enough.
#  devices: [mlx5_0]
  ## Example. The least bandwidth between any two nodes, in 10^6 bytes a second.
#  bandwidth_MBps: 11000

#fabric:
  ## Example. What fabric-diag map has saved, with which a probe names a slow cable. Every node
  ## must see it.
#  map: /shared/fabric-diag/map

#prolog:
  ## Whether the scripts for slurm.conf do anything.
#  enabled: false
  ## Which nodes they check: suspects or all.
#  nodes: suspects
  ## Example. The suspect list, which every node must see.
#  suspects_file: /shared/fabric-diag/suspects
  ## On a fault: log, or also drain.
#  action: log
  ## The most nodes held drained, as a share of the cluster, but at least one.
#  max_drained_percent: 2
  ## Example. The same as a number, which overrides the share.
#  max_drained: 10
  ## The limit on a check, and on each of Slurm's commands.
#  watchdog_seconds: 5
  ## Example. If named, it must exist. Otherwise baseline.yaml beside the suspect list, or in
  ## state_dir.
#  baseline_file: /shared/fabric-diag/baseline.yaml
  ## Each node's own folder for its error counters.
#  state_dir: /var/lib/fabric-diag
  ## Example. A textfile that each check rewrites.
#  prometheus_file: /var/lib/node-exporter/fabric-diag.prom
  ## Example. Where scontrol and sinfo are, if neither beside slurmd's folder nor in /usr/bin.
#  slurm_bin_dir: /opt/slurm/bin
#  active_probe:
    ## Whether each check also runs MPI.
#    enabled: false
    ## Who runs it. Not root.
#    user: nobody
    ## Its limit, in addition to the watchdog's.
#    deadline_seconds: 10
    ## Example. Its variables: what the site's MPI module sets.
#    environment: {PATH: "/opt/openmpi/bin:/usr/bin"}

#history:
  ## Example. Where reports and checks leave their records: root's folder of mode 1733, which
  ## every node must see.
#  spool: /shared/fabric-diag/spool
  ## Where fabric-diag history keeps them, on a local disk.
#  database: /var/lib/fabric-diag/history.db
  ## Whether enough evidence puts a node on the suspect list.
#  promote: false
  ## How long single jobs are kept. Counts and trends stay.
#  detail_days: 90
  ## The most nodes that patrol holds at once, as a share of the cluster, but at least four.
#  patrol_percent: 2
  ## Example. A page that each history rewrites. It has real names.
#  page_file: /srv/admin/fabric-diag.html
  ## Example. A textfile that each history rewrites.
#  prometheus_file: /var/lib/node-exporter/fabric-diag-history.prom

#policy:
  ## Example. The mode (env if not given) of each srun in a job without the option. The first
  ## entry counts whose partitions, min_nodes and max_nodes fit the job. It is quiet unless that
  ## is false. mode: watch watches each step, and watch: true does so after a probe.
#  defaults: [{partitions: [debug], mode: "off"}, {min_nodes: 16, max_nodes: 2048, mode: probe, watch: true, quiet: true}]
  ## Example. Cuts a larger budget= or --budget.
#  max_budget_seconds: 45
  ## The step id from which a job records only changes.
#  full_steps: 100

#privacy:
  ## Example. ECMAScript expressions for more text to hide, matched within a line, up to 1,024
  ## bytes. With a bad one, no public file is written.
#  patterns: ['GRANT-\d+']

## Example. Findings that are never reported. What they would explain is reported in its own
## right.
#silence: [nic-far]

## Example. Library messages, with cause and advice, tried before those of
## share/fabric-diag/signatures.yaml, which describes the form.
#signatures_file: /etc/fabric-diag/signatures.yaml
