#include "prolog/policy.hpp"

#include "support/text.hpp"

namespace fabric_diag {

std::string default_option(const PolicyConfig& policy, const std::string& partition, int nodes) {
  for (const DefaultMode& rule : policy.defaults) {
    if (!rule.partitions.empty() && !is_one_of(partition, rule.partitions)) continue;
    if (nodes < rule.min_nodes || nodes > rule.max_nodes.value_or(nodes)) continue;
    if (rule.mode == Mode::Off) break;
    return std::string(name_of(rule.mode)) + (rule.watch ? ",watch" : "") +
           (rule.quiet ? ",quiet" : "");
  }
  return std::string(name_of(Mode::Off));
}

}  // namespace fabric_diag
