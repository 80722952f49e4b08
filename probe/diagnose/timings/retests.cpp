#include "diagnose/timings/retests.hpp"

#include <algorithm>
#include <set>

#include "diagnose/timings/suspects.hpp"

namespace fabric_diag {
namespace {

class RetestBatch {
 public:
  RetestBatch(const TimingTable& table, std::size_t width, const std::set<std::uint32_t>& lost)
      : table_(table), width_(width), lost_(lost) {}

  void offer(std::uint32_t pair) {
    if (pairs.size() >= width_ || lost_.count(table_.pairs[pair].src) != 0 ||
        lost_.count(table_.pairs[pair].dst) != 0)
      return;
    const Endpoint& src = table_.endpoints[table_.pairs[pair].src];
    const Endpoint& dst = table_.endpoints[table_.pairs[pair].dst];
    std::vector<std::string> needs{"node " + src.host, "node " + dst.host};
    for (const Endpoint* end : {&src, &dst}) {
      for (std::size_t level = shared_switches(src, dst); level < end->switches.size(); ++level) {
        needs.push_back("uplink " + end->switches[level]);
      }
    }
    if (std::any_of(needs.begin(), needs.end(), [&](auto& n) { return busy_.count(n) != 0; }))
      return;
    busy_.insert(needs.begin(), needs.end());
    pairs.push_back(pair);
  }

  std::vector<std::uint32_t> pairs;

 private:
  const TimingTable& table_;
  std::size_t width_;
  const std::set<std::uint32_t>& lost_;
  std::set<std::string> busy_;
};

// Each group's best-looking pairs are retested too: alone, they show what normal is.
void offer_controls(const Comparison& comparison, RetestBatch& batch) {
  constexpr std::size_t kControls = 2;
  const std::vector<PairTiming>& pairs = comparison.table().pairs;
  for (const PeerGroup& group : comparison.groups()) {
    std::vector<std::uint32_t> best(std::min(kControls, group.pairs.size()));
    std::partial_sort_copy(group.pairs.begin(), group.pairs.end(), best.begin(), best.end(),
                           [&](std::uint32_t a, std::uint32_t b) {
                             return pairs[a].bandwidth_MBps > pairs[b].bandwidth_MBps;
                           });
    for (const std::uint32_t pair : best) {
      if (pairs[pair].retests == 0 && pairs[pair].bandwidth_MBps > 0) batch.offer(pair);
    }
  }
}

}  // namespace

std::vector<std::uint32_t> next_retests(const TimingTable& table, const Expectations& expect,
                                        std::size_t width,
                                        const std::set<std::uint32_t>& lost_endpoints) {
  const Comparison comparison(table, expect);

  RetestBatch failures(table, table.endpoints.size(), lost_endpoints);
  for (const Suspect& suspect : find_suspects(comparison, Symptom::NoContact)) {
    if (!is_confirmed(suspect, table)) failures.offer(witnesses_of(suspect, table).front());
  }
  if (!failures.pairs.empty()) return failures.pairs;

  RetestBatch batch(table, width, lost_endpoints);
  offer_controls(comparison, batch);
  for (const Symptom symptom : {Symptom::LowBandwidth, Symptom::HighLatency}) {
    for (const Suspect& suspect : find_suspects(comparison, symptom)) {
      for (const std::uint32_t pair : witnesses_of(suspect, table)) {
        const int missing = retests_to_confirm(symptom) - table.pairs[pair].retests;
        const bool deciding = missing == 1 && batch.pairs.empty();
        if (missing > 1 || deciding) batch.offer(pair);
        if (deciding && !batch.pairs.empty()) return batch.pairs;
      }
    }
  }
  return batch.pairs;
}

}  // namespace fabric_diag
