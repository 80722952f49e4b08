#include "collect/running/watch.hpp"

#include <algorithm>
#include <thread>

#include "collect/running/connections.hpp"
#include "collect/running/memory.hpp"
#include "collect/running/samples.hpp"
#include "collect/running/usage.hpp"
#include "collect/running/waits.hpp"

namespace fabric_diag {
namespace {

constexpr int kLooks = 16;

TcpConnections connections_or_problem(NodeWatch& watch) {
  try {
    return list_tcp_connections();
  } catch (const std::exception& error) {
    watch.sockets_problem = error.what();
    return {};
  }
}

void look_at(const RunningTask& task, WatchedRank& rank) {
  const RankState now = state_of(task.process.pid);
  if (now != rank.state) rank.state = now == RankState::Ended ? now : RankState::Live;
  if (std::any_of(task.family.begin(), task.family.end(), is_runnable)) {
    rank.usage.runnable_share += 1.0 / kLooks;
  }
}

using BytesByPeer = std::map<std::string, std::uint64_t>;

void add_sockets(const std::set<std::uint64_t>& sockets, const TcpConnections& before,
                 const TcpConnections& after, WatchedRank& rank,
                 std::map<std::string, BytesByPeer>& by_address) {
  for (const std::uint64_t inode : sockets) {
    const auto last = after.find(inode);
    if (last == after.end() || last->second.is_local()) continue;
    const TcpConnection& now = last->second;
    const auto first = before.find(inode);
    const std::uint64_t start = first == before.end() ? 0 : first->second.bytes;
    if (now.bytes > start) {
      by_address[now.local][now.remote] += now.bytes - start;
    } else if (first != before.end() && first->second.is_pending() && now.is_pending() &&
               rank.connections.size() < kMostStuckConnections) {
      rank.connections.push_back({now.local, now.remote, now.established});
    }
  }
}

SocketTraffic summed_traffic(const std::string& address, const BytesByPeer& peers) {
  SocketTraffic traffic{address, "", 0};
  std::uint64_t most = 0;
  for (const auto& [peer, bytes] : peers) {
    traffic.bytes += bytes;
    if (bytes > most) traffic.busiest_peer = peer;
    most = std::max(most, bytes);
  }
  return traffic;
}

}  // namespace

const RunningTask& leading_task(const std::vector<RunningTask>& tasks) {
  const auto with_mpi = std::find_if(tasks.begin(), tasks.end(), [](const RunningTask& task) {
    return has_mpi_loaded(task.process);
  });
  return with_mpi == tasks.end() ? tasks.at(0) : *with_mpi;
}

NodeWatch list_tasks(const std::vector<RunningTask>& tasks) {
  NodeWatch watch;
  for (const RunningTask& task : tasks) {
    WatchedRank& rank = watch.ranks.emplace_back();
    rank.step = task.step;
    rank.rank = task.rank;
    rank.world_size = task.world_size;
    rank.pid = task.process.pid;
    rank.has_mpi = has_mpi_loaded(task.process);
    rank.state = state_of(rank.pid);
  }
  return watch;
}

NodeWatch watch_tasks(const std::vector<RunningTask>& tasks, double window_seconds) {
  NodeWatch watch = list_tasks(tasks);
  std::vector<RankUsage> earlier;
  earlier.reserve(tasks.size());
  for (const RunningTask& task : tasks) earlier.push_back(usage_of(task.family));
  std::vector<CodeSampler> samplers;
  samplers.reserve(tasks.size());
  for (const RunningTask& task : tasks) samplers.emplace_back(task.process.pid, window_seconds);
  const TcpConnections before = connections_or_problem(watch);
  const auto memory = shared_memory_digest(tasks);
  watch.before = sample_counters("/");
  const Deadline end = Deadline::in(window_seconds);
  for (int left = kLooks; left > 0; --left) {
    std::this_thread::sleep_for(std::chrono::duration<double>(end.seconds_left() / left));
    for (std::size_t i = 0; i < tasks.size(); ++i) look_at(tasks[i], watch.ranks[i]);
  }
  watch.after = sample_counters("/");
  const TcpConnections after = connections_or_problem(watch);
  if (memory) watch.shared_memory_changed = memory != shared_memory_digest(tasks);

  std::map<std::string, BytesByPeer> by_address;
  std::set<Path> libraries;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    WatchedRank& rank = watch.ranks[i];
    const double runnable_share = rank.usage.runnable_share;
    rank.usage = usage_between(earlier[i], usage_of(tasks[i].family));
    rank.usage.runnable_share = runnable_share;
    rank.kernel_wait = kernel_wait_of(rank.pid);
    rank.wait = wait_of(rank.pid);
    rank.samples = samplers[i].take();
    const OpenFiles files = open_files_of(rank.pid);
    rank.holds_rdma = files.rdma;
    rank.holds_gpu = files.gpu;
    add_sockets(files.sockets, before, after, rank, by_address);
    libraries.insert(tasks[i].process.libraries.begin(), tasks[i].process.libraries.end());
  }
  for (const auto& [address, peers] : by_address) {
    watch.sockets.push_back(summed_traffic(address, peers));
  }
  for (const Path& library : libraries) watch.libraries.push_back({library});
  watch.program = leading_task(tasks).process.program;
  return watch;
}

SnapshotRequest snapshot_request_for(const std::vector<RunningTask>& tasks,
                                     const Variables& own_environment) {
  const UserProcess& process = leading_task(tasks).process;
  SnapshotRequest request;
  request.environment = process.environment;
  for (const char* name :
       {"SLURMD_NODENAME", "SLURM_TOPOLOGY_ADDR", "SLURM_TOPOLOGY_ADDR_PATTERN"}) {
    if (own_environment.count(name) != 0) request.environment[name] = own_environment.at(name);
  }
  request.node_variables_checked = true;
  request.program = process.program;
  request.loaded_libraries = process.libraries;
  request.limits = limits_of(process.pid);
  for (const RunningTask& task : tasks) {
    request.tasks.push_back({task.rank, allowed_cpus_of(task.process.pid)});
  }
  return request;
}

}  // namespace fabric_diag
