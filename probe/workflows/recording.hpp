// From a report to what the site's history keeps of it.
#pragma once

#include "model/diagnosis.hpp"
#include "model/site_record.hpp"

namespace fabric_diag {

// `report` has real names.
SiteRecord record_of(const Report& report);

// "" unless it speaks of hardware alone.
std::string recorded_summary(const Finding& finding);

// The same from either end: "leaf2:7-spine3:2".
std::string cable_name(const std::string& one_switch, int one_port, const std::string& other_switch,
                       int other_port);

}  // namespace fabric_diag
