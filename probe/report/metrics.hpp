// The text format of Prometheus.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace fabric_diag {

using Samples = std::map<std::string, double>;  // by their labels

// name="value"
std::string metric_label(std::string_view name, std::string_view value);

// fabric_diag_NAME with its help and type; "" without samples.
std::string metric(std::string_view name, std::string_view help, const Samples& samples);

}  // namespace fabric_diag
