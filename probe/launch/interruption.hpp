#pragma once

namespace fabric_diag {

// From here on Ctrl-C, SIGTERM and SIGHUP only set a flag and end the current poll(), so that the
// probe can end its step and keep what it has. A closed pipe is an error, not a signal.
void catch_interruptions();
bool interrupted();

}  // namespace fabric_diag
