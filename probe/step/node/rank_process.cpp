#include "step/node/rank_process.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "collect/elf.hpp"
#include "mpi/protocol.hpp"
#include "stack/intent.hpp"
#include "stack/library.hpp"
#include "stack/rail_variables.hpp"
#include "step/node/binding.hpp"
#include "step/node/nccl_rank.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kOutputHeadBytes = 24 << 10;
constexpr std::size_t kOutputTailBytes = 8 << 10;

std::string take_whole_lines(std::string& buffer) {
  std::string lines = buffer.substr(0, buffer.rfind('\n') + 1);
  buffer.erase(0, lines.size());
  return lines;
}

void tell_of_gpu(const NodeSnapshot& node, int number, Variables& environment) {
  environment[kGpuVariable] = std::to_string(number);
  const auto ports = chosen_ports(node, {});
  if (ports.size() < 2 || !has_rdma_fabric(node, {}) ||
      !traits_of(node.mpi.family).ranks_may_differ_in_rail(node)) {
    return;
  }
  for (const NamedPort& port : ports) {
    if (!port.device->pci.address.empty())
      environment[kAdaptersVariable] += port.name + " " + port.device->pci.address + " ";
  }
}

// Its rail or "", and its place among the node's ranks that have the same.
std::pair<std::string, int> rail_of_rank(const Variables& environment, TaskPlace place) {
  const std::vector<std::string> rails = split(value_of(environment, kRailVariable), ",");
  const int count = static_cast<int>(rails.size());
  if (count == 0) return {"", place.on_node};
  return {rails[place.on_node % count], place.on_node / count};
}

}  // namespace

bool bind_for_rank(const NodeSnapshot& node, const Variables& environment, TaskPlace place) {
  const auto [rail, place_on_rail] = rail_of_rank(environment, place);
  // NCCL binds its own threads.
  return node.nccl || bind_near_adapter(node, rail, place_on_rail);
}

Command rank_command(const AgentOptions& options, const NodeSnapshot& node, Variables environment,
                     TaskPlace place) {
  if (options.job == AgentJob::PmixTest) {
#ifdef FABRIC_DIAG_NO_PMIX
    throw std::runtime_error("fabric-diag was built without PMIx's headers");
#endif
    if (node.mpi.pmix.path.empty()) throw std::runtime_error("there is no PMIx library");
    return {{installed_loader(), "pmix-client", node.mpi.pmix.path}, environment};
  }
  if (node.nccl) return nccl_rank_command(node, std::move(environment), place);
  if (!options.nccl_command.empty()) throw std::runtime_error("the task has no GPU, or no NCCL");
  environment.merge(traits_of(node.mpi.family).logging_variables(place.in_step == 0));
  // Otherwise UCX blocks in connect() to a peer that is cut off, past any deadline of the rank's.
  environment.emplace("UCX_TCP_CONN_NB", "y");
  environment.emplace("UCX_WARN_UNUSED_ENV_VARS", "n");
  fit_cray_settings_to_probe(environment);
  if (environment.count(kGpuVariable) != 0) tell_of_gpu(node, place.on_node, environment);
  if (const std::string rail = rail_of_rank(environment, place).first; !rail.empty()) {
    for (const auto& [name, value] : rail_variables(node, rail)) environment[name] = value;
    environment.erase("OMPI_MCA_btl_tcp_if_exclude");  // Open MPI refuses to have both lists
  }
  if (!options.compiled.empty()) return {{options.compiled}, environment};
  const auto module = prebuilt_probe_for(node.mpi);
  if (!module) throw std::runtime_error("the task's environment has no MPI that the probe fits");
  // Unlike the command, these run on the container's libraries, as its MPI must.
  if (is_carried() &&
      !(suits_system_libraries(installed_loader()) && suits_system_libraries(*module))) {
    throw std::runtime_error("the container's C library is older than the probe needs");
  }
  return {{installed_loader(), "run", node.mpi.library.path, *module}, environment};
}

RankProcess::RankProcess(const Command& command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("make a socket for", command.arguments.front());
  }
  control_ = Descriptor(ends[0]);
  const Descriptor ranks_end(ends[1]);
  Pipe printed;
  ChildSetup setup{ranks_end.get(), printed.write_end.get(), printed.write_end.get()};
  setup.own_group = false;  // Slurm and mpirun may know the task only by its process group
  setup.keep_other_descriptors = true;
  setup.dies_with_thread = true;
  child_ = std::make_unique<Child>(command, setup);
  output_ = std::move(printed.read_end);
}

void RankProcess::instruct(const std::string& line) {
  // A frozen rank lets its socket fill up, and must not freeze its agent too.
  const std::string whole = line + "\n";
  ::send(control_.get(), whole.data(), whole.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void RankProcess::ask_for_stack() const {
  ::syscall(SYS_tgkill, child_->pid(), child_->pid(), SIGURG);
}

std::string RankProcess::read_control() {
  if (!read_some(control_.get(), said_)) control_.close();
  return take_whole_lines(said_);
}

std::string RankProcess::read_output() {
  if (!read_some(output_.get(), printed_)) output_.close();
  std::string head;
  if (forwarded_bytes_ < kOutputHeadBytes) head = take_whole_lines(printed_);
  forwarded_bytes_ += head.size();
  if (printed_.size() > kOutputTailBytes) {
    const std::size_t cut = printed_.find('\n', printed_.size() - kOutputTailBytes);
    printed_.erase(0, cut == std::string::npos ? cut : cut + 1);
  }
  return head;
}

std::string RankProcess::withheld_output() { return std::exchange(printed_, ""); }

}  // namespace fabric_diag
