#include "diagnose/timings/blame_wording.hpp"

#include <fmt/core.h>

#include "diagnose/wording.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

class BlameWording {
 public:
  explicit BlameWording(const Finding& finding)
      : finding_(finding), facts_(*finding.traffic), cable_(facts_.cable) {}

  std::string summary() const {
    constexpr auto kStandards =
        name_list("comparable pairs at", "the other way at", "pairs of other kinds of node at",
                  "this site expects at least", "other pairs suggest at least");
    const std::string measured = readable_number(facts_.measured);
    const std::string normal = readable_number(facts_.normal);
    const Heartbeat& beats = facts_.heartbeats;
    switch (facts_.symptom) {
      case Symptom::LowBandwidth:
        return fmt::format("traffic {} runs at {} MB/s; {} {} MB/s", traffic(), measured,
                           kStandards.at(static_cast<std::size_t>(facts_.standard)), normal);
      case Symptom::HighLatency:
        return fmt::format("messages {} take {} us; comparable pairs take {} us", traffic(),
                           measured, normal);
      case Symptom::NoContact:
        return fmt::format(facts_.do_small_messages_pass
                               ? "large messages {} stall; small ones pass"
                               : "messages {} do not arrive",
                           traffic());
      case Symptom::Stalls:
        return fmt::format("traffic {} stalled {} in {:.1f} s, for up to {:.2f} s", traffic(),
                           counted(beats.stalls, "time"), beats.seconds, beats.longest_seconds);
      case Symptom::Corruption:
        return fmt::format("data sent {} arrived changed", traffic());
    }
    return "";
  }

  Lines evidence() const {
    Lines seen;
    if (!is(Culprit::Pair)) seen.push_back("seen on " + counted(facts_.pairs, "pair"));
    if (facts_.symptom == Symptom::Stalls) {
      seen.push_back(stall_evidence());
    } else if (!facts_.is_confirmed) {
      seen.emplace_back("there was no time left to retest it");
    } else if (facts_.retests > 0 && facts_.symptom != Symptom::Corruption) {
      seen.push_back("confirmed by " + counted(facts_.retests, "retest"));
    } else {
      seen.emplace_back("measured once");
    }
    if (facts_.direction != Direction::Both && facts_.is_other_way_measured &&
        facts_.symptom == Symptom::LowBandwidth) {
      seen.emplace_back("this direction only");
    }
    Lines lines{join(seen, "; ")};
    if (is(Culprit::Switch)) lines.push_back("its nodes: " + fold_hosts(finding_.nodes));
    if (is(Culprit::Cable)) append(lines, cable_evidence());
    return lines;
  }

  std::string advice() const {
    if (facts_.is_one_timing) {
      return "one timing may have been disturbed; confirm it with `fabric-diag run` on these nodes "
             "and a third";
    }
    return "ask your site to check " + what_to_check();
  }

 private:
  bool is(Culprit culprit) const { return facts_.culprit == culprit; }

  std::string traffic() const {
    const Lines& ends = finding_.nodes;
    const bool both_ways = facts_.direction == Direction::Both;
    if (is(Culprit::Cable)) return "over " + cable();
    if (is(Culprit::Pair) && ends.size() == 1) return "between ranks on " + ends[0];
    if (is(Culprit::Pair))
      return fmt::format(both_ways ? "between {} and {}" : "from {} to {}", ends[0], ends[1]);
    const char* way = facts_.direction == Direction::Sending ? "from" : "to";
    return fmt::format("{} {}", both_ways ? "to and from" : way,
                       is(Culprit::Node) ? ends[0] : enclosure());
  }

  // A block, ring or torus need not be a switch, or have an uplink.
  std::string enclosure() const {
    return fmt::format("{} {}", facts_.unit == UnitShape::None ? "switch" : name_of(facts_.unit),
                       finding_.switch_name);
  }

  std::string cable() const {
    const std::string nodes = host_text(finding_.nodes);
    if (!cable_.links.empty()) {
      const std::size_t count = cable_.links.size() + cable_.rival_nodes.size();
      if (count > 1) return "one of " + counted(count, "cable");
      const NamedCable& link = cable_.links[0];
      return fmt::format("the cable from {} port {} to {} port {}", link.from_switch,
                         link.from_port, link.to_switch, link.to_port);
    }
    if (!cable_.rival_nodes.empty()) {
      return fmt::format("a cable between the switches that hold {} and {}", nodes,
                         host_text(cable_.rival_nodes));
    }
    if (finding_.switch_name.empty()) return "a cable of the switch that holds " + nodes;
    return fmt::format("a cable of the {} that holds {} ({})",
                       facts_.unit == UnitShape::None ? "switch" : name_of(facts_.unit), nodes,
                       finding_.switch_name);
  }

  Lines cable_evidence() const {
    Lines lines;
    for (const NamedCable& link : cable_.links) {
      lines.push_back(fmt::format("{} (GUID {}) port {} to {} (GUID {}) port {}", link.from_switch,
                                  link.from_guid, link.from_port, link.to_switch, link.to_guid,
                                  link.to_port));
    }
    if (!lines.empty() && !cable_.rival_nodes.empty())
      lines.push_back(fmt::format("or the cable of {} itself", cable_.rival_nodes[0]));
    if (cable_.routing == Routing::ByConnection) {
      lines.emplace_back(
          "the receiver does not decide which pairs are slow, as with ECMP or adaptive routing: "
          "other connections may be the slow ones next time");
    }
    return lines;
  }

  std::string stall_evidence() const {
    const Heartbeat& all = facts_.heartbeats;
    std::string text = fmt::format("light traffic stood still {:.0f}% of the time",
                                   100 * all.stalled_seconds / all.seconds);
    if (all.resends > 0)
      text += fmt::format(", and TCP sent {} again", counted(all.resends, "packet"));
    if (facts_.nodes_compared == 2) return text;
    return text +
           (is(Culprit::Pair) ? "; each is steady with another node" : "; other pairs were steady");
  }

  std::string what_to_check() const {
    if (facts_.symptom == Symptom::Corruption)
      return "memory and adapters; distrust results so far";
    if (facts_.symptom == Symptom::NoContact) {
      if (facts_.do_small_messages_pass) return "the MTU of the interfaces and switches on the way";
      return is(Culprit::Node) ? "its link, address and firewall"
                               : "the route and firewall between them";
    }
    if (is(Culprit::Cable)) {
      const std::string pair = fmt::format("from {} to {}", cable_.trace[0], cable_.trace[1]);
      if (!cable_.links.empty()) return "the ports at its ends; it carries what goes " + pair;
      return cable_.routing == Routing::ByDestination
                 ? "the cables on the route " + pair
                 : "each of that switch's uplinks; one slow connection went " + pair;
    }
    if (is(Culprit::Switch)) {
      return facts_.unit == UnitShape::None ? "the switch and its uplinks"
                                            : "whatever joins these nodes to the rest";
    }
    if (facts_.may_be_an_end) return "both nodes; only a third can show which is at fault";
    if (is(Culprit::Node)) {
      return facts_.symptom == Symptom::Stalls ? "its cable, adapter and switch port"
                                               : "its cable, adapter and load";
    }
    return facts_.unit == UnitShape::None ? "the switch ports on the route between them"
                                          : "the links on the route between them";
  }

  const Finding& finding_;
  const TrafficFacts& facts_;
  const CableFacts& cable_;
};

}  // namespace

void put_into_words(Finding& finding) {
  const BlameWording wording(finding);
  finding.summary = wording.summary();
  finding.evidence = wording.evidence();
  finding.advice = wording.advice();
}

}  // namespace fabric_diag
