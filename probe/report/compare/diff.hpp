// What changed between two steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/diagnosis.hpp"

namespace fabric_diag {

struct DiffSide {
  std::string job;
  std::string step;
  std::string started;
  Verdict verdict = Verdict::Incomplete;
  FD_FIELDS(job, step, started, verdict)
};

// Where a step's nodes disagree, its value is theirs joined by " | ".
struct Change {
  std::string section;
  std::string name;
  std::optional<std::string> a;  // empty: that step does not have it
  std::optional<std::string> b;
  // For a search path or other list that both have. Both empty: only the order changed.
  std::optional<std::vector<std::string>> removed;
  std::optional<std::vector<std::string>> added;
  FD_FIELDS(section, name, a, b, removed, added)
};

struct TimingChange {
  std::string name;
  std::string unit;
  std::optional<double> a;
  std::optional<double> b;
  std::optional<double> change_percent;
  FD_FIELDS(name, unit, a, b, change_percent)
};

struct Diff {
  DiffSide a;
  DiffSide b;
  std::vector<TimingChange> timings;
  std::vector<Change> changes;  // section by section
  std::vector<std::string> notes;
  FD_FIELDS(a, b, timings, changes, notes)
};

// `same_names` is false when each report has aliases of its own, so that node1 or dir2 in one says
// nothing of node1 or dir2 in the other.
Diff compare_reports(const Report& a, const Report& b, bool same_names);

std::string render_diff(const Diff& diff);
std::string render_diff_html(const Diff& diff);

}  // namespace fabric_diag
