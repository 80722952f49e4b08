// Says each thing once for all the nodes that have it in common.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/evidence.hpp"

namespace fabric_diag {

struct NodeGroup {
  std::optional<std::string> value;  // empty: these nodes do not have the property
  std::vector<std::string> nodes;
};

struct Property {
  std::string name;
  std::vector<NodeGroup> groups;  // the largest first

  bool differs() const { return groups.size() > 1; }
};

using Properties = std::vector<Property>;

// Gathers properties one node at a time, and keeps them in the order they first appear.
class PropertyGrouper {
 public:
  void start_node(const std::string& name) { nodes_.push_back(name); }
  // A node's first value for a name counts.
  void set(const std::string& name, const std::string& value);
  void set_if_known(const std::string& name, const std::string& value) {
    if (!value.empty()) set(name, value);
  }
  Properties finish() const;

 private:
  struct Column {
    std::string name;
    std::unordered_map<std::string, std::size_t> number_of_value;
    std::vector<std::pair<std::size_t, std::size_t>> cells;  // node, number of its value
  };
  Property grouped(const Column& column) const;

  std::vector<std::string> nodes_;
  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> column_named_;
};

// The snapshots, property by property. What is each node's own, such as an address or a task's
// number, is left out.
struct NodeComparison {
  Properties software;
  Properties system;
  Properties network;
  Properties variables;  // people's settings, then what launchers add; each sorted by name
};

NodeComparison compare_nodes(const Evidence& evidence);

Properties differing(const Properties& properties);

// What the probe's ranks reported, node by node: how far they got, and with which library.
Properties compare_ranks(const ProbeRun& probe);

struct RankMessage {
  std::vector<std::string> nodes;
  std::string text;
};

// What the ranks' libraries printed. Process ids make each rank's text different, so this is a few
// texts for each way that ranks ended.
std::vector<RankMessage> sample_messages(const ProbeRun& probe);

}  // namespace fabric_diag
