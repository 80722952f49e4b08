// The site's configuration. Each member is the YAML key of the same name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/finding.hpp"

namespace fabric_diag {

struct Expectations {
  std::vector<std::string> devices;
  std::optional<double> bandwidth_MBps;
  FD_FIELDS(devices, bandwidth_MBps)
};

enum class PrologAction { Log, Drain };
FD_NAMES(PrologAction, "log", "drain")

struct PrologConfig {
  bool enabled = false;
  std::string suspects_file;
  PrologAction action = PrologAction::Log;
  FD_FIELDS(enabled, suspects_file, action)
};

struct PrivacyConfig {
  std::vector<std::string> patterns;  // regular expressions for more text to hide
  FD_FIELDS(patterns)
};

struct Config {
  Expectations expect;
  PrologConfig prolog;
  PrivacyConfig privacy;
  std::vector<FindingId> silence;
  std::string signatures_file;  // the site's additions to the signatures of library messages
  FD_FIELDS(expect, prolog, privacy, silence, signatures_file)
};

}  // namespace fabric_diag
