#include "step/node/nccl_rank.hpp"

#include "collect/elf.hpp"
#include "support/installation.hpp"

namespace fabric_diag {

Command nccl_rank_command(const NcclStack& nccl, Variables environment, TaskPlace place) {
  const std::string family(name_of(nccl.family));
  if (nccl.library.path.empty()) throw std::runtime_error("there is no shared " + family);
  if (is_carried() && !suits_system_libraries(installed_loader()))
    throw std::runtime_error("the container's C library is older than the probe needs");
  // Values, where leaving one out would let nccl.conf set it.
  const Variables own = {
      {"NCCL_DEBUG", place.in_step == 0 ? "INFO" : "WARN"},
      {"NCCL_DEBUG_SUBSYS", "INIT,NET"},
      {"NCCL_DEBUG_FILE", "/dev/stdout"},
      {"NCCL_COMM_BLOCKING", "1"},
      {"NCCL_RAS_ENABLE", "0"},  // it listens on a fixed port
      // NVLink between some of the nodes would make the rest look slow, and hide their network.
      {"NCCL_MNNVL_ENABLE", "0"}};
  for (const auto& [name, value] : own) environment[name] = value;
  // The application's own port and files.
  for (const char* name : {"NCCL_COMM_ID", "NCCL_TOPO_DUMP_FILE", "NCCL_GRAPH_DUMP_FILE"})
    environment.erase(name);
  return {{installed_loader(), "nccl-rank", family, nccl.library.path,
           std::to_string(place.in_step), std::to_string(place.on_node)},
          environment};
}

}  // namespace fabric_diag
