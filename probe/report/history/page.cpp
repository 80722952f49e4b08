// Each part is one element that holds its words and its trend, from which page/history.js draws.
#include <set>

#include "report/history/phrases.hpp"
#include "report/history/render.hpp"
#include "report/html.hpp"
#include "report/page_files.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag::history {
namespace {

constexpr std::size_t kMostRankedOnPage = 500;
constexpr std::string_view kUnmeasured = "unmeasured";

// "MINUTES:MBPS ...", each time counted from the one before.
std::string trend_attribute(const std::vector<TrendPoint>& trend) {
  std::string text;
  Time before = 0;
  for (const TrendPoint& point : trend) {
    text +=
        fmt::format("{}{}:{:.5g}", text.empty() ? "" : " ", point.time / 60 - before, point.MBps);
    before = point.time / 60;
  }
  return text;
}

class SitePage {
 public:
  explicit SitePage(const SiteView& view) : view_(view) {
    unmeasured_.insert(view.unmeasured_nodes.begin(), view.unmeasured_nodes.end());
    unmeasured_.insert(view.unmeasured_cables.begin(), view.unmeasured_cables.end());
  }

  Html body() const {
    const State worst = view_.parts.empty() ? State::Unblamed : view_.parts.front().state();
    const bool is_slower = !view_.fabrics.empty() && view_.fabrics.front().drop.slower_since != 0;
    const char* const tone = view_.parts.empty()                   ? "incomplete"
                             : worst <= State::Suspect             ? "fault"
                             : worst <= State::Slower || is_slower ? "warning"
                                                                   : "ok";
    Lines remarks = intake_phrases(view_);
    remarks.insert(remarks.begin(), "as of " + minute_text(view_.now));
    Html body =
        html("<div class=masthead><b>fabric-diag</b> with real names: not for the public</div>\n");
    body += html_heading(tone, "HISTORY", site_headline(view_), join(remarks, "; "));
    body += section("Ranking", html_if_any("<table id=ranking>\n{}</table>", ranking()));
    body += section("The cluster", picture());
    body += section("The fabric", html_if_any("<table id=fabrics>\n{}</table>", fabrics()));
    body += section("Settings that cost users their fabric",
                    html_if_any("<table id=settings>\n{}</table>", settings()));
    Html unmeasured = html_if_any("<p>{}</p>", fold_hosts(view_.unmeasured_nodes));
    unmeasured += html_if_any("<p>{}</p>", brief_cables(view_.unmeasured_cables));
    body += section(fmt::format("Not measured in the last {} days", kLatelyDays),
                    html_if_any("<div id=unmeasured>{}</div>", unmeasured));
    return body;
  }

 private:
  static Html section(std::string_view title, const Html& content) {
    return html_if_any("<h2>{}</h2>\n{}", title, html_card("", content));
  }

  Html ranking() const {
    std::vector<const Part*> shown = parts_to_show(view_);
    shown.resize(std::min(shown.size(), kMostRankedOnPage));
    Html rows;
    for (const Part* part : shown) {
      Html details;
      for (const std::string& line : detail_phrases(*part))
        details += html("<br><small>{}</small>", line);
      rows += html(
          "<tr class={0}><td><span class=badge>{0}</span></td><td><a href=\"#part-{1}\">{2}</a><br>"
          "<small>{3}</small></td><td>{4}{5}</td><td class=spark data-trend=\"{6}\"></td></tr>\n",
          name_of(part->state()), part->id, part->name, name_of(part->kind), evidence_phrase(*part),
          details, trend_attribute(view_.trends.at(part->id)));
    }
    return rows;
  }

  std::string_view look_of(const Part& part) const {
    return needs_attention(part) || unmeasured_.count(part.name) == 0 ? name_of(part.state())
                                                                      : kUnmeasured;
  }

