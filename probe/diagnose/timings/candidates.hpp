// How well a fault of each part would explain the pairs that are bad, and not yet explained.
#pragma once

#include <optional>

#include "diagnose/timings/comparison.hpp"
#include "diagnose/timings/paths.hpp"

namespace fabric_diag {

inline bool is_slowness(Symptom symptom) {
  return symptom == Symptom::LowBandwidth || symptom == Symptom::HighLatency;
}

struct BadShare {
  int bad = 0;
  int all = 0;
  void add(bool is_bad) {
    bad += is_bad ? 1 : 0;
    ++all;
  }
  bool at_least(double share) const { return bad >= share * all; }
};

// An `index` is that of a part.
class Candidates {
 public:
  // `grades` is by pair.
  Candidates(const Comparison& comparison, Symptom symptom, std::vector<Grade> grades);

  const Paths& paths() const { return paths_; }
  const Part& part(std::size_t index) const { return paths_.parts()[index]; }
  // The pairs that its fault would spoil; none if it cannot convince.
  const std::vector<std::uint32_t>& members_of(std::size_t index) const {
    return candidates_[index].members;
  }

  // Unknown once it is explained.
  Grade grade(std::uint32_t pair) const { return grades_[pair]; }
  bool is_bad(std::uint32_t pair) const { return grades_[pair] >= Grade::Poor; }
  void explain(std::uint32_t pair) { grades_[pair] = Grade::Unknown; }
  // The pairs that stay under a switch, if they are bad too.
  void explain_inside(std::size_t index);
  BadShare share_of(const std::vector<std::uint32_t>& pairs, int least_retests = 0) const;

  // Whether it has a good pair, in this direction or in either.
  bool does_well(std::uint32_t endpoint, bool sending) const {
    return does_well_[Paths::node_part(endpoint, sending)] != 0;
  }
  bool does_well(std::uint32_t endpoint) const {
    return does_well(endpoint, true) || does_well(endpoint, false);
  }

  // Empty unless it convinces.
  std::optional<int> points_of(std::size_t index) const;
  // How its bad pairs usually do, as a share of normal.
  double level_of(std::size_t index) const;
  // The pairs that do far better than its fault would let them, the best first.
  std::vector<std::uint32_t> alibis_of(std::size_t index) const;
  bool can_retest_alibis() const { return table_.screened && symptom_ == Symptom::LowBandwidth; }

 private:
  struct Candidate {
    std::vector<std::uint32_t> members;
    std::vector<std::uint32_t> inside;
  };

  void survey_ends();
  void add_members();
  bool can_tell_of(std::size_t candidate, std::uint32_t pair) const;
  bool is_widespread(std::size_t index) const;
  bool fails_good_peers(std::size_t index) const;
  bool fails_good_peers_in_two_places(std::size_t index) const;
  bool does_well_next_door(std::size_t index) const;
  bool is_shown_good(std::size_t index) const;
  bool has_slow_routes_like(const std::vector<std::uint32_t>& alibis, std::uint32_t node) const;

  const Comparison& comparison_;
  const TimingTable& table_;
  Symptom symptom_;
  std::vector<Grade> grades_;
  Paths paths_;
  std::vector<Candidate> candidates_;
  std::vector<char> does_well_;        // by node's part
  std::vector<float> bad_level_MBps_;  // likewise: the best of its bad pairs
  std::vector<float> bad_pairs_;       // by endpoint
};

}  // namespace fabric_diag
