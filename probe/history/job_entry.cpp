#include "history/job_entry.hpp"

#include <cstring>

namespace fabric_diag::history {
namespace {

struct KnownJob {
  std::int64_t id = 0;
  Blob parts;          // 32 bits each: twice the id, and one more if it gave a figure
  Time step_time = 0;  // 0 if it has no such step
  std::int64_t written_us = 0;
  FD_FIELDS(id, parts, step_time, written_us)
};

}  // namespace

JobEntry::JobEntry(Ledger& ledger, const SiteRecord& record, UserId owner, Time now)
    : ledger_(ledger),
      database_(ledger.database()),
      record_(record),
      owner_(owner),
      source_(owner == 0 ? record.kind : RecordKind::Job),
      time_(std::clamp(record.time, now - 366 * kDay, now)) {
  find_or_add_job(now);
  if (is_repeat()) return;
  database_.change("REPLACE INTO steps VALUES (?, ?, ?, ?)", id_, record.step, record.time,
                   record.written_us);
  if (!may_have_claims_) return;
  count_claims(-1);
  for (const std::int64_t part : database_.rows<std::int64_t>(
           "SELECT part FROM sightings WHERE job = ? AND step = ?", id_, record.step)) {
    ledger_.reweigh(ledger_.part(part));
  }
  database_.change("DELETE FROM sightings WHERE job = ? AND step = ? AND outcome != 'did-well'",
                   id_, record.step);
  database_.change("DELETE FROM mishaps WHERE job = ? AND step = ?", id_, record.step);
}

// Slurm gives a job's number again in time. A step of the same name that began at another time is
// then another job's.
void JobEntry::find_or_add_job(Time now) {
  const std::vector<KnownJob> namesakes = database_.rows<KnownJob>(
      R"(SELECT id, parts, time, written_us FROM jobs LEFT JOIN steps ON job = id AND step = ?1
         WHERE name = ?2 AND owner = ?3 ORDER BY time IS ?4 DESC, id DESC LIMIT 1)",
      record_.step, record_.job, owner_, record_.time);
  const KnownJob* const job = namesakes.empty() ? nullptr : &namesakes.front();
  if (job == nullptr || (job->step_time != 0 && job->step_time != record_.time)) {
    database_.change("INSERT INTO jobs VALUES (NULL, ?, ?, ?, NULL)", record_.job, owner_, now);
    id_ = database_.last_row_id();
    if (record_.kind == RecordKind::Job) ledger_.count_job();
    return;
  }
  if (job->step_time != 0 && job->written_us >= record_.written_us) return;
  id_ = job->id;
  may_have_claims_ = true;
  std::uint32_t used = 0;
  for (std::size_t at = 0; at + sizeof used <= job->parts.bytes.size(); at += sizeof used) {
    std::memcpy(&used, &job->parts.bytes[at], sizeof used);
    has_figure_[used / 2] = used % 2 != 0;
  }
}

void JobEntry::count_claims(int sign) {
  if (record_.kind != RecordKind::Job) return;
  for (const std::int64_t part : database_.rows<std::int64_t>(
           "SELECT DISTINCT part FROM sightings WHERE job = ? AND outcome = 'blamed'", id_)) {
    ledger_.part(part).jobs_blamed_alone += sign;
  }
  database_.change(
      R"(INSERT INTO costs SELECT DISTINCT finding, setting, module, ?1, ?2, ?3 FROM mishaps
         WHERE job = ?4 ON CONFLICT (finding, setting, module, owner)
         DO UPDATE SET jobs = jobs + ?2, last = max(last, ?3))",
      owner_, sign, time_, id_);
}

Part& JobEntry::use(Part& part) {
  if (has_figure_.try_emplace(part.id, false).second && record_.kind == RecordKind::Job)
    ++part.jobs_seen;
  part.last_seen = std::max(part.last_seen, time_);
  return part;
}

void JobEntry::add_figure(Part& part, double MBps, double share, std::uint32_t setup) {
  if (std::exchange(has_figure_[part.id], true)) return;
  ledger_.trend_of(part).add({static_cast<std::uint32_t>(time_), static_cast<std::uint32_t>(owner_),
                              setup, static_cast<float>(MBps), static_cast<float>(share)});
}

void JobEntry::note(Part& part, Sighting sighting) {
  sighting.job = id_;
  sighting.job_name = record_.job;
  sighting.step = record_.step;
  sighting.time = time_;
  sighting.owner = owner_;
  sighting.source = source_;
  may_have_claims_ = may_have_claims_ || sighting.outcome == Outcome::Blamed;
  ledger_.note(part, std::move(sighting));
}

void JobEntry::add_mishap(const std::string& finding, const std::string& setting) {
  may_have_claims_ = true;
  const auto add = [&](const std::string& module) {
    database_.change("REPLACE INTO mishaps VALUES (?, ?, ?, ?, ?)", id_, record_.step, finding,
                     setting, module);
  };
  add("");  // whatever the modules
  for (const std::string& module : record_.modules) add(module);
}

void JobEntry::close() {
  if (may_have_claims_) count_claims(1);
  Blob parts;
  for (const auto& [part, has_figure] : has_figure_) {
    const std::uint32_t used = 2 * part + (has_figure ? 1 : 0);
    parts.bytes.append(reinterpret_cast<const char*>(&used), sizeof used);
  }
  database_.change("UPDATE jobs SET parts = ? WHERE id = ?", parts, id_);
}

}  // namespace fabric_diag::history
