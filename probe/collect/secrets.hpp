#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/variables.hpp"

namespace fabric_diag {

inline constexpr const char* kWithheldValue = "<withheld>";

// For variables and for parameters in files. The application's arguments count as secret.
bool is_secret_name(std::string_view name);

// `settings`, with the value of each secret one withheld, and the secrets of `environment` taken
// out of the others.
Variables with_secrets_withheld(Variables settings, const Variables& environment);

}  // namespace fabric_diag