  Html cell(const Part& part) const {
    const Hardware& hardware = part.hardware;
    Lines words = detail_phrases(part);
    words.insert(words.begin(), evidence_phrase(part));
    words.push_back(join_filled(
        {hardware.model, framed("firmware ", hardware.firmware), hardware.guid, hardware.errors},
        ", "));
    return html(
        "<a id=part-{0} href=\"#part-{0}\" class=\"cell {1}\" title=\"{2}\" data-words=\"{3}\" "
        "data-trend=\"{4}\"></a>",
        part.id, look_of(part), part.name, join_filled(words, "; "),
        trend_attribute(view_.trends.at(part.id)));
  }

  // Nodes under their leaf switch, then the cables. Adapters show with their node.
  Html picture() const {
    using ByName = std::map<std::string, Html, decltype(&host_before)>;
    std::map<std::string, ByName, decltype(&host_before)> leaves(host_before);
    ByName cables(host_before);
    Html adapters;
    std::set<std::string> drawn;
    for (const Part& part : view_.parts) {
      drawn.insert(part.name);
      if (part.kind == PartKind::Adapter) adapters += cell(part);
      if (part.kind == PartKind::Cable) cables[part.name] = cell(part);
      if (part.kind == PartKind::Node)
        leaves.try_emplace(part.hardware.leaf, host_before).first->second[part.name] = cell(part);
    }
    const auto add_unseen = [&](const Lines& names, const auto& place) {
      for (const std::string& name : names) {
        if (drawn.count(name) != 0) continue;
        place()[name] =
            html("<a class=\"cell {}\" title=\"{}\" data-words=\"no record names it\"></a>",
                 kUnmeasured, name);
      }
    };
    add_unseen(view_.unmeasured_nodes,
               [&]() -> ByName& { return leaves.try_emplace("", host_before).first->second; });
    add_unseen(view_.unmeasured_cables, [&]() -> ByName& { return cables; });
    const auto block = [](std::string_view classes, std::string_view title, const ByName& cells) {
      Html all;
      for (const auto& [name, one] : cells) all += one;
      return html_if_any("<figure class=\"{}\"><figcaption>{}</figcaption>{}</figure>\n", classes,
                         title, all);
    };
    Html blocks;
    for (const auto& [leaf, cells] : leaves)
      blocks += leaf.empty()
                    ? block("wide", leaves.size() > 1 ? "switch not known" : "nodes", cells)
                    : block("", leaf, cells);
    blocks += block("wide", "cables", cables);
    if (blocks.empty()) return {};
    Html legend;
    for (const std::string_view state : enum_names(State()))
      legend += html("<span><i class=\"cell {0}\"></i> {0}</span> ", state);
    return html(
        "<p class=legend>{}<span><i class=\"cell {}\"></i> not measured lately</span>"
        "<input id=find type=search placeholder=\"Find a part\" aria-label=\"Find a part\" "
        "hidden></p>\n"
        "<div id=cluster>{}</div>\n<div id=adapters hidden>{}</div>\n<div id=chosen "
        "hidden></div>\n",
        legend, kUnmeasured, blocks, adapters);
  }

  Html fabrics() const {
    Html rows;
    for (const Fabric& fabric : view_.fabrics) {
      rows += html(
          "<tr class={}><td><b>{}</b><br>{}</td><td class=spark data-trend=\"{}\"></td></tr>\n",
          name_of(fabric.drop.slower_since != 0 ? State::Slower : State::Unblamed), fabric.name,
          fabric_phrase(fabric), trend_attribute(fabric.trend));
    }
    return rows;
  }

  Html settings() const {
    Html rows;
    for (const CostlySetting& setting : view_.settings) {
      rows += html("<tr><td>{}<br><small>{}</small></td></tr>\n", setting_phrase(setting.count),
                   modules_phrase(setting));
    }
    return rows;
  }

  const SiteView& view_;
  std::set<std::string> unmeasured_;
};

}  // namespace

std::string site_page(const SiteView& view) {
  return html_page("History - fabric-diag", SitePage(view).body(), page::kHistoryCss,
                   page::kHistoryJs);
}

}  // namespace fabric_diag::history
