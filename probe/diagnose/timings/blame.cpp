#include "diagnose/timings/blame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "diagnose/timings/blame_wording.hpp"
#include "diagnose/timings/cable_blame.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostFindingsOfAKind = 32;

FindingId finding_id_of(const Suspect& suspect) {
  if (suspect.symptom == Symptom::Corruption) return FindingId::DataCorruption;
  if (suspect.symptom == Symptom::Stalls) return FindingId::UnstableLink;
  if (suspect.symptom == Symptom::NoContact) {
    return suspect.culprit == Culprit::Node ? FindingId::UnreachableNode
                                            : FindingId::UnreachablePair;
  }
  if (suspect.culprit == Culprit::Cable) return FindingId::SlowLink;
  if (suspect.culprit == Culprit::Switch) return FindingId::SlowSwitch;
  return suspect.culprit == Culprit::Node ? FindingId::SlowNode : FindingId::SlowPair;
}

// The suspects that one finding speaks of. The first is the most serious.
class Accusation {
 public:
  Accusation(const Comparison& comparison, std::vector<const Suspect*> suspects)
      : comparison_(comparison),
        table_(comparison.table()),
        suspects_(std::move(suspects)),
        lead_(*suspects_.front()) {
    for (const Suspect* suspect : suspects_) {
      if (suspect->symptom != lead_.symptom) continue;
      const bool same_way = lead_.culprit == Culprit::Pair ? sender(*suspect) == sender(lead_)
                                                           : suspect->sending == lead_.sending;
      both_ways_ = both_ways_ || !same_way;
      pairs_.insert(pairs_.end(), suspect->pairs.begin(), suspect->pairs.end());
    }
  }

  Finding finding() const {
    Finding finding;
    finding.id = finding_id_of(lead_);
    finding.layer = Layer::Device;
    const TrafficFacts& facts = finding.traffic.emplace(traffic_facts());
    const bool is_mild = lead_.symptom == Symptom::HighLatency || !facts.is_confirmed;
    finding.severity = is_mild ? Severity::Warning : Severity::Fault;
    finding.nodes = finding.avoid = nodes();
    if (lead_.culprit == Culprit::Pair && !facts.may_be_an_end) finding.avoid.resize(1);
    if (lead_.culprit == Culprit::Cable) describe_cable(comparison_, whole_cable(), finding);
    if (lead_.culprit != Culprit::Node) finding.switch_name = lead_.name;
    if (facts.is_one_timing) finding.avoid.clear();
    put_into_words(finding);
    return finding;
  }

 private:
  TrafficFacts traffic_facts() const {
    const PeerGroup& group = comparison_.group_of(pairs_.front());
    const bool is_latency = lead_.symptom == Symptom::HighLatency;
    TrafficFacts facts;
    facts.symptom = lead_.symptom;
    facts.culprit = lead_.culprit;
    if (!both_ways_ && lead_.culprit != Culprit::Cable)
      facts.direction = lead_.sending ? Direction::Sending : Direction::Receiving;
    facts.unit = unit();
    facts.pairs = pairs_.size();
    facts.nodes_compared = comparison_.node_count();
    facts.measured = typical(is_latency ? &PairTiming::latency_us : &PairTiming::bandwidth_MBps);
    facts.normal = static_cast<float>(is_latency ? group.latency_us : group.bandwidth_MBps);
    facts.standard = group.standard;
    facts.retests = table_.pairs[witnesses_of(lead_, table_).front()].retests;
    facts.is_confirmed = std::any_of(suspects_.begin(), suspects_.end(), [&](const Suspect* one) {
      return is_confirmed(*one, comparison_);
    });
    facts.is_one_timing = rests_on_one_timing();
    facts.may_be_an_end = may_be_an_end();
    facts.is_other_way_measured = table_.screened || 2 * table_.pairs.size() > table_.pairs_total;
    facts.do_small_messages_pass = std::any_of(pairs_.begin(), pairs_.end(), [&](auto pair) {
      return table_.pairs[pair].status == PairStatus::Stalled;
    });
    if (lead_.symptom == Symptom::Stalls) facts.heartbeats = all_heartbeats();
    return facts;
  }

  // Both directions, and the cables that fit both.
  Suspect whole_cable() const {
    Suspect whole = lead_;
    whole.pairs = pairs_;
    for (const Suspect* other : suspects_) {
      std::vector<std::uint32_t> common;
      std::set_intersection(whole.cables.begin(), whole.cables.end(), other->cables.begin(),
                            other->cables.end(), std::back_inserter(common));
      if (!common.empty()) whole.cables = std::move(common);
      if (other->rivals.empty()) whole.rivals.clear();
    }
    return whole;
  }

  bool may_be_an_end() const {
    if (lead_.culprit != Culprit::Pair || comparison_.node_count() > 2) return lead_.may_be_an_end;
    return lead_.symptom == Symptom::LowBandwidth || lead_.symptom == Symptom::Stalls;
  }

  // A latency is that of a round trip, so its two directions are no two witnesses.
  bool rests_on_one_timing() const {
    if (table_.screened) return false;
    if (lead_.culprit == Culprit::Cable) return pairs_.size() == 1;
    return finding_id_of(lead_) == FindingId::SlowPair &&
           (lead_.symptom == Symptom::HighLatency || suspects_.size() == 1);
  }

  const std::string& sender(const Suspect& suspect) const {
    return table_.endpoints[table_.pairs[suspect.pairs.front()].src].host;
  }

