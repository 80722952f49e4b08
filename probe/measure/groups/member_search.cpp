#include "measure/groups/member_search.hpp"

#include <optional>
#include <set>

#include "diagnose/timings/comparison.hpp"
#include "measure/groups/collectives.hpp"

namespace fabric_diag {
namespace {

constexpr double kSearchSeconds = 0.01;
// Beyond what the pairs account for. A node that doubles a collective's time does more in a pair.
constexpr double kSlowGroupFactor = 1.5;
constexpr double kTellingShareOfWhole = 0.25;
constexpr int kConfirmations = 3;
constexpr int kMostSearches = 4;

// Of equal size, so the last may wrap round. Every node is missing from at least one.
std::vector<TeamNodes> cut_into(const TeamNodes& nodes, std::size_t parts) {
  const std::size_t size = std::max<std::size_t>(2, (nodes.size() + parts - 1) / parts);
  std::vector<TeamNodes> groups;
  for (std::size_t start = 0; start < nodes.size(); start += nodes.size() == 3 ? 1 : size) {
    TeamNodes& group = groups.emplace_back();
    for (std::size_t i = start; i < start + size; ++i) group.push_back(nodes[i % nodes.size()]);
  }
  return groups;
}

TeamNodes all_but(TeamNodes nodes, int left_out) {
  nodes.erase(std::remove(nodes.begin(), nodes.end(), left_out), nodes.end());
  return nodes;
}

class MemberSearch {
 public:
  MemberSearch(Teams& teams, const TimingTable& pairs, CollectiveTests& tests)
      : teams_(teams),
        pairs_(pairs),
        tests_(tests),
        // As many on each node, or groups would differ in size.
        ranks_(std::min(tests.ranks, teams.ranks_in_turn()) / teams.nodes() * teams.nodes()),
        nodes_(teams.all()) {}

  void run() {
    int cleared = 0;
    for (int search = 0; search < kMostSearches && nodes_.size() >= 3; ++search) {
      const std::optional<Lead> lead = find_lead();
      if (!lead) return;
      const int suspect = narrow_down(lead->slow, lead->sound);
      if (!teams_.can_go_on()) return;
      if (const auto member = confirm(suspect, lead->sound)) {
        tests_.slow_members.push_back(*member);
        nodes_ = all_but(nodes_, suspect);
      } else if (++cleared == 2) {
        return;
      }
    }
  }

 private:
  struct Lead {
    TeamNodes slow;
    TeamNodes sound;
  };

  // A collective and two groups, by their places.
  struct Contrast {
    std::size_t call;
    std::ptrdiff_t slow;
    std::ptrdiff_t sound;
  };

  double time_us(const TeamNodes& group) {
    const TeamSample sample = teams_.run(experiment_for(*timing_), kSearchSeconds, group, ranks_,
                                         30e-6 * timing_->call_us);
    if (sample.status > TeamStatus::Timed) timing_->status = sample.status;
    return sample.mean_latency_us();
  }

  // The collective in which quarters of the nodes differ most, if they differ enough.
  std::optional<Contrast> sharpest(const std::vector<std::vector<double>>& times) const {
    std::optional<Contrast> found;
    double factor = kSlowGroupFactor;
    for (std::size_t call = 0; call < times.size(); ++call) {
      const auto first = times[call].begin();
      const auto [fastest, slowest] = std::minmax_element(first, times[call].end());
      // A node does at least as much to its quarter as it would have to in a pair.
      const bool could_matter =
          *slowest - *fastest >= kTellingShareOfWhole / 2 * tests_.timings[call].call_us;
      if (*slowest <= factor * *fastest || !could_matter) continue;
      factor = *slowest / *fastest;
      found = {call, slowest - first, fastest - first};
    }
    return found;
  }

  // Chooses the collective too. Halves would not differ if each held a slow node.
  std::optional<Lead> find_lead() {
    const std::vector<TeamNodes> groups = cut_into(nodes_, 4);
    std::vector<std::vector<double>> times(tests_.timings.size());
    for (const TeamNodes& group : groups) {
      for (std::size_t call = 0; call < times.size(); ++call) {
        timing_ = &tests_.timings[call];
        times[call].push_back(time_us(group));
      }
    }
    // Of so many timings one is often disturbed, and must not lead away from a slow node.
    std::set<std::pair<std::size_t, std::ptrdiff_t>> repeated;
    while (teams_.can_go_on()) {
      const std::optional<Contrast> contrast = sharpest(times);
      if (!contrast) break;
      timing_ = &tests_.timings[contrast->call];
      if (!repeated.emplace(contrast->call, contrast->slow).second)
        return Lead{groups[contrast->slow], groups[contrast->sound]};
      double& slow_us = times[contrast->call][contrast->slow];
      slow_us = std::min(slow_us, time_us(groups[contrast->slow]));
    }
    return std::nullopt;
  }

