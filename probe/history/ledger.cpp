#include "history/ledger.hpp"

#include "history/weighing.hpp"

namespace fabric_diag::history {
namespace {

constexpr std::int64_t kMostPartsNamedByUser = 400'000;

}  // namespace

Ledger::Ledger(Database& database)
    : database_(database),
      last_stored_id_(database.number("SELECT seq FROM sqlite_sequence WHERE name = 'parts'")),
      last_id_(last_stored_id_) {}

Part& Ledger::keep(Part part) {
  const std::int64_t id = part.id;
  Part& kept = entries_.emplace(id, Entry{std::move(part)}).first->second.part;
  by_name_.at(static_cast<std::size_t>(kept.kind)).emplace(kept.name, &kept);
  return kept;
}

Part& Ledger::part(PartKind kind, const std::string& name, UserId named_by) {
  const auto& known = by_name_.at(static_cast<std::size_t>(kind));
  if (const auto found = known.find(name); found != known.end()) return *found->second;
  std::vector<Part> stored = database_.parts("kind = ? AND name = ?", kind, name);
  if (!stored.empty()) return keep(std::move(stored.front()));
  Part part;
  part.id = ++last_id_;
  part.kind = kind;
  part.name = name;
  part.named_by = named_by;
  ++added_by_user_[named_by];
  return keep(std::move(part));
}

Part& Ledger::part(std::int64_t id) {
  const auto found = entries_.find(id);
  return found != entries_.end() ? found->second.part : keep(database_.parts("id = ?", id).at(0));
}

Part& Ledger::adapter_of(const Part& node, const std::string& name, UserId named_by) {
  Part*& adapter = entries_.at(node.id).adapters[name];
  if (adapter == nullptr) adapter = &part(PartKind::Adapter, node.name + "/" + name, named_by);
  return *adapter;
}

Trend& Ledger::trend_of(const Part& part) {
  std::optional<Trend>& trend = entries_.at(part.id).trend;
  return trend ? *trend : trend.emplace(database_.trend_of(part));
}

void Ledger::note(Part& part, Sighting sighting) {
  sighting.part = part.id;
  database_.save(sighting);
  reweigh(part);
  if (sighting.outcome == Outcome::DidWell || sighting.outcome == Outcome::Cleared) return;
  // For the records that follow before it is weighed.
  if (sighting.outcome != Outcome::Shared) part.evidence.claim = claim_in(sighting);
  part.evidence.is_open = true;
}

bool Ledger::has_named_too_many(UserId user) {
  if (user == 0 || last_id_ < kMostPartsNamedByUser) return false;
  const auto [stored, is_new] = stored_by_user_.try_emplace(user);
  if (is_new)
    stored->second = database_.number("SELECT count(*) FROM parts WHERE named_by = ?", user);
  return stored->second + added_by_user_[user] >= kMostPartsNamedByUser;
}

void Ledger::close() {
  // In the order of the file's pages.
  std::vector<std::pair<std::int64_t, Entry*>> by_id;
  by_id.reserve(entries_.size());
  for (auto& [id, entry] : entries_) by_id.emplace_back(id, &entry);
  std::sort(by_id.begin(), by_id.end());
  for (const auto& [id, entry] : by_id) {
    if (entry->needs_weighing) entry->part.evidence = weigh(database_.sightings_of(id));
    if (const std::optional<Trend>& trend = entry->trend; trend) {
      entry->part.drop = trend->drop();
      database_.save(entry->part, *trend);
    }
    id > last_stored_id_ ? database_.add(entry->part) : database_.update(entry->part);
  }
  if (new_jobs_ > 0) database_.change("UPDATE site SET jobs = jobs + ?", new_jobs_);
}

}  // namespace fabric_diag::history
