#include "history/database.hpp"

#include <fmt/core.h>

namespace fabric_diag::history {
namespace {

constexpr std::int64_t kApplicationId = 0x46444948;  // "FDIH"
// A part that no record has named for this long is forgotten.
constexpr unsigned kRetiredDays = 730;

// Any change needs a new kSchemaVersion, and statements that bring the earlier one up to it.
constexpr const char* kSchema = R"(
CREATE TABLE site (jobs INTEGER, thinned INTEGER);
INSERT INTO site VALUES (0, 0);
CREATE TABLE parts (
  id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, name TEXT, named_by INTEGER, jobs_seen INTEGER,
  jobs_blamed_alone INTEGER, last_seen INTEGER, measured INTEGER, verified INTEGER,
  promoted INTEGER, promoted_for INTEGER,
  leaf TEXT, kernel TEXT, model TEXT, firmware TEXT, guid TEXT, errors TEXT, described INTEGER,
  described_by_site INTEGER,
  state TEXT, points REAL, users INTEGER, since INTEGER, last_blamed INTEGER,
  claims_in_run INTEGER, jobs_well_in_run INTEGER,
  jobs_well_since INTEGER, cleared INTEGER, cleared_by TEXT, shared_jobs INTEGER, partners INTEGER,
  last_enough INTEGER, sole_accuser INTEGER, is_open INTEGER,
  finding TEXT, device TEXT, partner TEXT, summary TEXT, claimed_by TEXT,
  slower_since INTEGER, share_of_past REAL, past_MBps REAL, now_MBps REAL,
  UNIQUE (kind, name));
CREATE TABLE trends (part INTEGER PRIMARY KEY, samples BLOB);
CREATE TABLE setups (id INTEGER PRIMARY KEY, firmware TEXT, kernel TEXT, mpi TEXT,
  UNIQUE (firmware, kernel, mpi));
CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, owner INTEGER, taken INTEGER,
  parts BLOB);
CREATE INDEX jobs_by_name ON jobs (name, owner);
CREATE TABLE steps (job INTEGER, step TEXT, time INTEGER, written_us INTEGER,
  PRIMARY KEY (job, step)) WITHOUT ROWID;
CREATE TABLE sightings (part INTEGER, job INTEGER, job_name TEXT, step TEXT, time INTEGER,
  owner INTEGER, source TEXT, outcome TEXT, finding TEXT, severity TEXT, device TEXT, partner TEXT,
  summary TEXT, is_thinned INTEGER);
CREATE INDEX sightings_by_part ON sightings (part, time);
CREATE INDEX sightings_by_job ON sightings (job);
CREATE INDEX thinned_sightings ON sightings (part, outcome, owner) WHERE is_thinned;
CREATE TABLE mishaps (job INTEGER, step TEXT, finding TEXT, setting TEXT, module TEXT,
  PRIMARY KEY (job, step, finding, setting, module)) WITHOUT ROWID;
CREATE TABLE costs (finding TEXT, setting TEXT, module TEXT, owner INTEGER, jobs INTEGER,
  last INTEGER, PRIMARY KEY (finding, setting, module, owner)) WITHOUT ROWID;
)";

bool is_blank(Sqlite& database) {
  return database.number("SELECT count(*) FROM sqlite_master") == 0 &&
         database.number("PRAGMA user_version") == 0;
}

}  // namespace

Database::Database(const Path& file) : Sqlite(file) {
  if (is_blank(*this)) {
    Transaction transaction(*this, Transaction::Writing);
    if (is_blank(*this)) {
      run_script(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}", kSchema,
                             kApplicationId, kSchemaVersion));
    }
    transaction.commit();
  }
  if (number("PRAGMA application_id") != kApplicationId)
    throw std::runtime_error(file.string() +
                             " is no history of fabric-diag's; it is left as it is");
  if (const std::int64_t version = number("PRAGMA user_version"); version > kSchemaVersion) {
    throw std::runtime_error(fmt::format(
        "a newer fabric-diag wrote {}: its schema is version {}, and this one knows {}; it is left "
        "as it is",
        file.string(), version, kSchemaVersion));
  }
  run_script("PRAGMA cache_size = -65536");  // KiB: all parts and trends of 10,000 nodes
}

std::vector<Sighting> Database::sightings_of(std::int64_t part) {
  static const std::string sql =
      "SELECT " + columns_of<Sighting>() + " FROM sightings WHERE part = ? ORDER BY time, rowid";
  return rows<Sighting>(sql, part);
}

Trend Database::trend_of(const Part& part) {
  const auto stored = rows<Blob>("SELECT samples FROM trends WHERE part = ?", part.id);
  return {part.kind, stored.empty() ? std::string_view() : stored.front().bytes};
}

void Database::save(const Part& part, const Trend& trend) {
  change("INSERT INTO trends VALUES (?1, ?2) ON CONFLICT (part) DO UPDATE SET samples = ?2",
         part.id, Blob{trend.bytes()});
}

std::uint32_t Database::id_of(const Setup& setup) {
  const std::int64_t id =
      number("SELECT id FROM setups WHERE firmware = ? AND kernel = ? AND mpi = ?", setup);
  if (id != 0) return id;
  change("INSERT INTO setups VALUES (NULL, ?, ?, ?)", setup);
  return last_row_id();
}

Setup Database::setup_with(std::uint32_t id) {
  const auto found = rows<Setup>("SELECT firmware, kernel, mpi FROM setups WHERE id = ?", id);
  return found.empty() ? Setup() : found.front();
}

void Database::thin(Time now, unsigned detail_days) {
  if (std::abs(now - number("SELECT thinned FROM site")) < kDay) return;
  const Time cut = now - kDay * std::max(detail_days, 1U);
  Transaction transaction(*this, Transaction::Writing);
  // Ids rise with time, so this reads only what is to go.
  std::int64_t first_kept = number("SELECT id FROM jobs WHERE taken >= ? ORDER BY id LIMIT 1", cut);
  if (first_kept == 0) first_kept = number("SELECT max(id) FROM jobs") + 1;
  change("DELETE FROM jobs WHERE id < ?", first_kept);
  change("DELETE FROM steps WHERE job < ?", first_kept);
  change("DELETE FROM mishaps WHERE job < ?", first_kept);
  change("DELETE FROM costs WHERE last < ?", cut);
  // Not those of a case that is still open, which are weighed again with each new one.
  change(R"(UPDATE sightings SET is_thinned = 1 WHERE job < ? AND NOT is_thinned AND
              (SELECT NOT is_open OR time < since FROM parts WHERE id = part))",
         first_kept);
  change(R"(DELETE FROM sightings WHERE is_thinned AND rowid NOT IN (
              SELECT max(rowid) FROM sightings WHERE is_thinned GROUP BY part, outcome UNION
              SELECT min(rowid) FROM sightings WHERE is_thinned AND outcome = 'blamed' GROUP BY part, owner UNION
              SELECT max(rowid) FROM sightings WHERE is_thinned AND outcome = 'blamed' GROUP BY part, owner))");
  // A cable that no job measures is known only from findings, so nothing else would clear it.
  for (const Part& part :
       parts("last_seen < ? AND (last_seen < ? OR (kind = 'cable' AND measured = 0))", cut,
             now - kDay * kRetiredDays)) {
    change("DELETE FROM trends WHERE part = ?", part.id);
    change("DELETE FROM sightings WHERE part = ?", part.id);
    change("DELETE FROM parts WHERE id = ?", part.id);
  }
  change("UPDATE site SET thinned = ?", now);
  transaction.commit();
}

}  // namespace fabric_diag::history
