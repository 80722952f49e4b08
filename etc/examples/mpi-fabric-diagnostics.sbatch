#!/bin/bash
#SBATCH --job-name=mpi-fabric-diagnostics
#SBATCH --nodes=2
#SBATCH --time=00:05:00
#
# Diagnoses MPI and the fabric on a site that has no plugin. By default it only prints the commands
# that it would run. Set these in sbatch's environment:
#
#   RUN_MPI_FABRIC_PROBE=1   run the probe
#   MPI_MODULE=NAME          load this module first; several may be separated by spaces
#   MPI_TASKS=N              probe with N ranks in all; the default is one a node
#   FABRIC_DIAG=PATH         the fabric-diag command, if it is not on PATH
#
#   RUN_MPI_FABRIC_PROBE=1 MPI_MODULE=openmpi sbatch --nodes=16 mpi-fabric-diagnostics.sbatch
#
# The job's exit status is the verdict: 0 ok, 1 warning, 2 fault, 3 incomplete.

# /etc/profile defines `module`, but may also reset PATH, so the command is found first.
fabric_diag=${FABRIC_DIAG:-$(command -v fabric-diag)}

if [[ -n ${MPI_MODULE:-} ]]; then
  if ! type module &>/dev/null; then
    # shellcheck source=/dev/null
    source /etc/profile
  fi
  read -ra modules <<<"$MPI_MODULE"
  if ! module load "${modules[@]}"; then
    echo "cannot load the module $MPI_MODULE" >&2
    exit 3
  fi
fi

options=()
[[ ${RUN_MPI_FABRIC_PROBE:-0} == 1 ]] || options+=(--dry-run)
[[ -z ${MPI_TASKS:-} ]] || options+=(--ntasks "$MPI_TASKS")

"${fabric_diag:-fabric-diag}" run "${options[@]}"
verdict=$?
[[ ${RUN_MPI_FABRIC_PROBE:-0} == 1 ]] || echo "# That was a dry run. RUN_MPI_FABRIC_PROBE=1 runs it."
exit $verdict
