#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "collect/gpu_support.hpp"
#include "collect/running/stacks.hpp"
#include "collect/running/usage.hpp"
#include "collect/running/watch.hpp"
#include "fake_root.hpp"
#include "model/handover.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Variables slurm_task(const std::string& step, const std::string& rank, Variables more = {}) {
  more.insert({{"SLURM_JOB_ID", "7"}, {"SLURMD_NODENAME", "cn1"}, {"SLURM_PROCID", rank}});
  if (!step.empty()) more["SLURM_STEP_ID"] = step;
  return more;
}

// "STEP/RANK=PID" for each task.
std::string tasks_found(const std::vector<UserProcess>& processes) {
  std::vector<std::string> found;
  for (const RunningTask& task : tasks_among(processes, {"7"}, "cn1")) {
    found.push_back(task.step + "/" + std::to_string(task.rank) + "=" +
                    std::to_string(task.process.pid));
  }
  return join(found, " ");
}

TEST(RunningTasks, AreFoundUnderWrappersAndLaunchers) {
  const std::vector<Path> mpi{"/opt/lib/libmpi.so.40.30.4"};
  const Variables task = slurm_task("0", "3");
  EXPECT_EQ(tasks_found({{10, 1, task, "/bin/sh"},
                         {11, 10, {}, "/bin/python3", mpi, 1},
                         {12, 11, {}, "/bin/python3", mpi, 9},
                         {13, 11, {}, "/bin/sleep"}}),
            "0/3=11");
  EXPECT_EQ(tasks_found({{10, 1, task, "/bin/sh"}, {11, 10, task, "/bin/sleep"}}), "0/3=11");
  EXPECT_EQ(tasks_found({{10, 1, task, "/bin/sh", mpi, 0}, {11, 10, task, "/app", mpi, 5}}),
            "0/3=11");
  EXPECT_EQ(
      tasks_found({{10, 1, slurm_task("", "0"), "/bin/sh"},
                   {11, 10, slurm_task("", "0"), "/bin/mpirun"},
                   {12, 11, slurm_task("", "0", {{"OMPI_COMM_WORLD_RANK", "4"}}), "/app", mpi},
                   {13, 11, slurm_task("", "0", {{"OMPI_COMM_WORLD_RANK", "5"}}), "/app"}}),
      "mpirun/4=12 mpirun/5=13");
  const Variables hydra = slurm_task(
      "", "0", {{"SLURMD_NODENAME", "cn9"}, {"MPI_LOCALRANKID", "0"}, {"PMI_RANK", "2"}});
  EXPECT_EQ(tasks_found({{10, 1, task, "/bin/hydra_pmi_proxy"}, {11, 10, hydra, "/app", mpi}}),
            "mpirun/2=11");
}

TEST(RunningTasks, LeaveOutOtherJobsOtherNodesAndOurOwnStep) {
  EXPECT_EQ(tasks_found({{10, 1, slurm_task("0", "0", {{"SLURM_JOB_ID", "77"}}), "/app"},
                         {11, 1, slurm_task("0", "1", {{"SLURMD_NODENAME", "cn2"}}), "/app"},
                         {12, 1, slurm_task("1", "0", {{kOwnStepVariable, "1"}}), "/app"},
                         {13, 1, {{"SLURM_JOB_ID", "7"}}, "/bin/salloc"}}),
            "");
}

TEST(RunningTasks, ListOnlyCommunicationLibraries) {
  EXPECT_THAT(communication_libraries("7f-80 r-xp 0 08:01 5   /my libs/libmpi.so.12.2 (deleted)\n"
                                      "7f-80 r--p 0 08:01 6   /lib/libucp.so.0\n"
                                      "7f-80 r-xp 0 08:01 6   /lib/libucp.so.0\n"
                                      "7f-80 r-xp 0 08:01 7   /lib/libmpi_cxx.so.40\n"
                                      "7f-80 rw-p 0 00:00 0   [heap]\n"),
              testing::ElementsAre("/lib/libucp.so.0", "/my libs/libmpi.so.12.2"));
}

