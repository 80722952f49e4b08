// A short host list can name many parts, and each takes time and four bytes. This bounds what one
// user's records cost in a day.
#pragma once

#include "history/database.hpp"
#include "model/site_record.hpp"

namespace fabric_diag::history {

class Allowances {
 public:
  Allowances(Database& database, Time now);

  bool is_spent(UserId owner) const;
  void charge(UserId owner, const SiteRecord& record);

 private:
  std::map<UserId, std::size_t> spent_;  // in parts
};

}  // namespace fabric_diag::history
