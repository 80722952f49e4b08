// The ranks' side of each experiment. Both ranks of a match make the same call, once they have met.
#pragma once

#include "link.hpp"

namespace fabric_diag {

// `sends` is true for the match's sender.
void perform(const experiment::Transfer& transfer, const Link& link, bool sends, Reading& reading);
void perform(const experiment::Heartbeat& beat, const Link& link, bool sends, Reading& reading);
void perform(const experiment::Flood& flood, const Link& link, bool sends, Reading& reading);
void perform(const experiment::Bounce& bounce, const Link& link, bool sends, Reading& reading);

}  // namespace fabric_diag
