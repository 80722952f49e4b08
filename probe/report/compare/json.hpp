// The JSON that `sweep` and `diff` write and read.
#pragma once

#include "model/sweep.hpp"
#include "report/compare/diff.hpp"

namespace fabric_diag {

std::string render_sweep_json(const Sweep& sweep);
std::string render_diff_json(const Diff& diff);

// As much of a report as compare_reports needs. Throws std::runtime_error that names `origin`.
Report read_report_json(std::string_view text, const std::string& origin);

}  // namespace fabric_diag
