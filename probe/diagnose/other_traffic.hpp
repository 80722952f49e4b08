// A link that something else is using looks slow, however often it is retested.
#pragma once

#include <functional>

#include "diagnose/timings.hpp"
#include "model/probe_run.hpp"

namespace fabric_diag {

// The ports and interfaces that the timed traffic took on a host.
using DevicesOfHost = std::function<std::vector<std::string>(const std::string&)>;

// Makes a note of each finding that the bytes of others could explain, which leaves it undecided.
void excuse_busy_links(const std::vector<NodeTraffic>& traffic, const DevicesOfHost& devices_of,
                       TimingJudgement& judgement);

}  // namespace fabric_diag
