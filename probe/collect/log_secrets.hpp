#pragma once

#include <string>

#include "model/variables.hpp"

namespace fabric_diag {

// As without_secrets(), for a job's own output. That may hold secrets which `environment` does not:
// the lines of `env` or `set -x`, "password: ...", "--token ...", a private key.
std::string log_without_secrets(std::string_view log, Variables environment);

}  // namespace fabric_diag
