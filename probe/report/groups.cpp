#include "report/groups.hpp"

#include <algorithm>
#include <iterator>

namespace fabric_diag {

void PropertyGrouper::set(const std::string& name, const std::string& value) {
  const auto [place, is_new] = column_named_.try_emplace(name, columns_.size());
  if (is_new) columns_.push_back({name, {}, {}});
  Column& column = columns_[place->second];
  const std::size_t node = nodes_.size() - 1;
  if (!column.cells.empty() && column.cells.back().first == node) return;
  const std::size_t next_number = column.number_of_value.size();
  column.cells.emplace_back(node,
                            column.number_of_value.try_emplace(value, next_number).first->second);
}

Property PropertyGrouper::grouped(const Column& column) const {
  Property property{column.name, std::vector<NodeGroup>(column.number_of_value.size())};
  for (const auto& [value, number] : column.number_of_value) property.groups[number].value = value;
  NodeGroup without;
  auto cell = column.cells.begin();
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const bool has_it = cell != column.cells.end() && cell->first == node;
    (has_it ? property.groups[(cell++)->second] : without).nodes.push_back(nodes_[node]);
  }
  if (!without.nodes.empty()) property.groups.push_back(std::move(without));
  std::stable_sort(property.groups.begin(), property.groups.end(),
                   [](const auto& a, const auto& b) { return a.nodes.size() > b.nodes.size(); });
  return property;
}

Properties PropertyGrouper::finish() const {
  // Names that are a node's own, such as a container's interface, would make this quadratic.
  constexpr std::size_t kMostUnsharedProperties = 200;
  Properties properties;
  std::size_t unshared = 0;
  std::size_t left_out = 0;
  for (const Column& column : columns_) {
    const bool is_rare = column.cells.size() * 100 < nodes_.size();
    if (is_rare && ++unshared > kMostUnsharedProperties) {
      ++left_out;
    } else {
      properties.push_back(grouped(column));
    }
  }
  if (left_out > 0) {
    const std::string count = std::to_string(left_out) + " more that under 1% of the nodes have";
    properties.push_back({"(left out)", {{count, nodes_}}});
  }
  return properties;
}

Properties differing(const Properties& properties) {
  Properties chosen;
  std::copy_if(properties.begin(), properties.end(), std::back_inserter(chosen),
               [](const Property& property) { return property.differs(); });
  return chosen;
}

}  // namespace fabric_diag
