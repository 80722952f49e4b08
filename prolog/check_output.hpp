// A node's check, for people and for programs. All of it has real names.
#pragma once

#include <ctime>
#include <string>

#include "prolog/node_check.hpp"

namespace fabric_diag {

// "port-down: RDMA port mlx5_0:1 is not active on cn7"
std::string finding_line(const Finding& finding);

// The first line holds the verdict and the worst finding, which is all that monitoring shows.
std::string check_text(const NodeCheck& check);

Report check_report(const NodeCheck& check);

// In the form of report.json.
std::string check_json(const NodeCheck& check);

// For the textfile collector of Prometheus's node exporter.
std::string prometheus_text(const NodeCheck& check, std::time_t now);

}  // namespace fabric_diag
