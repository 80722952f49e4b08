#include "step/node/nccl_rank.hpp"

#include "collect/elf.hpp"
#include "stack/settings.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Settings that suit the job's GPUs fail the probe's fewer ones on a healthy node.
void undo_settings_for_whole_nodes(const NodeSnapshot& node, Variables& environment) {
  // It names each GPU. After an empty file the library searches for itself.
  if (nccl_setting(node, "NCCL_GRAPH_FILE").is_set()) environment["NCCL_GRAPH_FILE"] = "/dev/null";
  const std::string algorithms = to_lower(nccl_setting(node, "NCCL_ALGO").value);
  if (contains(algorithms, "nvls") || contains(algorithms, "collnet"))
    environment["NCCL_ALGO"] = "Ring,Tree";
}

}  // namespace

Command nccl_rank_command(const NodeSnapshot& node, Variables environment, TaskPlace place) {
  const NcclStack& nccl = node.nccl.value();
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
  undo_settings_for_whole_nodes(node, environment);
  // The application's own port and files.
  for (const char* name : {"NCCL_COMM_ID", "NCCL_TOPO_DUMP_FILE", "NCCL_GRAPH_DUMP_FILE"})
    environment.erase(name);
  return {{installed_loader(), "nccl-rank", family, nccl.library.path,
           std::to_string(place.in_step), std::to_string(place.on_node)},
          environment};
}

}  // namespace fabric_diag
