import os

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class FabricDiag(CMakePackage):
    """A Slurm plugin and MPI probe that say why a multi-node job is slow or hangs.

    Install it from the folder that holds its tarball. Slurm must be the cluster's own, as an external package.
    """

    url = f"file://{os.getcwd()}/fabric-diag-0.2.0.tar.gz"
    manual_download = True

    version("0.2.0")

    variant("plugin", default=True, description="Build the Slurm plugin")
    variant("mpi", default=True, description="Prebuild the probe for this MPI's ABI")

    depends_on("cxx", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json@3.9:", type="build")
    depends_on("fmt@8:")
    depends_on("hwloc@2.1:")
    depends_on("libarchive")
    depends_on("sqlite@3.24:")
    depends_on("yaml-cpp")
    # Only their headers are used.
    depends_on("pmix", type="build")
    depends_on("mpi", type="build", when="+mpi")
    depends_on("slurm", type="build", when="+plugin")

    def cmake_args(self) -> "list[str]":
        arguments = [self.define("FABRIC_DIAG_TESTS", False), self.define_from_variant("FABRIC_DIAG_PLUGIN", "plugin")]
        if self.spec.satisfies("+plugin"):
            arguments.append(self.define("SLURM_INCLUDE_DIR", self.spec["slurm"].prefix.include))
        return arguments
