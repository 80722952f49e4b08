#include <fmt/core.h>

#include <algorithm>

#include "report/render.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string preformatted_page(std::string_view text) {
  std::string page = "<!doctype html><meta charset=utf-8><title>fabric-diag</title><pre>";
  for (const char c : text) page += c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string(1, c);
  return page + "</pre>\n";
}

}  // namespace

std::string render_html(const Report& report) { return preformatted_page(render_text(report)); }

IndexEntry index_entry(const Report& report) {
  const StepInfo& step = report.evidence.step;
  return {step.job.id,           step.id, step.started, step.program, report.diagnosis.verdict,
          circumstances(report), {}};
}

std::string render_index(std::vector<IndexEntry> entries) {
  std::string text;
  for (const IndexEntry& entry : entries) {
    text +=
        fmt::format("step-{}: {} ({})\n", entry.step, verdict_word(entry.verdict), entry.headline);
  }
  return preformatted_page(text);
}

}  // namespace fabric_diag
