// Picks what matters out of the text that the libraries printed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/signatures.hpp"

namespace fabric_diag {

struct KnownMessage {
  const Signature* signature = nullptr;
  std::string line;
};

// The first signature, in their order, that is in any of the texts.
std::optional<KnownMessage> find_known_message(const std::vector<std::string_view>& texts,
                                               const Signatures& signatures,
                                               bool only_harmful = false);

// The first line that complains, else the last that is no routine log; "" if there is none.
std::string telling_line(std::string_view text);

}  // namespace fabric_diag
