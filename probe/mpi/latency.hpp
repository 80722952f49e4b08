#pragma once

#include "link.hpp"

namespace fabric_diag {

// Half a round trip, in microseconds. The peer calls echo_pings.
double measure_latency(const Link& link, double seconds);
void echo_pings(const Link& link);

}  // namespace fabric_diag
