// The value of --fabric-diag. The plugin compiles this too, so it uses the standard library only.
#pragma once

#include <string>
#include <string_view>

#include "model/fields.hpp"

namespace fabric_diag {

enum class Mode { Off, Env, Probe, Watch };
FD_NAMES(Mode, "off", "env", "probe", "watch")

// What the probe measures beside its pairs, which the rest is judged against.
struct Tests {
  bool collectives = false;
  bool load = false;
  bool gpu = true;  // where the step has any
  FD_FIELDS(collectives, load, gpu)
};

struct Request {
  Mode mode = Mode::Off;
  double budget_seconds = 30;
  std::string dir;  // "": the job's working directory
  int ranks_per_node = 1;
  bool strict = false;
  bool quiet = false;
  bool watch = false;  // by the mode or by the key
  double interval_seconds = 10;
  double stall_seconds = 300;
  Tests tests = {};
  FD_FIELDS(mode, budget_seconds, dir, ranks_per_node, strict, quiet, watch, interval_seconds,
            stall_seconds, tests)
};

// They throw std::invalid_argument with a message that lists what is valid.
Tests parse_tests(std::string_view text);
Request parse_request(std::string_view text);

}  // namespace fabric_diag
