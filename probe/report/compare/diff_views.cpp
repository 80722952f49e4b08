// A Diff as text and as a page.
#include <fmt/core.h>

#include "report/compare/diff.hpp"
#include "report/html.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::string_view kDiffStyle = R"(
.diff { table-layout: fixed; }
.diff th:first-child { width: 28%; }
.diff tbody th { color: var(--ink); }
.diff .value { font: 13px/1.5 var(--mono); }
)";

struct DiffRow {
  std::string name;
  std::optional<std::string> a;
  std::optional<std::string> b;
};

struct DiffBlock {
  std::string title;
  std::vector<DiffRow> rows;
};

// Of a list, only what came and went.
DiffRow row_of(const Change& change) {
  if (!change.removed || !change.added) return {change.name, change.a, change.b};
  if (change.removed->empty() && change.added->empty()) return {change.name, change.a, change.b};
  const auto items = [](const std::vector<std::string>& list) {
    return list.empty() ? std::nullopt : std::optional(join(list, "\n"));
  };
  return {change.name + " (entries)", items(*change.removed), items(*change.added)};
}

DiffRow row_of(const TimingChange& timing) {
  const auto figure = [&](const std::optional<double>& value) {
    return value ? readable_number(*value) + " " + timing.unit : "not measured";
  };
  const auto& percent = timing.change_percent;
  return {timing.name, figure(timing.a),
          figure(timing.b) + (percent ? fmt::format(" ({:+.0f}%)", *percent) : "")};
}

std::vector<DiffBlock> blocks_of(const Diff& diff) {
  std::vector<DiffBlock> blocks;
  const auto add = [&](const std::string& title, DiffRow row) {
    if (blocks.empty() || blocks.back().title != title) blocks.push_back({title, {}});
    blocks.back().rows.push_back(std::move(row));
  };
  for (const TimingChange& timing : diff.timings) add("timings", row_of(timing));
  for (const Change& change : diff.changes) add(change.section, row_of(change));
  return blocks;
}

std::string side_phrase(const DiffSide& side) {
  return join_filled({framed("job ", side.job), framed("step ", side.step), side.started}, ", ");
}

std::string changes_phrase(const Diff& diff) {
  if (!diff.changes.empty()) return counted(diff.changes.size(), "difference");
  return diff.timings.empty() ? "No difference" : "No difference apart from the timings";
}

std::string diff_row_text(const DiffRow& row, std::size_t name_width) {
  constexpr std::size_t kLineWidth = 100;
  const auto shown = [](const std::optional<std::string>& value) {
    return !value ? "(none)" : value->empty() ? "(empty)" : printable(*value);
  };
  const std::string name = printable_line(row.name);
  const std::string line =
      fmt::format("  {:<{}}  {} -> {}", name, name_width, shown(row.a), shown(row.b));
  if (line.size() <= kLineWidth && !contains(line, "\n")) return line + "\n";
  std::string text = "  " + name + "\n";
  for (const std::string& part : split(shown(row.a), "\n")) text += "    A: " + part + "\n";
  for (const std::string& part : split(shown(row.b), "\n")) text += "    B: " + part + "\n";
  return text;
}

Html diff_cell(const std::optional<std::string>& value) {
  return value ? html("<td><span class=value>{}</span></td>", *value)
               : html("<td><span class=absent>none</span></td>");
}

}  // namespace

std::string render_diff(const Diff& diff) {
  constexpr std::size_t kWidestName = 36;
  std::string text = fmt::format("A: {}: {}\nB: {}: {}\n{}\n", printable_line(side_phrase(diff.a)),
                                 verdict_word(diff.a.verdict), printable_line(side_phrase(diff.b)),
                                 verdict_word(diff.b.verdict), changes_phrase(diff));
  for (const DiffBlock& block : blocks_of(diff)) {
    std::size_t width = 0;
    for (const DiffRow& row : block.rows) width = std::max(width, row.name.size());
    text += "\n" + block.title + "\n";
    for (const DiffRow& row : block.rows) text += diff_row_text(row, std::min(width, kWidestName));
  }
  return text + framed("\n", join(diff.notes, "\n"), "\n");
}

std::string render_diff_html(const Diff& diff) {
  Html body = html("<div class=masthead><b>fabric-diag</b></div>\n");
  body += html_heading("note", "DIFF", changes_phrase(diff), join(diff.notes, " "));
  const auto side = [](const char* letter, const DiffSide& one) {
    return html_card(letter,
                     html("<p class={}><span class=badge>{}</span> {}</p>", name_of(one.verdict),
                          verdict_word(one.verdict), side_phrase(one)));
  };
  body += html("<div class=columns>{}{}</div>\n", side("A", diff.a), side("B", diff.b));
  for (const DiffBlock& block : blocks_of(diff)) {
    Html rows;
    for (const DiffRow& row : block.rows) {
      rows += html("<tr><th scope=row>{}</th>{}{}</tr>\n", row.name, diff_cell(row.a),
                   diff_cell(row.b));
    }
    body +=
        html_card("", html("<table class=diff><thead><tr><th><h3>{}</h3></th><th>A</th><th>B</th>"
                           "</tr></thead>\n<tbody>{}</tbody></table>",
                           block.title, rows));
  }
  return html_page("diff - fabric-diag", body, kDiffStyle);
}

}  // namespace fabric_diag
