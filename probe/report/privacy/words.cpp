// The word lists behind vocabulary.hpp.
#include "report/privacy/vocabulary.hpp"

namespace fabric_diag::privacy {

const std::string_view kSoftwareWords = R"(
aarch64 aarch amd amd64 aocc app apps apptainer arm arm64 bash bin binutils bml btl build builds
cache cce centos clang cm cmake cnf coll comm common compat compiler compilers conda conf config
core cpe cpp cray craype csh cuda cudnn current cxi cxx data debian debug default defaults dev diag
doc dstor easybuild ebin efa el env envs etc event fabric fi flang fortran foss gcc gcccore gdrcopy
generic gfortran global gnu gompi gpfs gtl haswell hcoll help home homes hpc hpcx hpp hwloc hydra
ib ibverbs icc icelake icx icpx ifort ifx impi include info init install installs intel java json
jvm knem latest lib libexec libs linux llvm lmod local lock log lua lustre man mca mellanox
miniconda miniforge mkl mlx mlnx mnt mod module modulefiles modules mofed mpi mpic mpicc mpich
mpichversion mpicxx mpiexec mpif mpifort mpiicc mpiicpc mpiicpx mpirun mt mtl munge mvapich nccl
neoverse nfs null numa nvhpc nvidia ofed ofi ohpc ompi oneapi opa opal open openib openmpi opt orte
orted orterun osc oshmem override packages pal pals param params pe pid pkg pkgconfig pkgs plugin
plugins pmi pmix pml ppc64le prefix private probe proj project projects prov proxy prrte prte prted
prterun psm pub python rdma rdmacm redhat release rhel rocky rocm root rte run sapphirerapids sbin
scratch sdk session sessions sh share shared sharp shm singularity site skylake sles slurm slurmd
so sock socket software spack spool src srun stack stage state step sw sys system tmp tools tree
txt ubuntu ucc ucm ucp ucs uct ucx user users usr util utils var venv verbs view work wrapper x86
xml xpmem yaml zen
)";

const std::string_view kDeviceWords = R"(
bnxt bond br bridge cali card cni cuda cxi docker dummy efa em eno enp ens erdma eth fab flannel gre
hfi hsn ib ibo ibp ibs idrac ionic ipogif ipoib irdma iwp lo lxcbr lxdbr mana mgmt mlx mthca nmn
nvme nvml opa opencl ovs podman qedr qib rdmap roce rocep roceo roces rsmi rxe sit siw tap team tun
tunl usb usnic veth virbr vlan vxlan wlan wlp
)";

const std::string_view kOrdinaryWords = R"(
a100 all and batch bench benchmark big cluster compute cpu debug devel false fast for gpu h100 hello
host hostname interactive job l1 l2 l3 lab large localhost login long main master memory net network
node none normal not short slow small standard storage switch tcp test the true unknown username v1
v2 wrap
)";

}  // namespace fabric_diag::privacy
