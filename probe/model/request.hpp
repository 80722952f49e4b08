// The value of --fabric-diag. The plugin compiles this too, so it uses the standard library only.
#pragma once

#include <string>
#include <string_view>

#include "model/fields.hpp"

namespace fabric_diag {

enum class Mode { Off, Env, Probe };
FD_NAMES(Mode, "off", "env", "probe")

struct Request {
  Mode mode = Mode::Off;
  double budget_seconds = 30;
  std::string dir;  // "": the job's working directory
  int ranks_per_node = 1;
  bool strict = false;
  bool quiet = false;
  FD_FIELDS(mode, budget_seconds, dir, ranks_per_node, strict, quiet)
};

// Throws std::invalid_argument with a message that lists what is valid.
Request parse_request(std::string_view text);

}  // namespace fabric_diag
