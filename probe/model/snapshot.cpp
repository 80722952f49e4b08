#include "model/snapshot.hpp"

namespace fabric_diag {
namespace {

template <class Part, class Share>
void share_pairwise(std::vector<Part>& parts, const std::vector<Part>& others, Share share) {
  for (std::size_t i = 0; i < std::min(parts.size(), others.size()); ++i)
    share(parts[i], others[i]);
}

}  // namespace

std::string_view messenger_of(const NodeSnapshot& node) {
  return node.nccl ? name_of(node.nccl->family) : "MPI";
}

const NodeSnapshot* node_with_nccl(const std::vector<NodeSnapshot>& nodes) {
  for (const NodeSnapshot& node : nodes) {
    if (node.nccl) return &node;
  }
  return nullptr;
}

void share_equal_entries(NodeSnapshot& node, const NodeSnapshot& other) {
  const auto counters = [](auto& own, const auto& like) { own.counters.share_with(like.counters); };
  node.environment.share_with(other.environment);
  share_pairwise(node.interfaces, other.interfaces, counters);
  share_pairwise(node.rdma_devices, other.rdma_devices, [&](auto& own, const auto& like) {
    share_pairwise(own.ports, like.ports, counters);
  });
}

NodeSnapshot& add_snapshot(std::vector<NodeSnapshot>& nodes, NodeSnapshot node) {
  if (!nodes.empty()) share_equal_entries(node, nodes.back());
  return nodes.emplace_back(std::move(node));
}

}  // namespace fabric_diag
