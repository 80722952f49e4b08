// The last check before publishing: a search of finished text for the values in an alias table.
#pragma once

#include <string>
#include <string_view>

#include "report/privacy/alias_book.hpp"

namespace fabric_diag {

// It cannot look for an ordinary word, or for a real name that reads like an alias.
class LeakFinder {
 public:
  explicit LeakFinder(const AliasTable& aliases);
  LeakFinder(const LeakFinder&) = delete;
  LeakFinder& operator=(const LeakFinder&) = delete;

  // The value as `text` spells it; "" when there is none.
  std::string first_in(std::string_view text);

 private:
  AliasTable marked_;
  privacy::AliasBook book_;
};

}  // namespace fabric_diag
