// The private table of which alias stands for which real value. One table serves a whole job.
#pragma once

#include <string>
#include <vector>

#include "model/fields.hpp"

namespace fabric_diag {

struct Alias {
  std::string real;
  std::string alias;
  FD_FIELDS(real, alias)
};

struct AliasTable {
  std::vector<Alias> aliases;
  FD_FIELDS(aliases)
};

}  // namespace fabric_diag
