#include "diagnose/timings/cover.hpp"

#include <map>
#include <vector>

namespace fabric_diag {
namespace {

// König's theorem: a largest matching gives a smallest cover.
class Cover {
 public:
  explicit Cover(const NodeEdges& pairs) {
    for (const auto& [one, other] : pairs) {
      peers_[one].push_back(other);
      peers_[other].push_back(one);
    }
    for (const auto& [node, peers] : peers_) {
      if (is_outer_.count(node) == 0) take_sides(node);
    }
  }

  std::set<std::uint32_t> nodes() {
    // From the inner side, whose few nodes keep the search shallow.
    for (const auto& [node, is_outer] : is_outer_) {
      visited_.clear();
      if (!is_outer) match(node);
    }
    visited_.clear();
    for (const auto& [node, is_outer] : is_outer_) {
      if (is_outer && mate_.count(node) == 0) reach(node);
    }
    std::set<std::uint32_t> cover;
    for (const auto& [node, is_outer] : is_outer_) {
      if (is_outer == (visited_.count(node) == 0)) cover.insert(node);
    }
    for (const auto& [node, peers] : peers_) {
      for (const std::uint32_t peer : peers) {
        if (cover.count(node) + cover.count(peer) == 0) cover.insert(node);
      }
    }
    return cover;
  }

 private:
  void take_sides(std::uint32_t first) {
    std::vector<std::uint32_t> found{first};
    std::size_t outer = 0;
    is_outer_[first] = true;
    for (std::size_t next = 0; next < found.size(); ++next) {
      const bool is_outer = is_outer_[found[next]];
      outer += is_outer ? 1 : 0;
      for (const std::uint32_t peer : peers_[found[next]]) {
        if (is_outer_.try_emplace(peer, !is_outer).second) found.push_back(peer);
      }
    }
    if (2 * outer >= found.size()) return;
    for (const std::uint32_t node : found) is_outer_[node] = !is_outer_[node];
  }

  bool match(std::uint32_t inner) {
    for (const std::uint32_t peer : peers_[inner]) {
      if (!is_outer_[peer] || !visited_.insert(peer).second) continue;
      const auto mate = mate_.find(peer);
      if (mate != mate_.end() && !match(mate->second)) continue;
      mate_[peer] = inner;
      mate_[inner] = peer;
      return true;
    }
    return false;
  }

  void reach(std::uint32_t outer) {
    visited_.insert(outer);
    for (const std::uint32_t peer : peers_[outer]) {
      if (!is_outer_[peer] && visited_.insert(peer).second) reach(mate_.at(peer));
    }
  }

  std::map<std::uint32_t, std::vector<std::uint32_t>> peers_;
  std::map<std::uint32_t, bool> is_outer_;
  std::map<std::uint32_t, std::uint32_t> mate_;
  std::set<std::uint32_t> visited_;
};

}  // namespace

std::set<std::uint32_t> fewest_nodes_in(const NodeEdges& pairs) { return Cover(pairs).nodes(); }

}  // namespace fabric_diag
