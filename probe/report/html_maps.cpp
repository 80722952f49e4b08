#include <algorithm>

#include "report/heat_map.hpp"
#include "report/html_parts.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "store/model_json.hpp"

namespace fabric_diag {
namespace {

// The Layout of page/chart.js.
Html map_layout(const HeatMap& map) {
  Json layout = {{"names", Json::array()},          {"pooled", map.pooled},
                 {"switches", Json::array()},       {"blamedLines", Json::array()},
                 {"blamedCells", map.blamed_cells}, {"measures", Json::array()}};
  for (const std::string& name : map.names) layout["names"].push_back(printable_line(name));
  for (const auto& [name, first] : map.switches) {
    layout["switches"].push_back({{"name", printable_line(name)}, {"first", first}});
  }
  for (const auto& [line, name] : map.blamed_lines) {
    layout["blamedLines"].push_back({{"name", printable_line(name)}, {"line", line}});
  }
  for (const MapMeasure& measure : map.measures) {
    layout["measures"].push_back({{"id", measure.id},

                                  {"unit", measure.unit},
                                  {"best", measure.best},
                                  {"worst", measure.worst},
                                  {"reference", measure.reference},
                                  {"referenceName", measure.reference_name},
                                  {"calm", measure.calm},
                                  {"hot", measure.hot},
                                  {"histogram", measure.histogram}});
  }
  // Entities mean nothing in a script element, and only '<' can end one.
  Html text;
  for (const char c : json_text(layout)) text.markup += c == '<' ? "\\u003c" : std::string(1, c);
  return html("<script type=application/json id=layout>{}</script>\n", text);
}

Html map_legend(const HeatMap& map, const Coverage& coverage) {
  const std::vector<std::uint16_t>& codes = map.measures.front().codes;
  const auto key = [](bool needed, std::string_view swatch, std::string_view meaning) {
    return needed ? html("<span><i class=\"swatch {}\"></i>{}</span>", swatch, meaning) : Html();
  };
  Html legend = html("<span>Rows send, columns receive.{}</span>",
                     map.pooled ? " A cell shows the worst pair of several nodes." : "");
  legend += key(!map.blamed_lines.empty(), "row", "node in a finding");
  legend += key(!map.blamed_cells.empty(), "marked", "pair in a finding");
  legend += key(*std::max_element(codes.begin(), codes.end()) > kWorstCode, "failed",
                "unreachable, stalled or corrupt");
  legend += key(coverage.pairs_measured < coverage.pairs_total, "unmeasured", "not measured");
  return html(
      "<p class=\"legend aside\">{}<span class=screen-only>Hover for values{}.</span>"
      "</p>\n",
      legend, map.names.size() > 32 ? "; click to zoom" : "");
}

}  // namespace

HtmlMaps html_maps(const Report& report) {
  const HeatMap map = heat_map(report);
  if (map.measures.empty()) return {};
  Html figures;
  Html data = map_layout(map);
  for (const MapMeasure& measure : map.measures) {
    const bool is_latency = measure.id == "latency";
    const Diagnosis& diagnosis = report.diagnosis;
    const std::string median = is_latency ? speed_phrase(0, diagnosis.median_latency_us)
                                          : speed_phrase(diagnosis.median_bandwidth_MBps, 0);
    figures += html(
        "<figure class=\"card map\" id={0}><h3>{1} <small>{2}</small>"
        "<button hidden>Show all</button></h3><div class=plot><canvas></canvas>"
        "<svg class=overlay role=img aria-label=\"{1} of each pair\"></svg></div><div class=plot>"
        "<svg class=histogram role=img aria-label=\"{1}: distribution\"></svg></div></figure>\n",
        measure.id, measure.title, framed("median ", median));
    data += html("<script type=text/plain id={}-cells>{}</script>\n", measure.id,
                 Html{encode_cells(measure.codes)});
  }
  return {html("<noscript><p class=\"legend aside\">The heat maps need JavaScript.</p></noscript>"
               "<div id=maps hidden><div class=\"columns maps\">\n{}</div>{}"
               "<div class=tooltip hidden></div></div>\n",
               figures, map_legend(map, report.diagnosis.coverage)),
          std::move(data)};
}

}  // namespace fabric_diag
