#include "stack/nccl.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

enum class NameMatch { Prefix, Whole };

bool list_names(const Setting& list, const NamedPort& port, NameMatch match) {
  const auto words = split(list.value, "^=, ");
  return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
    const std::string name = word.substr(0, word.find(':'));
    const std::string rest = word.substr(std::min(word.size(), name.size() + 1));
    const std::string number = rest.substr(0, rest.find(':'));  // a rail may follow
    const std::string& device = port.device->name;
    return !name.empty() &&
           (match == NameMatch::Whole ? device == name : starts_with(device, name)) &&
           (number.empty() || number == std::to_string(port.port->number));
  });
}

}  // namespace

// "^" leaves out, "=" asks for whole names in place of prefixes, and the port is optional.
bool nccl_list_allows(const Setting& list, const NamedPort& port) {
  const NameMatch match = contains(list.value, "=") ? NameMatch::Whole : NameMatch::Prefix;
  return list.excludes() != list_names(list, port, match);
}

bool nccl_list_names_in_full(const NodeSnapshot& node, const NamedPort& port) {
  const Setting list = nccl_setting(node, "NCCL_IB_HCA");
  return list.includes() && list_names(list, port, NameMatch::Whole);
}

Setting sign_of_nccl(const NodeSnapshot& node) {
  // Modules and login scripts set these whether or not the job uses the library.
  constexpr std::array kIdle = {"DEBUG*", "VERSION", "HOME", "ROOT*",
                                "DIR",    "PATH",    "LIB*", "INC*"};
  const bool may_use_it =
      has_gpu_driver(node) || value_of(node.environment, "FI_PROVIDER") == "efa";
  if (value_of(node.environment, "NCCL_IB_DISABLE") == "1" ||
      to_lower(value_of(node.environment, "NCCL_NET")) == "socket") {
    return {};
  }
  for (const auto& entry : node.environment) {
    const std::string& name = entry.first;
    if (!starts_with(name, "NCCL_") && !starts_with(name, "RCCL_")) continue;
    const std::string rest = name.substr(name.find('_') + 1);
    if (!name_matches_any(rest, kIdle) || (may_use_it && starts_with(rest, "DEBUG"))) {
      return variable_setting(node, name);
    }
  }
  return {};
}

bool leaves_fabric_to_nccl(const NodeSnapshot& node, const Plan& plan) {
  if (node.nccl) return false;
  const Setting btl = variable_setting(node, "OMPI_MCA_btl");
  const bool asks_for_tcp = (plan.stack == Stack::Btl && btl.includes() && btl.allows("tcp")) ||
                            std::any_of(plan.obstacles.begin(), plan.obstacles.end(),
                                        std::mem_fn(&Obstacle::by_variable));
  return asks_for_tcp && sign_of_nccl(node).is_set();
}

}  // namespace fabric_diag
