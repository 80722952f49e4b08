// What one run of the MPI probe saw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/application_trials.hpp"
#include "model/snapshot.hpp"
#include "model/team_tests.hpp"
#include "model/timings.hpp"
#include "model/waits.hpp"

namespace fabric_diag {

// The phase a rank was last in.
enum class Phase { Launch, Pmi, MpiInit, GpuInit, NcclInit, FirstMessage, Measuring, Done };
FD_NAMES(Phase, "launch", "PMI", "MPI_Init", "opening the GPU", "ncclCommInitRank", "first message",
         "measuring", "done")

enum class RankEnd { Finished, Silent, Exited, Signalled };
FD_NAMES(RankEnd, "finished", "silent", "exited", "signalled")

// What a rank said of itself once MPI_Init had returned.
struct RankGreeting {
  int world_rank = 0;
  int world_size = 0;
  std::string library_path;  // the one really loaded
  std::string library_version;
  std::string cpus;
  std::optional<bool> checks_parameters;  // MPI_Cart_rank refused -1 on a non-periodic dimension
  FD_FIELDS(world_rank, world_size, library_path, library_version, cpus, checks_parameters)
};

struct RankRecord {
  int task = 0;
  std::string host;
  Phase phase = Phase::Launch;
  RankEnd end = RankEnd::Silent;  // Silent: it had not ended, or answered, by the deadline
  int code = 0;                   // exit status or signal
  std::optional<RankGreeting> greeting;
  std::string output;  // what its libraries printed
  // For a rank that hung in MPI_Init: whether it was waiting for its peers, not holding them up.
  std::optional<bool> waiting_for_peers;
  std::string stuck_in;  // the library that holds up a rank that is not waiting; "" if unknown
  std::vector<std::string> libraries =
      {};          // on the stack of a rank that was stuck, innermost first
  Wait wait = {};  // of that rank, or of whatever kept it from starting
  std::vector<StuckConnection> connections = {};  // when messages first failed to pass
  bool ended_first = false;
  FD_FIELDS(task, host, phase, end, code, greeting, output, waiting_for_peers, stuck_in, libraries,
            wait, connections, ended_first)
};

// A node's counters around the probe's transfers to and from other nodes.
struct NodeTraffic {
  std::string host;
  TrafficCount payload;
  CounterSample
      idle;  // before MPI_Init: from here to `before` is `warm_up`, and other jobs' traffic
  CounterSample before;
  CounterSample after;
  TrafficCount warm_up = {};
  FD_FIELDS(host, payload, idle, before, after, warm_up)
};

struct SameNodeTiming {
  std::string host;
  float latency_us = 0;
  float bandwidth_MBps = 0;
  PairStatus status = PairStatus::Ok;
  FD_FIELDS(host, latency_us, bandwidth_MBps, status)
};

// The probe again, on one of the nodes' several adapters.
struct RailRun {
  std::string device;   // "mlx5_1:1", "eth1"
  std::string problem;  // why there are no timings
  TimingTable timings;
  std::vector<NodeTraffic> traffic;
  FD_FIELDS(device, problem, timings, traffic)
};

// Streams between the GPUs that have one number in the step, one on each node.
struct GpuRun {
  std::string problem;  // why there are no timings
  bool failed = false;  // and not for lack of time or memory
  TimingTable timings;
  FD_FIELDS(problem, failed, timings)
};

// A launch with PMIx and no MPI, tried after a failed start to tell the two apart.
struct PmixTest {
  std::vector<std::string> failed_nodes;
  std::string message;
  FD_FIELDS(failed_nodes, message)
};

enum class ProbeOutcome {
  Measured,  // all ranks started; the table says how far it got
  NotRun,    // see `problem`: no MPI, no compiler, interrupted
  StartupHang,
  StartupFailure,
  WrongWorld,  // MPI_Init returned, but the ranks did not form one world
};
FD_NAMES(ProbeOutcome, "measured", "not-run", "startup-hang", "startup-failure", "wrong-world")

struct ProbeRun {
  std::string step;  // the step it ran for; later steps with the same nodes and MPI reuse it
  ProbeOutcome outcome = ProbeOutcome::NotRun;
  std::string problem;                     // why it did not run, or ended early
  std::string launch_method;               // "srun --mpi=pmix", "mpirun"
  bool launched_like_application = false;  // if not, a failed start proves nothing
  bool launch_was_late = false;            // it did not run because tasks were still to be started
  std::string launcher_output;
  double seconds = 0;
  double startup_seconds = 0;       // until all ranks had left MPI_Init, or the probe gave up
  std::vector<NodeSnapshot> nodes;  // as the probe's own tasks saw them
  std::vector<RankRecord> ranks;
  TimingTable timings;
  std::vector<SameNodeTiming> same_node;
  std::optional<NcclAllreduce> allreduce;
  std::vector<NodeTraffic> traffic;
  std::optional<PmixTest> pmix_test;
  std::vector<RailRun> rails;
  std::vector<GpuRun> gpus;  // by their number
  int peers_met = 0;         // in a test of the application's shape, by each rank
  std::vector<Reach> reach;  // tried only after messages failed to pass
  // After a start that failed on some nodes: whether the others start by themselves.
  std::optional<bool> starts_without_suspects;
  std::optional<LauncherFailure> launcher_failure;
  std::vector<CallTrial> calls;
  std::vector<SlowWorker> slow_workers;
  std::optional<LoadTest> load;
  std::optional<CollectiveTests> collectives;
  FD_FIELDS(step, outcome, problem, launch_method, launched_like_application, launcher_output,
            seconds, startup_seconds, nodes, ranks, timings, same_node, allreduce, traffic,
            pmix_test, rails, gpus, peers_met, reach, starts_without_suspects, launcher_failure,
            calls, launch_was_late, slow_workers, load, collectives)
};

}  // namespace fabric_diag
