# shellcheck shell=bash
# Programs that Debian lacks. Without one, its scenarios are skipped.

# from_conda_forge VARIABLE FOLDER PROGRAM PACKAGE: exports the root of its install, unless it is set.
from_conda_forge() {
  local root=/var/tmp/fabric-diag-$2
  [[ -z ${!1:-} ]] && command -v micromamba >/dev/null || return 0
  if [[ -O $root/bin/$3 ]] || timeout 300 micromamba create -q -y -p "$root" -c conda-forge "$4"; then
    export "$1=$root"
  fi
}

get_intel_mpi() { from_conda_forge INTEL_MPI_ROOT intel-mpi mpiexec impi_rt; }
get_apptainer() { from_conda_forge APPTAINER_ROOT apptainer apptainer apptainer; }