  std::vector<std::string> nodes() const {
    if (lead_.culprit != Culprit::Pair) return hosts_at(table_, lead_.endpoints);
    const PairTiming& pair = table_.pairs[lead_.pairs.front()];
    std::vector<std::string> hosts = hosts_at(table_, {pair.src, pair.dst});
    if (!both_ways_ && hosts.front() != sender(lead_)) std::swap(hosts.front(), hosts.back());
    return hosts;
  }

  UnitShape unit() const {
    if (lead_.culprit == Culprit::Pair) {
      const TopologyUnit& own = table_.endpoints[table_.pairs[pairs_.front()].src].unit;
      return own.position.empty() ? UnitShape::None : own.shape;
    }
    if (lead_.culprit == Culprit::Node || lead_.name.empty()) return UnitShape::None;
    const Endpoint& end = table_.endpoints[lead_.endpoints.front()];
    return end.switches.empty() ? end.unit.shape : UnitShape::None;
  }

  // The retested pairs speak for the rest, which the probe's own traffic may have slowed.
  float typical(float PairTiming::*value) const {
    std::vector<float> all;
    std::vector<float> retested;
    for (const std::uint32_t pair : pairs_) {
      (table_.pairs[pair].retests > 0 ? retested : all).push_back(table_.pairs[pair].*value);
    }
    return static_cast<float>(quantile(retested.empty() ? all : retested, 0.5));
  }

  Heartbeat all_heartbeats() const {
    std::set<const Heartbeat*> beats;
    for (const std::uint32_t pair : pairs_) beats.insert(comparison_.heartbeat_of(pair));
    Heartbeat all;
    for (const Heartbeat* beat : beats) {
      all.seconds += beat->seconds;
      all.stalls += beat->stalls;
      all.stalled_seconds += beat->stalled_seconds;
      all.longest_seconds = std::max(all.longest_seconds, beat->longest_seconds);
      all.resends += beat->resends;
    }
    return all;
  }

  const Comparison& comparison_;
  const TimingTable& table_;
  std::vector<const Suspect*> suspects_;
  const Suspect& lead_;
  std::vector<std::uint32_t> pairs_;
  bool both_ways_ = false;
};

using Accused = std::tuple<FindingId, std::string, std::string>;

// `first_with` has, for each cable, the first of those that an earlier suspect fits along with it.
Accused accused_in(const Suspect& suspect, const TimingTable& table,
                   std::map<std::uint32_t, std::uint32_t>& first_with) {
  if (suspect.culprit == Culprit::Cable && suspect.cables.empty())
    return {FindingId::SlowLink, suspect.name, table.endpoints[suspect.endpoints.front()].host};
  if (suspect.culprit == Culprit::Cable) {
    std::uint32_t first = suspect.cables.front();
    for (const std::uint32_t cable : suspect.cables) {
      if (const auto known = first_with.find(cable); known != first_with.end())
        first = known->second;
    }
    for (const std::uint32_t cable : suspect.cables) first_with.try_emplace(cable, first);
    return {FindingId::SlowLink, "", "#" + std::to_string(first)};
  }
  if (suspect.culprit != Culprit::Pair) return {finding_id_of(suspect), suspect.name, ""};
  const PairTiming& pair = table.pairs[suspect.pairs.front()];
  const auto [low, high] =
      std::minmax(table.endpoints[pair.src].host, table.endpoints[pair.dst].host);
  return {finding_id_of(suspect), low, high};
}

// Past a screenful, further findings of a kind are counted in one.
void fold_into(Finding& rest, std::size_t count, const Finding& one) {
  rest.id = one.id;
  rest.layer = one.layer;
  rest.traffic.emplace().culprit = one.traffic->culprit;
  rest.severity = std::max(rest.severity, one.severity);
  rest.summary = fmt::format("{} more like these", count);
  if (rest.evidence.empty()) rest.evidence.push_back("for example: " + one.summary);
  rest.advice = "see the table of pairs; this many faults point at the fabric as a whole";
  rest.nodes.insert(rest.nodes.end(), one.nodes.begin(), one.nodes.end());
  rest.avoid.insert(rest.avoid.end(), one.avoid.begin(), one.avoid.end());
}

void sort_hosts_once(std::vector<std::string>& hosts) {
  const std::set<std::string> distinct(hosts.begin(), hosts.end());
  hosts.assign(distinct.begin(), distinct.end());
  std::sort(hosts.begin(), hosts.end(), host_before);
}

}  // namespace

Findings blame(const Comparison& comparison, const std::vector<Suspect>& suspects) {
  std::map<Accused, std::size_t> places;
  std::map<std::uint32_t, std::uint32_t> first_with;
  std::vector<std::vector<const Suspect*>> cases;
  for (const Suspect& suspect : suspects) {
    const auto [place, is_new] =
        places.try_emplace(accused_in(suspect, comparison.table(), first_with), cases.size());
    if (is_new) cases.emplace_back();
    cases[place->second].push_back(&suspect);
  }

  Findings findings;
  std::map<FindingId, std::size_t> counts;
  std::map<FindingId, Finding> rests;
  for (std::vector<const Suspect*>& one : cases) {
    Finding finding = Accusation(comparison, std::move(one)).finding();
    const std::size_t count = ++counts[finding.id];
    if (count <= kMostFindingsOfAKind) {
      findings.push_back(std::move(finding));
    } else {
      fold_into(rests[finding.id], count - kMostFindingsOfAKind, finding);
    }
  }
  for (auto& [id, rest] : rests) {
    sort_hosts_once(rest.nodes);
    sort_hosts_once(rest.avoid);
    findings.push_back(std::move(rest));
  }
  return findings;
}

}  // namespace fabric_diag
