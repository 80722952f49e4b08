#include "history/allowances.hpp"

#include "support/ranges.hpp"

namespace fabric_diag::history {
namespace {

constexpr std::size_t kMostPartsPerDay = 5'000'000;
constexpr std::size_t kPartsPerMishap = 10;

struct Spending {
  UserId owner = 0;
  std::size_t parts = 0;
  FD_FIELDS(owner, parts)
};

}  // namespace

Allowances::Allowances(Database& database, Time now) {
  const std::int64_t earlier =
      database.number("SELECT id FROM jobs WHERE taken <= ? ORDER BY id DESC LIMIT 1", now - kDay);
  for (
      const auto& [owner, parts] : database.rows<Spending>(
          R"(SELECT owner, sum(length(parts) / 4 + ? * (SELECT count(*) FROM mishaps WHERE job = id))
              FROM jobs WHERE id > ? GROUP BY owner)",
          kPartsPerMishap, earlier)) {
    spent_[owner] = parts;
  }
}

bool Allowances::is_spent(UserId owner) const {
  const auto spent = spent_.find(owner);
  return owner != 0 && spent != spent_.end() && spent->second >= kMostPartsPerDay;
}

void Allowances::charge(UserId owner, const SiteRecord& record) {
  std::size_t& parts = spent_[owner];
  parts += record.cables.size();
  for (const NodesAlike& group : record.groups)
    parts += count_hosts(group.nodes) * (1 + group.adapters.size());
  for (const RecordedFinding& finding : record.findings)
    parts += kPartsPerMishap * finding.settings.size() * (1 + record.modules.size());
}

}  // namespace fabric_diag::history
