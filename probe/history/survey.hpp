// The history's answers.
#pragma once

#include <set>

#include "history/database.hpp"

namespace fabric_diag::history {

struct Question {
  // Only these and their adapters, with their stories. Empty for the whole site.
  std::set<std::string> nodes;
  bool with_trends = false;
  // What the site has, whether or not a record names it. If there are any, other nodes have been
  // retired or made up, and are left out.
  std::set<std::string> site_nodes;
  std::set<std::string> site_cables;
};

SiteView survey(Database& database, const Question& question, Time now);

}  // namespace fabric_diag::history
