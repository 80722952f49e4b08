#pragma once

#include <string>

#include "model/config.hpp"
#include "model/signatures.hpp"

namespace fabric_diag {

// Throws std::runtime_error that names the file and what is wrong in it.
Signatures parse_signatures(const std::string& text, const std::string& file);

// The site's, which take precedence, then the installed ones. Throws like parse_signatures.
Signatures load_signatures(const Config& config);

}  // namespace fabric_diag
