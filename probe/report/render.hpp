// Shows a report. Renderers decide nothing and hide nothing: give them a sanitized Report for
// anything public. Their cost is linear in the number of nodes and pairs.
#pragma once

#include <string>
#include <vector>

#include "model/diagnosis.hpp"
#include "model/index_entry.hpp"

namespace fabric_diag {

struct PublicFile {
  std::string name;
  std::string content;
};

// Everything in a step's folder. report.json is last, so whoever waits for it finds the rest.
std::vector<PublicFile> public_files(const Report& report);

std::string render_text(const Report& report);
std::string render_json(const Report& report);
std::string render_html(const Report& report);
// The pair table, in a form that `analyze` judges the same way.
std::string render_tsv(const Report& report);

struct VerdictStyle {
  bool colour = false;
  std::string report_path;  // "": there is no report to point at
};

// For a terminal: one line when all is well, at most 15 otherwise. Ends with a newline.
std::string render_verdict(const Report& report, const VerdictStyle& style);

// The same for some findings of a step that is watched, which are printed as they are made.
std::string render_news(const Report& report, const Findings& news, const VerdictStyle& style);

// True for a terminal, unless NO_COLOR is set to something.
bool wants_colour(int fd);

IndexEntry index_entry(const Report& report);
// In place of the step's old entry. Every step rewrites the index, so a full one drops the oldest
// of its mildest entries.
inline constexpr std::size_t kMostIndexEntries = 300;
void add_to_index(std::vector<IndexEntry>& entries, IndexEntry entry);
// The index.html beside a job's step folders. The entries may come in any order.
std::string render_index(std::vector<IndexEntry> entries, bool has_later_steps = false);

}  // namespace fabric_diag
