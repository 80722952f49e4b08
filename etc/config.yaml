## fabric-diag's configuration. None is needed, and nothing reads this copy. To use it, save it as
## /etc/fabric-diag/config.yaml on every node, owned by root and readable by all, and remove the "#"
## from the keys that you want and from the sections above them. An unknown key is an error;
## `fabric-diag doctor` checks the file. Values are the defaults, unless they are called examples.

## What a healthy job looks like. Both are examples: by default, nodes are only compared.
#expect:
  ## The devices that MPI's traffic should use: interfaces, RDMA devices or ports.
#  devices: [mlx5_0]
  ## The least acceptable bandwidth between two nodes, in 10^6 bytes a second.
#  bandwidth_MBps: 11000

## The node checks: `fabric-diag check`, and the scripts that Slurm runs.
#prolog:
  ## Until this is true, the Prolog, Epilog and health check scripts do nothing.
#  enabled: false
  ## Which nodes the Prolog and Epilog check: suspects or all.
#  nodes: suspects
  ## An example. It must belong to root, as must its folders, and every node must see it.
#  suspects_file: /shared/fabric-diag/suspects
  ## On a fault: log, or drain. To drain, also give Slurm SchedulerParameters=nohold_on_prolog_fail.
#  action: log
  ## The most nodes that fabric-diag holds drained: this share of the cluster, but at least one...
#  max_drained_percent: 2
  ## ...or, if it is given, this number. An example.
#  max_drained: 10
  ## A check that takes longer is abandoned and logged, and drains nothing.
#  watchdog_seconds: 5
  ## An example. By default it is baseline.yaml, beside the suspect list or else in state_dir.
#  baseline_file: /shared/fabric-diag/baseline.yaml
  ## Where each node keeps its error counters between checks. It must not be shared.
#  state_dir: /var/lib/fabric-diag
  ## An example. Each check rewrites it, for the node exporter's textfile collector.
#  prometheus_file: /var/lib/prometheus/node-exporter/fabric-diag.prom
  ## An example. By default scontrol and sinfo are looked for beside slurmd and in /usr/bin.
#  slurm_bin_dir: /opt/slurm/bin
  ## Each check also starts two MPI ranks on the node and passes messages between them.
#  active_probe:
#    enabled: false
    ## Any user but root.
#    user: nobody
#    deadline_seconds: 10
    ## An example of what the site's MPI module sets. The probe gets no other variables of yours.
#    environment:
#      PATH: /opt/openmpi/bin:/usr/bin:/bin
#      LD_LIBRARY_PATH: /opt/openmpi/lib

## Rules for users' jobs. By default, a job that does not ask gets nothing. The values are
## examples, but for quiet and full_steps.
#policy:
  ## The mode of jobs that give no --fabric-diag. The first entry that matches counts, and a user
  ## can still say --fabric-diag=off.
#  defaults:
#    - partitions: [debug]
#      mode: "off"
#    - min_nodes: 16
#      max_nodes: 2048
#      mode: probe
      ## Print nothing when the verdict is ok. This is the default here.
#      quiet: true
  ## A larger budget= is cut to this.
#  max_budget_seconds: 45
  ## From the step with this id on, a job records only the steps that differ. This is the default.
#  full_steps: 100

#privacy:
  ## An example: regular expressions for more text to keep out of public reports.
#  patterns: ['GRANT-\d+']

## An example: findings that are never reported.
#silence: [nic-far]

## An example: the site's own additions to signatures.yaml, which explains libraries' messages.
#signatures_file: /etc/fabric-diag/signatures.yaml
