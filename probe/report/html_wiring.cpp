// The job's part of the fabric: a row of switches for each level, with the leaves at the bottom.
#include <algorithm>
#include <map>
#include <set>

#include "report/html_parts.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kDrawingWidth = 1000;
constexpr double kRowHeight = 120;
constexpr double kDrawingMargin = 28;
constexpr double kBoxHeight = 18;
constexpr double kLetterWidth = 7;

class WiringDrawing {
 public:
  WiringDrawing(const TimingTable& table, const Findings& findings) : wiring_(table.wiring) {
    hosts_.resize(wiring_.switches.size());
    for (std::size_t end = 0; end < wiring_.leaves.size(); ++end)
      hosts_.at(wiring_.leaves[end]).push_back(table.endpoints.at(end).host);
    for (const Finding& finding : findings) {
      if (!finding.blames(Culprit::Cable)) continue;
      for (const NamedCable& link : finding.traffic->cable.links)
        blamed_.emplace(link.from_switch, link.from_port);
    }
    place_switches();
  }

  Html figure() const {
    std::string sound;
    Html marked;
    std::set<std::uint32_t> ends;
    std::set<std::pair<std::uint32_t, std::uint32_t>> drawn;
    for (const Cable& cable : wiring_.cables) {
      if (is_blamed(cable)) {
        marked += html("<path class=bad d=\"{}\"><title>{}</title></path>", line_of(cable),
                       text_of(cable));
        ends.insert({cable.from, cable.to});
      } else if (drawn.emplace(cable.from, cable.to).second) {
        sound += line_of(cable);
      }
    }
    Html boxes;
    for (std::uint32_t index = 0; index < spots_.size(); ++index)
      boxes += box_of(index, ends.count(index) != 0);
    // Thousands of lines would merge into one dark area.
    const double opacity = std::clamp(60.0 / static_cast<double>(drawn.size() + 1), 0.08, 0.6);
    return html(
        "<figure class=\"card wiring\"><h3>Cables <small>{} between the job's {} "
        "switches</small></h3>"
        "<svg viewBox=\"0 0 {} {}\" role=img aria-label=\"The switches and cables\">"
        "<path class=sound opacity=\"{:.2f}\" d=\"{}\"/>{}{}</svg>{}</figure>\n",
        readable_count(wiring_.cables.size()), spots_.size(), kDrawingWidth,
        top_level_ * kRowHeight + 2.5 * kDrawingMargin, opacity, sound, marked, boxes, caption());
  }

 private:
  struct Spot {
    double x = 0;
    double y = 0;
    double room = 0;  // its share of the row
  };

  const std::string& name(std::uint32_t index) const { return wiring_.switches[index].switch_name; }
  bool is_blamed(const Cable& cable) const {
    return blamed_.count({name(cable.from), cable.from_port}) != 0;
  }
  std::string text_of(const Cable& cable) const {
    return fmt::format("{} port {} to {} port {}", name(cable.from), cable.from_port,
                       name(cable.to), cable.to_port);
  }
  std::string line_of(const Cable& cable) const {
    const Spot& from = spots_.at(cable.from);
    const Spot& to = spots_.at(cable.to);
    return fmt::format(
        "M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}", from.x, from.y, (from.x + to.x) / 2,
        (from.y + to.y) / 2 - (from.y == to.y ? kDrawingMargin * 1.5 : 0), to.x, to.y);
  }

  // Leaves go in the order of their nodes, and each other switch above those that it joins.
  void place_switches() {
    std::map<int, std::vector<std::uint32_t>> rows;
    for (std::uint32_t index = 0; index < wiring_.switches.size(); ++index)
      rows[wiring_.switches[index].level].push_back(index);
    top_level_ = rows.rbegin()->first;
    spots_.resize(wiring_.switches.size());
    for (auto& [level, row] : rows) {
      std::vector<double> leftmost(spots_.size(), kDrawingWidth);
      for (const Cable& cable : wiring_.cables)
        leftmost.at(cable.to) = std::min(leftmost.at(cable.to), spots_.at(cable.from).x);
      std::sort(row.begin(), row.end(), [&](std::uint32_t a, std::uint32_t b) {
        if (!hosts_[a].empty() && !hosts_[b].empty())
          return host_before(hosts_[a][0], hosts_[b][0]);
        return leftmost[a] != leftmost[b] ? leftmost[a] < leftmost[b]
                                          : host_before(name(a), name(b));
      });
      const double room = kDrawingWidth / static_cast<double>(row.size());
      for (std::size_t place = 0; place < row.size(); ++place) {
        spots_[row[place]] = {room * (static_cast<double>(place) + 0.5),
                              kDrawingMargin + (top_level_ - level) * kRowHeight, room};
      }
    }
  }

  // Where a row has no room for names, only the ends of a bad cable get theirs.
  Html box_of(std::uint32_t index, bool is_end) const {
    const Spot& spot = spots_[index];
    const std::string nodes = fold_hosts(hosts_[index]);
    const auto width_of = [](const std::string& text) {
      return kLetterWidth * static_cast<double>(text.size() + 2);
    };
    const bool has_room = width_of(name(index)) < 0.9 * spot.room;
    const double width = has_room ? width_of(name(index)) : std::min(0.75 * spot.room, 40.0);
    Html words;
    const auto write = [&](const std::string& text, double below) {
      const double half = width_of(text) / 2;
      words += html("<text x=\"{:.0f}\" y=\"{:.0f}\">{}</text>",
                    std::max(half, std::min(spot.x, kDrawingWidth - half)), spot.y + below, text);
    };
    if (has_room || is_end) write(name(index), has_room ? 4 : nodes.empty() ? -15 : 24);
    if (has_room && !nodes.empty() && width_of(nodes) < spot.room) write(nodes, 24);
    return html(
        "<g{}><title>{}</title><rect x=\"{:.1f}\" y=\"{:.0f}\" width=\"{:.1f}\" height=\"{}\" "
        "rx=\"3\"/>{}</g>",
        is_end ? html(" class=end") : Html(), name(index) + framed(": ", nodes), spot.x - width / 2,
        spot.y - kBoxHeight / 2, width, kBoxHeight, words);
  }

  Html caption() const {
    Lines texts;
    for (const Cable& cable : wiring_.cables) {
      if (is_blamed(cable)) texts.push_back(text_of(cable));
    }
    return html_if_any("<figcaption>Marked: {}</figcaption>", join(texts, "; "));
  }

  const Wiring& wiring_;
  std::vector<Lines> hosts_;                      // by switch
  std::set<std::pair<std::string, int>> blamed_;  // a switch and its port
  std::vector<Spot> spots_;
  int top_level_ = 0;
};

}  // namespace

Html html_wiring(const Report& report) {
  const auto& probe = report.evidence.probe;
  if (!probe) return {};
  const Findings& findings = report.diagnosis.findings;
  // Of several rails, the one with a bad cable.
  const TimingTable* table = &probe->timings;
  for (const RailRun& rail : probe->rails) {
    const bool is_blamed = std::any_of(findings.begin(), findings.end(), [&](const Finding& one) {
      return one.blames(Culprit::Cable) && one.device == rail.device;
    });
    if (is_blamed || table->wiring.cables.empty()) table = &rail.timings;
  }
  return table->wiring.cables.empty() ? Html() : WiringDrawing(*table, findings).figure();
}

}  // namespace fabric_diag
