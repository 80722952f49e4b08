#include <fmt/core.h>

#include "report/history/phrases.hpp"
#include "report/history/render.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag::history {
namespace {

constexpr std::size_t kMostRankedInText = 40;
constexpr std::size_t kMostStoryLines = 30;

class Paragraphs {
 public:
  void line(int depth, std::string_view text) {
    text_.append(2 * depth, ' ').append(printable_line(text)) += '\n';
  }
  void lines(int depth, const Lines& all) {
    for (const std::string& one : all) line(depth, one);
  }
  // In the body, a blank at the start of a line indents it.
  void section(std::string_view title, const Lines& body) {
    if (body.empty()) return;
    text_ += '\n';
    line(0, title);
    for (const std::string& one : body) line(starts_with(one, " ") ? 2 : 1, one);
  }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

std::string part_heading(const Part& part) {
  return fmt::format("{} {}: {}; {}", name_of(part.kind), part.name, name_of(part.state()),
                     evidence_phrase(part));
}

Lines hardware_lines(const Part& part) {
  const Hardware& hardware = part.hardware;
  Lines lines{join_filled({framed("switch ", hardware.leaf), framed("kernel ", hardware.kernel),
                           framed("model ", hardware.model), framed("firmware ", hardware.firmware),
                           framed(hardware.firmware.empty() ? "address " : "GUID ", hardware.guid)},
                          ", ")};
  if (lines.front().empty()) lines.clear();
  if (part.kind == PartKind::Adapter && hardware.described != 0) {
    lines.push_back(fmt::format("error counters: {} (read {} by {})",
                                hardware.errors.empty() ? "all zero" : hardware.errors,
                                minute_text(hardware.described),
                                hardware.described_by_site ? "the site" : "a user's job"));
  }
  return lines;
}

std::string event_line(const Sighting& event) {
  constexpr auto kOutcomes =
      name_list("blamed it", "blamed it or its partner", "did well", "confirmed it", "cleared it");
  const bool is_job = event.source == RecordKind::Job;
  return fmt::format("{}  {} {}{}{}", minute_text(event.time),
                     is_job ? "job " + event.job_name : std::string(name_of(event.source)),
                     kOutcomes.at(static_cast<std::size_t>(event.outcome)),
                     framed(": ", event.finding), framed(": ", event.summary));
}

// Its beginning and its end.
Lines event_lines(const std::vector<Sighting>& story) {
  Lines lines;
  for (const Sighting& event : story) lines.push_back(event_line(event));
  if (lines.size() <= kMostStoryLines) return lines;
  const auto first = lines.begin() + kMostStoryLines / 3;
  *first = fmt::format("... {} more, which --json gives", lines.size() - kMostStoryLines + 1);
  lines.erase(first + 1, lines.end() - (kMostStoryLines - kMostStoryLines / 3 - 1));
  return lines;
}

std::string figures_line(const Part& part, const std::vector<TrendPoint>& trend) {
  constexpr std::size_t kLastFigures = 8;
  if (part.measured == 0) return "never measured";
  Lines figures;
  for (std::size_t i = trend.size() - std::min(trend.size(), kLastFigures); i < trend.size(); ++i)
    figures.push_back(readable_number(trend[i].MBps));
  return "last measured " + minute_text(part.measured) +
         framed("; latest figures: ", join(figures, " "), " MB/s");
}

}  // namespace

std::string site_text(const SiteView& view) {
  Paragraphs text;
  text.line(0, fmt::format("fabric-diag: {} ({})", site_headline(view),
                           counted(view.intake.taken, "new record")));
  const std::vector<const Part*> shown = parts_to_show(view);
  for (std::size_t i = 0; i < std::min(shown.size(), kMostRankedInText); ++i) {
    text.line(1, part_heading(*shown[i]));
    text.lines(2, detail_phrases(*shown[i]));
  }
  if (shown.size() > kMostRankedInText)
    text.line(1, fmt::format("and {} more, which --json and --html give",
                             shown.size() - kMostRankedInText));
  text.lines(1, intake_phrases(view));

  Lines fabrics;
  for (const Fabric& fabric : view.fabrics) {
    if (fabric.drop.slower_since != 0) append(fabrics, {fabric.name, " " + fabric_phrase(fabric)});
  }
  text.section("The fabric has become slower", fabrics);
  Lines settings;
  for (const CostlySetting& setting : view.settings)
    append(settings, {setting_phrase(setting.count), " " + modules_phrase(setting)});
  text.section("Settings that cost users their fabric", settings);
  Lines unmeasured;
  if (!view.unmeasured_nodes.empty())
    unmeasured.push_back("nodes: " + brief_hosts(view.unmeasured_nodes));
  if (!view.unmeasured_cables.empty())
    unmeasured.push_back("cables: " + brief_cables(view.unmeasured_cables));
  text.section(fmt::format("Not measured in the last {} days", kLatelyDays), unmeasured);
  return text.take();
}

std::string story_text(const SiteView& view) {
  std::map<std::string, std::vector<const Part*>, decltype(&host_before)> by_node(host_before);
  for (const std::string& node : view.unmeasured_nodes) by_node[node];
  for (const Part& part : view.parts) {
    std::vector<const Part*>& parts = by_node[part.node()];
    parts.insert(part.kind == PartKind::Node ? parts.begin() : parts.end(), &part);
  }
  Paragraphs text;
  text.line(0, "fabric-diag: history as of " + minute_text(view.now));
  text.lines(1, intake_phrases(view));
  for (const auto& [node, parts] : by_node) {
    text.line(0, "");
    if (parts.empty()) text.line(0, fmt::format("node {}: no record names it", node));
    for (const Part* part : parts) {
      const int depth = part->kind == PartKind::Node ? 0 : 1;
      text.line(depth, part_heading(*part));
      text.lines(depth + 1, hardware_lines(*part));
      text.line(depth + 1, figures_line(*part, view.trends.at(part->id)));
      text.lines(depth + 1, detail_phrases(*part));
    }
    // The node's has its adapters' events too.
    if (!parts.empty())
      text.section("What happened to " + node, event_lines(view.stories.at(parts.front()->id)));
  }
  return text.take();
}

}  // namespace fabric_diag::history
