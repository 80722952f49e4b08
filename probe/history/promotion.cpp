#include "history/promotion.hpp"

#include <algorithm>

#include "history/weighing.hpp"

namespace fabric_diag::history {
namespace {

// A day, on one user's word alone.
constexpr std::int64_t kMostPromotedForUser = 4;

}  // namespace

std::vector<Part> nodes_to_promote(Database& database, const std::set<std::string>& site_nodes,
                                   const std::set<std::string>& listed, Time now) {
  std::vector<Part> due = database.parts(
      "+kind = 'node' AND state = 'suspect' AND last_enough > promoted AND last_enough > ?",
      now - kPromotionSeconds);
  std::sort(due.begin(), due.end(), is_worse);
  std::map<UserId, std::int64_t> promoted_for;
  for (const UserId user :
       database.rows<UserId>("SELECT promoted_for FROM parts WHERE promoted > ?", now - kDay)) {
    ++promoted_for[user];
  }
  std::vector<Part> chosen;
  for (Part& node : due) {
    const UserId user = node.evidence.sole_accuser;
    if (site_nodes.count(node.name) != 0 && (listed.count(node.name) != 0 || user == kNoUser ||
                                             ++promoted_for[user] <= kMostPromotedForUser)) {
      chosen.push_back(std::move(node));
    }
  }
  return chosen;
}

void mark_promoted(Database& database, const Part& node, Time now) {
  database.change("UPDATE parts SET promoted = ?, promoted_for = ? WHERE id = ?", now,
                  node.evidence.sole_accuser, node.id);
}

}  // namespace fabric_diag::history
