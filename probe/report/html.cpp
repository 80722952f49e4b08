#include "report/html.hpp"

#include <algorithm>

#include "report/page_files.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

Html html_value(const std::optional<std::string>& value) {
  constexpr std::size_t kLongestValue = 16 << 10;
  constexpr int kMostUnfoldedLines = 12;
  if (!value) return html("<span class=absent>none</span>");
  const auto lines = std::count(value->begin(), value->end(), '\n') + 1;
  Html text = html("<span class=value>{}</span>", clipped(*value, kLongestValue));
  if (lines <= kMostUnfoldedLines) return text;
  return html("<details><summary>{} lines</summary>{}</details>", lines, text);
}

Html html_groups(const Property& property) {
  constexpr std::size_t kMostGroups = 12;
  const std::vector<NodeGroup>& groups = property.groups;
  if (!property.differs()) return html_value(groups.at(0).value);
  Html lines;
  for (std::size_t i = 0; i < std::min(groups.size(), kMostGroups); ++i) {
    const std::string hosts = brief_hosts(groups[i].nodes);
    const bool is_majority = i == 0 && groups[0].nodes.size() > groups[1].nodes.size();
    lines += html("<div class=group><span class=hosts title=\"{}\">{}</span> {}</div>", hosts,
                  is_majority ? few_hosts_or_count(groups[i].nodes) : hosts,
                  html_value(groups[i].value));
  }
  if (groups.size() > kMostGroups) {
    lines += html("<small>and {} in report.json</small>",
                  counted(groups.size() - kMostGroups, "more value"));
  }
  return lines;
}

}  // namespace

std::string html_escaped(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : printable(text)) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

Html html_facts(const Properties& properties, std::string_view classes) {
  Html rows;
  for (const Property& property : properties) {
    rows +=
        html("<tr><th scope=row>{}</th> <td>{}</td></tr>\n", property.name, html_groups(property));
  }
  return html_if_any("<table class=\"facts {}\">\n{}</table>\n", classes, rows);
}

Html html_card(std::string_view title, const Html& body) {
  return html_if_any("<div class=card>{}{}</div>\n", html_if_any("<h3>{}</h3>", title), body);
}

Html html_heading(std::string_view tone, std::string_view badge, std::string_view title,
                  std::string_view subtitle) {
  return html(
      "<header class=\"verdict {}\"><h1><span class=badge>{}</span> {}</h1><p>{}</p></header>\n",
      tone, badge, title, subtitle);
}

std::string html_page(std::string_view title, const Html& body, std::string_view style,
                      std::string_view script) {
  return fmt::format(fmt::runtime(page::kShellHtml), fmt::arg("title", html_escaped(title)),
                     fmt::arg("style", fmt::format("{}{}", page::kStyleCss, style)),
                     fmt::arg("body", body.markup), fmt::arg("version", FABRIC_DIAG_VERSION),
                     fmt::arg("script", script));
}

}  // namespace fabric_diag
