// What each string of the model is, and so what may be published of it.
#pragma once

#include <string_view>

namespace fabric_diag::privacy {

enum class Role {
  Foreign,  // a person or a library wrote it, so only known words stay
  Own,      // our rules or a driver wrote it: it loses what is known to be private
  Tool,     // Own, but for the lines that tell how someone built the software
  Problem,  // Own up to its first colon, and then a quotation
  Name,     // of a variable or a parameter
  Module,
  Key,  // made from numbers
  Host,
  Switch,
  Guid,
  Path,
  Xml,
};

// A member that is not listed is Own within something that is, and else Foreign.
Role role_of(std::string_view member, Role parent);

}  // namespace fabric_diag::privacy
