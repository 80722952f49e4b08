// The rank's line to the controller: a socket that its agent passes as standard input.
#pragma once

#include <optional>
#include <string>

namespace fabric_diag {

void tell_controller(const std::string& line);

// Each rank program has its own. A peer may still need this rank's last message.
void keep_library_going();

// Calls that meanwhile. Empty when the agent has gone.
std::optional<std::string> next_instruction();

// On SIGURG, the rank sends its call stack: that tells a rank that holds the others up from one
// that waits for them.
void send_stack_on_request();

// Tells the controller `line` if it still exists after `seconds`. One at a time.
class LastWords {
 public:
  LastWords(const std::string& line, double seconds);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();
};

}  // namespace fabric_diag
