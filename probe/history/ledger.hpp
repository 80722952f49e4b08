// The parts that one transaction changes, held in memory until it ends: thousands of jobs name the
// same few.
#pragma once

#include <optional>
#include <unordered_map>

#include "history/database.hpp"

namespace fabric_diag::history {

class Ledger {
 public:
  explicit Ledger(Database& database);

  Database& database() { return database_; }
  std::size_t size() const { return entries_.size(); }
  // Adds it if it is new.
  Part& part(PartKind kind, const std::string& name, UserId named_by);
  Part& part(std::int64_t id);
  Part& adapter_of(const Part& node, const std::string& name, UserId named_by);
  Trend& trend_of(const Part& part);
  void note(Part& part, Sighting sighting);
  // Its sightings have changed.
  void reweigh(const Part& part) { entries_.at(part.id).needs_weighing = true; }

  void count_job() { ++new_jobs_; }

  // Keeps a user who makes names up from filling the disk.
  bool has_named_too_many(UserId user);

  // Saves all. The ledger is not to be used afterwards.
  void close();

 private:
  struct Entry {
    Part part;
    std::optional<Trend> trend = {};
    bool needs_weighing = false;
    std::map<std::string, Part*> adapters = {};
  };

  Part& keep(Part part);

  Database& database_;
  std::int64_t last_stored_id_;
  std::int64_t last_id_;
  std::int64_t new_jobs_ = 0;
  std::unordered_map<std::int64_t, Entry> entries_;
  std::array<std::unordered_map<std::string, Part*>, enum_names(PartKind()).size()> by_name_;
  std::map<UserId, std::int64_t> stored_by_user_;  // parts that they were the first to name
  std::map<UserId, std::int64_t> added_by_user_;
};

}  // namespace fabric_diag::history
