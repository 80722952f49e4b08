#include "collect/nccl_command.hpp"
#include "collect/nccl_stack.hpp"
#include "collect/shell_commands.hpp"
#include "fake_root.hpp"

namespace fabric_diag {
namespace {

class GpuVenv : public FakeRoot {
 public:
  GpuVenv() {
    write("venv/pyvenv.cfg", "home = /usr/bin\n");
    write("venv/bin/activate", "");
    write("venv/bin/python", "", 0755);
    write("venv/bin/torchrun", "#!" + command("python") + "\n", 0755);
    wheel = install("nvidia/nccl/lib/libnccl.so.2");
  }

  Path install(const Path& file) const {
    return write("venv/lib/python3.12/site-packages" / file, "");
  }
  std::string command(const char* name) const { return path() / "venv/bin" / name; }
  std::optional<NcclCommand> read(const std::string& script) const {
    write("job.sh", script);
    return find_nccl_command({"bash", "job.sh"}, {{"PATH", "/usr/bin:/bin"}}, path());
  }

  Path wheel;
};

TEST(ShellCommands, AreSplitAsAShellWould) {
  Lines seen;
  for (const ShellCommand& command : commands_in_script(
           "a 'b c' \\\n d >log 2>&1 # e\nif f; then g=$(h; i) j; fi\nk && l\nm \"n;\\\"\"")) {
    seen.push_back((command.is_nested ? "?" : "") + join(command.words, "|"));
  }
  EXPECT_EQ(seen, (Lines{"a|b c|d", "?f", "?g=$(h; i)|j", "k", "?l", "m|n;\""}));
}

TEST(NcclCommand, IsFoundBehindWrappersAndAnActivation) {
  const GpuVenv venv;
  const NcclCommand found =
      venv.read(
              "set -e\n. venv/bin/activate\nexport NCCL_IB_DISABLE=1 OMP_NUM_THREADS=$N\n"
              "exec numactl -N 0 env NCCL_NET=Socket torchrun --nnodes \"$N\" train.py")
          .value_or(NcclCommand());
  EXPECT_EQ(found.path, venv.command("torchrun"));
  EXPECT_EQ(found.settings, (Variables{{"NCCL_IB_DISABLE", "1"}, {"NCCL_NET", "Socket"}}));
  EXPECT_TRUE(found.settings_visible);
}

TEST(NcclCommand, LeavesASettingToTheCommandThatItStandsBefore) {
  const GpuVenv venv;
  const NcclCommand found =
      venv.read(
              "NCCL_IB_DISABLE=1 venv/bin/python check.py &\nexport NCCL_NET=IB\n"
              "NCCL_IB_HCA=mlx5 venv/bin/torchrun x.py")
          .value_or(NcclCommand());
  EXPECT_EQ(found.settings, (Variables{{"NCCL_NET", "IB"}, {"NCCL_IB_HCA", "mlx5"}}));
}

TEST(NcclCommand, KnowsTorchrunByItsModule) {
  const GpuVenv venv;
  const auto command_of = [&](const std::string& module) {
    return venv.read("venv/bin/python -u -m " + module + " x.py").value_or(NcclCommand()).path;
  };
  EXPECT_EQ(command_of("torch.distributed.run"), venv.command("torchrun"));
  EXPECT_EQ(command_of("torch.distributed.launch"), venv.command("torchrun"));
  EXPECT_EQ(command_of("cProfile"), venv.command("python"));
}

TEST(FindNccl, RcclReadsOnlyItsOwnFiles) {
  const GpuVenv venv;
  std::filesystem::remove(venv.wheel);
  venv.install("torch/lib/librccl.so");
  for (const char* file : {"etc/nccl.conf", "etc/rccl.conf", "home/.nccl.conf", "home/.rccl.conf"})
    venv.write(file, "NCCL_IB_DISABLE=1\n");
  SnapshotRequest request;
  request.root = venv.path();
  request.nccl_command = venv.command("python");
  request.environment = {{"HOME", "/home"}, {"SLURM_STEP_ID", "0"}, {"SLURM_STEP_GPUS", "0"}};
  Lines paths;
  for (const SettingsFile& file : take_snapshot(request).settings_files) paths.push_back(file.path);
  EXPECT_EQ(paths, (Lines{"/etc/rccl.conf", "/home/.rccl.conf"}));
}

TEST(FindNccl, AModulesLibraryMakesNoPythonAnNcclJob) {
  const GpuVenv venv;
  std::filesystem::remove(venv.wheel);
  const Variables environment{
      {"LD_LIBRARY_PATH", venv.write("rocm/librccl.so.1", "").parent_path()}};
  EXPECT_FALSE(find_nccl(venv.command("python"), environment));
  venv.install("jax/__init__.py");
  EXPECT_TRUE(find_nccl(venv.command("python"), environment));
}

TEST(NcclCommand, SaysWhenSettingsCannotBeKnown) {
  const GpuVenv venv;
  venv.write("own.py", "os.environ['NCCL_SOCKET_IFNAME'] = 'ib0'");
  for (const std::string before :
       {"module load nccl", "source site.sh", "export NCCL_IB_HCA=$CARDS", "NCCL_NET=IB",
        "if true; then export NCCL_IB_DISABLE=1; fi", "test -e x &&\n export NCCL_NET=IB",
        "cat >f <<END\nexport NCCL_NET=IB\nEND", "python own.py"}) {
    const NcclCommand found =
        venv.read(before + "\nvenv/bin/torchrun x.py").value_or(NcclCommand());
    EXPECT_FALSE(found.settings_visible) << before;
    EXPECT_THAT(found.settings, testing::IsEmpty()) << before;
  }
}

TEST(NcclCommand, IsNotFoundWhereMpiMayRun) {
  const GpuVenv venv;
  venv.write("ranks.py", "from mpi4py import MPI");
  EXPECT_TRUE(venv.read("mkdir -p out; venv/bin/python prepare.py"));
  for (const char* script :
       {"echo python; hostname", "# torchrun x.py", "venv/bin/python prepare.py; $SOLVER",
        "venv/bin/python prepare.py; gmx_from_a_module", "mpirun venv/bin/python x.py",
        "venv/bin/python ranks.py", "bash job.sh", "echo 'unclosed $(", ""}) {
    EXPECT_FALSE(venv.read(script)) << script;
  }
}

TEST(FindNccl, TakesThePythonEnvironmentsOwn) {
  const GpuVenv venv;
  const auto library_of = [&](const char* name) {
    return find_nccl(venv.command(name), {}).value_or(NcclStack()).library.path;
  };
  EXPECT_EQ(library_of("python"), venv.wheel);
  venv.install("mpi4py/__init__.py");
  EXPECT_FALSE(find_nccl(venv.command("python"), {}));
  EXPECT_EQ(library_of("torchrun"), venv.wheel);
  EXPECT_FALSE(find_nccl("/bin/true", {{"LD_LIBRARY_PATH", venv.wheel.parent_path()}}));
}

TEST(FindNccl, CountsOnlyInAStepWithGpusAndThenReadsItsFiles) {
  const GpuVenv venv;
  venv.write("etc/nccl.conf", "NCCL_NET=Socket\nNCCL_NET=IB\n#NCCL_ALGO=Tree\nNCCL_PROTO = LL\n");
  venv.write("home/.nccl.conf", "NCCL_IB_DISABLE=1\n");
  venv.write("other.conf", "NCCL_IB_DISABLE=0\r\n");
  SnapshotRequest request;
  request.root = venv.path();
  request.nccl_command = venv.command("python");
  request.environment = {{"HOME", "/home"}, {"SLURM_STEP_ID", "0"}, {"SLURM_JOB_GPUS", "0"}};
  EXPECT_FALSE(take_snapshot(request).nccl);

  request.environment["SLURM_STEP_GPUS"] = "0";
  const NodeSnapshot node = take_snapshot(request);
  EXPECT_EQ(node.mpi.source, MpiSource::None);
  ASSERT_EQ(node.settings_files.size(), 2U);
  EXPECT_EQ(node.settings_files[0].values, (Variables{{"NCCL_NET", "Socket"}}));
  EXPECT_EQ(node.settings_files[1].path, "/home/.nccl.conf");
  request.environment["NCCL_CONF_FILE"] = "/other.conf";
  EXPECT_EQ(take_snapshot(request).settings_files.at(1).values,
            (Variables{{"NCCL_IB_DISABLE", "0"}}));
  EXPECT_TRUE(take_snapshot(request).settings_files.at(1).windows_line_ends);
}

}  // namespace
}  // namespace fabric_diag