TEST(RunningTasks, AreWatchedWithTheirOwnStateAndLimits) {
  const Child child({{"/bin/sleep", "100"}, slurm_task("2", "5")}, {});
  const rlimit few{33, 44};
  ASSERT_EQ(::prlimit(child.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  std::vector<RunningTask> tasks;
  const auto is_found = [&] {
    tasks = tasks_among(list_user_processes(), {"7"}, "cn1");
    return tasks.size() == 1 && tasks[0].process.pid == child.pid();
  };
  for (const Deadline end = Deadline::in(30); !is_found();) ASSERT_FALSE(end.passed());
  child.signal(SIGSTOP);
  while (state_of(child.pid()) != RankState::Stopped) std::this_thread::yield();

  std::vector<WatchedRank> ranks = watch_tasks(tasks, 0.01).ranks;
  EXPECT_EQ(ranks.at(0).state, RankState::Stopped);
  EXPECT_EQ(ranks.at(0).rank, 5);
  EXPECT_EQ(ranks.at(0).usage.runnable_share, 0);
  EXPECT_THAT(snapshot_request_for(tasks, {}).limits.value_or(Limits()).open_files,
              testing::FieldsAre(33U, 44U, LimitOrigin::Unknown));
  take_stacks(ranks, current_environment(), Deadline::in(30), [] { return false; });
  EXPECT_EQ(state_of(child.pid()), RankState::Stopped);
}

TEST(Stacks, LeaveARankRunningAfterADebuggerThatStalls) {
  const Scratch scratch;
  std::filesystem::permissions(
      scratch.write("gdb", "#!/bin/sh\nfor pid; do :; done\nkill -STOP $pid\nexec /bin/sleep 99\n"),
      std::filesystem::perms::owner_all);
  const Child child({{"/bin/sleep", "100"}, {}}, {});
  std::vector<WatchedRank> ranks(1);
  ranks[0].pid = child.pid();
  take_stacks(ranks, {{"PATH", scratch.path()}}, Deadline::in(0.5), [] { return false; });
  EXPECT_THAT(ranks[0].stack.problem, testing::HasSubstr("time"));
  EXPECT_FALSE(is_stopping(child.pid()));
  take_stacks(ranks, {{"PATH", "/none"}}, Deadline::in(30), [] { return false; });
  EXPECT_EQ(ranks[0].stack.problem, "neither eu-stack nor gdb is on PATH");
}

TEST(Stacks, NameTheOutermostCallInEitherToolsWords) {
  using testing::FieldsAre;
  EXPECT_THAT(read_stack("TID 5:\n"
                         "#0  0x7f01 __sched_yield - /lib/libc.so.6\n"
                         "#1  0x7f02 PMPI_Wait - /lib/libmpi.so.40\n"
                         "#2  0x7f03 - /lib/libmpi.so.40\n"
                         "#3  0x7f04 PMPI_Allreduce - /lib/libmpi.so.40\n"
                         "#4  0x5501 grid::solve(int, double*) - /home/a/app\n"
                         "#5  0x5502 main - /home/a/app\n"
                         "#6  0x7f05 __libc_start_main@@GLIBC_2.34 - /lib/libc.so.6\n"
                         "#7  0x5503 _start - /home/a/app\n"),
              FieldsAre("MPI_Allreduce", true, "main > grid::solve", ""));
  EXPECT_THAT(read_stack("0x7f01 in read () from /lib/libc.so.6\n"
                         "#0  0x7f01 in __GI___libc_read () from /lib/libc.so.6\n"
                         "#1  0x5501 in load (password=0x1 \"x\") at a.c:3\n"
                         "#2  0x5502 in ?? ()\n"),
              FieldsAre("read", false, "load", ""));
  EXPECT_THAT(read_stack("#0  0x7f01 in ucp_worker_progress () from /lib/libucp.so.0\n"),
              FieldsAre("the MPI library", true, "", ""));
  EXPECT_THAT(read_stack("#0  0x5501 in secret_model ()\n"),
              FieldsAre("its own code", false, "secret_model", ""));
  EXPECT_THAT(read_stack("#0  __GI___libc_read (fd=...) at ../sysdeps/unix/sysv/linux/read.c:26\n"
                         "#1  0x5501 in load(int) ()\n"),
              FieldsAre("read", false, "load", ""));
  EXPECT_EQ(read_stack("ptrace: Operation not permitted.\n").call, "");
}

TEST(GpuSupport, FollowsTheBuildAndTheSettings) {
  const auto open_mpi = [](const std::string& info, const std::string& ucx = "") {
    SoftwareProfile profile;
    profile.tools = {{"ompi_info", "", ToolStatus::Ok, info},
                     {"ucx_info", "", ToolStatus::Ok, ucx}};
    return gpu_support_of(MpiFamily::OpenMpi, profile, {}).aware;
  };
  EXPECT_EQ(open_mpi("MPI extensions: affinity, cuda\n MCA pml: ucx (MCA v2.1.0)\n"), false);
  EXPECT_EQ(open_mpi(" MCA pml: ucx (MCA v2.1.0)\n", "# Transport: cuda_copy\n"), true);
  EXPECT_EQ(open_mpi(" MCA btl: smcuda (MCA v2.1.0)\n"), true);
  EXPECT_EQ(open_mpi(" MCA accelerator: null (MCA v2)\n MCA btl: smcuda (MCA v2)\n"), false);
  EXPECT_EQ(open_mpi(" MCA accelerator: rocm (MCA v2.1.0)\n"), true);
  EXPECT_EQ(open_mpi(""), std::nullopt);

  SoftwareProfile mpich;
  mpich.mpi_description = "MPICH configure: --with-hip=no --with-cuda=/opt/cuda\n";
  EXPECT_EQ(gpu_support_of(MpiFamily::Mpich, mpich, {}).basis, "configured --with-cuda");
  EXPECT_EQ(gpu_support_of(MpiFamily::Mpich, mpich, {{"MPIR_CVAR_ENABLE_GPU", "0"}}).aware, false);
  EXPECT_EQ(gpu_support_of(MpiFamily::CrayMpich, {}, {{"MPICH_GPU_SUPPORT_ENABLED", "1"}}).aware,
            true);
}

}  // namespace
}  // namespace fabric_diag