  int narrow_down(TeamNodes slow, const TeamNodes& sound) {
    while (slow.size() > 2) {
      const std::vector<TeamNodes> halves = cut_into(slow, 2);
      slow = time_us(halves[0]) > time_us(halves[1]) ? halves[0] : halves[1];
    }
    const TeamNodes partners = all_but(all_but(sound, slow[0]), slow[1]);
    return time_us({slow[0], partners[0]}) > time_us({slow[1], partners[0]}) ? slow[0] : slow[1];
  }

  // Two other nodes of the suspect's kind, if there are any, and sound ones first.
  TeamNodes witnesses_for(int suspect, TeamNodes candidates) const {
    candidates.insert(candidates.end(), nodes_.begin(), nodes_.end());
    TeamNodes witnesses;
    for (const int place : all_but(candidates, suspect)) {
      if (witnesses.size() < 2 && teams_.node(place).kind == teams_.node(suspect).kind &&
          (witnesses.empty() || witnesses[0] != place)) {
        witnesses.push_back(place);
      }
    }
    return witnesses;
  }

  // How much longer than the witnesses' the suspect's messages take, as from a far switch. What is
  // too much of that is for the pairs' own verdict.
  double allowance(int suspect, const TeamNodes& witnesses) const {
    const auto time_between = [&](int one, int other) {
      const std::string& host = teams_.node(one).host;
      std::vector<float> with_other;
      std::vector<float> with_any;
      for (const PairTiming& pair : pairs_.pairs) {
        const std::string& src = pairs_.endpoints[pair.src].host;
        const std::string& dst = pairs_.endpoints[pair.dst].host;
        if ((src != host && dst != host) || pair.bandwidth_MBps <= 0) continue;
        with_any.push_back(pair.latency_us +
                           static_cast<float>(timing_->bytes) / pair.bandwidth_MBps);
        if ((src == host ? dst : src) == teams_.node(other).host)
          with_other.push_back(with_any.back());
      }
      return with_other.empty() ? quantile(with_any, 0.75) : quantile(with_other, 1);
    };
    const double usual = time_between(witnesses[0], witnesses[1]);
    const double own =
        std::min(time_between(suspect, witnesses[0]), time_between(suspect, witnesses[1]));
    return usual > 0 ? std::max(1.0, own / usual) : 1;
  }

  // It must be slow with each of two witnesses every time, and by enough to matter to all nodes.
  std::optional<SlowMember> confirm(int suspect, const TeamNodes& sound) {
    const TeamNodes witnesses = witnesses_for(suspect, sound);
    if (witnesses.size() < 2) return std::nullopt;
    const double factor = kSlowGroupFactor * allowance(suspect, witnesses);
    std::vector<float> in_pair;
    std::vector<float> other_pair;
    for (int turn = 0; turn < kConfirmations; ++turn) {
      other_pair.push_back(time_us(witnesses));
      for (const int witness : witnesses) in_pair.push_back(time_us({suspect, witness}));
      // Not on the witnesses' first timing, which may have been disturbed.
      if (turn > 0 && quantile(in_pair, 0) <= factor * quantile(other_pair, 0)) return std::nullopt;
    }
    const auto own_us = static_cast<float>(quantile(in_pair, 0));
    const auto usual_us = static_cast<float>(quantile(other_pair, 0.5));
    if (own_us <= factor * usual_us || own_us - usual_us < kTellingShareOfWhole * timing_->call_us)
      return std::nullopt;
    return SlowMember{teams_.node(suspect).host, timing_->call, timing_->bytes, own_us, usual_us,
                      timing_->call_us};
  }

  Teams& teams_;
  const TimingTable& pairs_;
  CollectiveTests& tests_;
  int ranks_;
  TeamNodes nodes_;                     // that have not been found slow
  CollectiveTiming* timing_ = nullptr;  // the collective that is being timed
};

}  // namespace

void find_slow_members(Teams& teams, const TimingTable& pairs, CollectiveTests& tests) {
  MemberSearch(teams, pairs, tests).run();
}

}  // namespace fabric_diag
