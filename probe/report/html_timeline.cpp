// Nodes against time, as SVG that needs no script.
#include <algorithm>
#include <array>
#include <set>

#include "model/chart_cell.hpp"
#include "report/html_parts.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostTimelineRows = 48;
constexpr std::size_t kMostMarks = 12;
constexpr int kShades = 8;
constexpr double kLabelWidth = 130;
constexpr double kPlotWidth = 950;
constexpr double kTitleHeight = 24;

struct TimelineRow {
  std::vector<std::size_t> nodes;
  std::string label;
  bool is_named = false;
};

struct Track {
  const char* id;
  const char* title;
  double ChartCell::*value;
};
constexpr std::array kTracks = {Track{"traffic", "Traffic", &ChartCell::traffic},
                                Track{"waiting", "Waiting", &ChartCell::waiting},
                                Track{"errors", "Errors", &ChartCell::errors}};

std::vector<const Finding*> marked_findings(const Report& report) {
  std::vector<const Finding*> marked;
  for (const Finding& finding : report.diagnosis.findings) {
    if (finding.began && marked.size() < kMostMarks) marked.push_back(&finding);
  }
  std::stable_sort(marked.begin(), marked.end(),
                   [](auto* a, auto* b) { return *a->began < *b->began; });
  return marked;
}

// Neighbours share a row where there are many, but a node in a finding has its own.
std::vector<TimelineRow> timeline_rows(const Timeline& timeline,
                                       const std::vector<const Finding*>& marked) {
  std::set<std::string> named;
  for (const Finding* finding : marked) {
    if (finding->nodes.size() <= 2 && finding->nodes.size() < timeline.nodes.size())
      named.insert(finding->nodes.begin(), finding->nodes.end());
  }
  const std::size_t per_row = (timeline.nodes.size() + kMostTimelineRows - 1) / kMostTimelineRows;
  std::vector<TimelineRow> rows;
  for (std::size_t node = 0; node < timeline.nodes.size(); ++node) {
    const bool is_named = named.count(timeline.nodes[node]) != 0;
    if (rows.empty() || is_named || rows.back().is_named || rows.back().nodes.size() == per_row) {
      rows.push_back({{}, timeline.nodes[node], is_named});
    }
    rows.back().nodes.push_back(node);
  }
  for (TimelineRow& row : rows) {
    if (row.nodes.size() > 1) row.label += fmt::format(" +{}", row.nodes.size() - 1);
  }
  return rows;
}

class ChartDrawing {
 public:
  ChartDrawing(const Chart& chart, const std::vector<TimelineRow>& rows)
      : chart_(chart),
        rows_(rows),
        columns_(cell_count(chart.cells.front())),
        row_height_(rows.size() > 16 ? 11 : 16) {}

  Html draw(const std::vector<const Finding*>& marked) const {
    Html parts;
    double top = 0;
    for (const Track& track : kTracks) {
      parts += html("<g class={} transform=\"translate(0 {})\">{}</g>\n", track.id, top,
                    draw_track(track));
      top += kTitleHeight + plot_height() + 8;
    }
    return html(
        "<svg role=img aria-label=\"Nodes against time\" viewBox=\"0 -18 {} {}\">\n{}{}{}</svg>",
        kLabelWidth + kPlotWidth + 40, top + 34, parts, draw_axis(top + 8),
        draw_marks(marked, top - 8));
  }

 private:
  double plot_height() const { return row_height_ * static_cast<double>(rows_.size()); }
  double seconds() const { return chart_.column_seconds * static_cast<double>(columns_); }
  double place_of(double time) const {
    return kLabelWidth + kPlotWidth * (time - chart_.began) / seconds();
  }

  // The mean of the row's nodes, or the sum of their errors.
  std::optional<double> value_at(const Track& track, const TimelineRow& row,
                                 std::size_t column) const {
    double sum = 0;
    double count = 0;
    for (const std::size_t node : row.nodes) {
      const auto cell =
          node < chart_.cells.size() ? cell_at(chart_.cells[node], column) : std::nullopt;
      sum += cell ? (*cell).*track.value : 0;
      count += cell ? 1 : 0;
    }
    if (count == 0) return std::nullopt;
    return track.value == &ChartCell::errors ? sum : sum / count;
  }

