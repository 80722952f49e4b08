#include "report/metrics.hpp"

#include <fmt/core.h>

#include "report/printable.hpp"
#include "support/text.hpp"

namespace fabric_diag {

std::string metric_label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char c : printable_line(value)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

std::string metric(std::string_view name, std::string_view help, const Samples& samples) {
  if (samples.empty()) return "";
  std::string text = fmt::format("# HELP fabric_diag_{0} {1}\n# TYPE fabric_diag_{0} {2}\n", name,
                                 help, ends_with(name, "_total") ? "counter" : "gauge");
  for (const auto& [labels, value] : samples) {
    text +=
        fmt::format("fabric_diag_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }
  return text;
}

}  // namespace fabric_diag
