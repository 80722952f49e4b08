// The exchanges of `fabric-diag stress`. Both ranks of a pair make the same call.
#pragma once

#include "link.hpp"
#include "protocol.hpp"

namespace fabric_diag {

// Flood keeps 64 messages in flight each way, and each rank reports the rate that it received.
// Bounce sends one message back and forth, and the rank that `leads` reports the latency.
void stress(const Link& link, const Order& order, bool leads, Reply& reply);

}  // namespace fabric_diag