  Html draw_track(const Track& track) const {
    std::vector<std::optional<double>> values;
    for (const TimelineRow& row : rows_) {
      for (std::size_t column = 0; column < columns_; ++column)
        values.push_back(value_at(track, row, column));
    }
    const bool is_share = track.value == &ChartCell::waiting;
    const bool is_count = track.value == &ChartCell::errors;
    const double most = is_share ? 1 : std::max_element(values.begin(), values.end())->value_or(0);
    const auto shade_of = [&](std::optional<double> value) {
      if (!value || *value <= 0) return value ? 0 : -1;
      const double share =
          is_count ? 0.4 + 0.6 * std::log1p(*value) / std::log1p(most) : *value / most;
      return static_cast<int>(std::lround(kShades * share));
    };
    // One path for each shade, in units of cells, with like neighbours joined.
    std::array<std::string, kShades + 1> paths;
    for (std::size_t at = 0, end = 0; at < values.size(); at = end) {
      const int shade = shade_of(values[at]);
      for (end = at + 1; end % columns_ != 0 && shade_of(values[end]) == shade;) ++end;
      if (shade >= 0)
        paths.at(shade) += fmt::format("M{} {}.5h{}", at % columns_, at / columns_, end - at);
    }
    Html cells;
    for (int shade = 0; shade <= kShades; ++shade) {
      cells += html_if_any("<path stroke-opacity={:.2f} d=\"{}\"/>", 0.07 + 0.93 * shade / kShades,
                           paths.at(shade));
    }
    const std::string scale =
        is_share    ? "the share of the time in which the ranks do not compute; darkest: all"
        : most == 0 ? "none"
        : is_count  ? "of links, and packets sent again; darkest: " + readable_number(most)
                    : "sent and received; darkest: " + readable_number(most / 1e6) + " MB/s";
    return html(
        "<text x={0} y=16><tspan class=title>{1}</tspan> {2}</text>{3}<g class=cells "
        "transform=\"translate({0} {4}) scale({5:.4f} {6})\">{7}</g>",
        kLabelWidth, track.title, scale, draw_labels(), kTitleHeight,
        kPlotWidth / static_cast<double>(columns_), row_height_, cells);
  }

  Html draw_labels() const {
    Html labels;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      labels +=
          html("<text class=\"node{}\" x={} y={}>{}</text>", rows_[i].is_named ? " blamed" : "",
               kLabelWidth - 6, kTitleHeight + row_height_ * (static_cast<double>(i) + 0.5) + 3.5,
               rows_[i].label);
    }
    return labels;
  }

  Html draw_axis(double y) const {
    constexpr std::array kSteps = {1,   2,    5,    10,   30,    60,    120,  300,
                                   600, 1800, 3600, 7200, 21600, 43200, 86400};
    const auto fitting = std::find_if(kSteps.begin(), kSteps.end(),
                                      [&](int step) { return seconds() / step <= 10; });
    const double step = fitting != kSteps.end()
                            ? *fitting
                            : kSteps.back() * std::ceil(seconds() / kSteps.back() / 10);
    Html ticks;
    for (int tick = 0; tick <= 10; ++tick) {
      const double time = step * (std::ceil(chart_.began / step) + tick);
      if (time <= chart_.began + seconds())
        ticks += html("<text class=tick x={:.1f} y={}>{}</text>", place_of(time), y,
                      duration_text(time));
    }
    return ticks;
  }

  Html draw_marks(const std::vector<const Finding*>& marked, double bottom) const {
    Html marks;
    for (std::size_t i = 0; i < marked.size(); ++i) {
      const Finding& finding = *marked[i];
      if (*finding.began < chart_.began - chart_.column_seconds) continue;
      const double x = std::clamp(place_of(*finding.began), kLabelWidth, kLabelWidth + kPlotWidth);
      marks += html(
          "<g class=\"event {0}\"><title>{1}: {2}</title><path d=\"M{3:.1f} -2V{4}\"/><circle "
          "cx={3:.1f} cy=-9 r=8 /><text x={3:.1f} y=-5>{5}</text></g>",
          name_of(finding.severity), name_of(finding.id), finding.summary, x, bottom, i + 1);
    }
    return marks;
  }

  const Chart& chart_;
  const std::vector<TimelineRow>& rows_;
  std::size_t columns_;
  double row_height_;
};

}  // namespace

Html html_timeline(const Report& report) {
  if (!has_chart(report.evidence)) return {};
  const Timeline& timeline = *report.evidence.timeline;
  const std::vector<const Finding*> marked = marked_findings(report);
  const std::vector<TimelineRow> rows = timeline_rows(timeline, marked);
  Html events;
  for (const Finding* finding : marked) {
    events += html("<li><code>{}</code> at {}: {}</li>", name_of(finding->id),
                   duration_text(*finding->began), finding->summary);
  }
  const auto figure = [&](const char* id, const char* title, const Chart& chart,
                          const Html& caption) {
    if (rows.empty() || chart.cells.empty() || cell_count(chart.cells.front()) == 0 ||
        !(chart.column_seconds > 0))
      return Html();
    return html(
        "<figure class=\"card timeline\" id={}><h3>{} <small>a column is "
        "{}</small></h3>{}{}</figure>\n",
        id, title, duration_text(chart.column_seconds), ChartDrawing(chart, rows).draw(marked),
        html_if_any("<figcaption><ol>{}</ol></figcaption>", caption));
  };
  Html figures = figure("whole-run", "The whole step", timeline.whole, events);
  if (timeline.recent.began > timeline.whole.began)
    figures += figure("last-minutes", "The last minutes", timeline.recent, {});
  return figures;
}

}  // namespace fabric_diag
