// The figures of `tests=collectives` and `tests=load`, in words.
#pragma once

#include "model/evidence.hpp"

namespace fabric_diag {

struct FigureLine {
  std::string label;
  std::string text;
};

// With `in_full`, a line for each collective, with what the pairs predict.
std::vector<FigureLine> team_figures(const Evidence& evidence, bool in_full);

}  // namespace fabric_diag
