#include "model/evidence.hpp"

namespace fabric_diag {
namespace {

template <class Keyed>
const Keyed* with_key(const std::vector<Keyed>& all, const std::string& key) {
  for (const Keyed& one : all) {
    if (one.key == key) return &one;
  }
  return nullptr;
}

}  // namespace

const CollectiveTests* collectives_of(const Evidence& evidence) {
  for (const auto* run : {&evidence.shape, &evidence.probe}) {
    if (evidence.probe && *run && (*run)->collectives) return &*(*run)->collectives;
  }
  return nullptr;
}

const Topology* topology_of(const Evidence& evidence, const NodeSnapshot& node) {
  return with_key(evidence.topologies, node.kind);
}

const SoftwareProfile* profile_of(const Evidence& evidence, const NodeSnapshot& node) {
  return with_key(evidence.profiles, node.profile);
}

}  // namespace fabric_diag
