// What the site's history knows. Times are seconds since 1970, and 0 is never.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/site_record.hpp"

namespace fabric_diag::history {

using Time = std::int64_t;
using UserId = std::int64_t;
inline constexpr Time kDay = 86400;
inline constexpr UserId kNoUser = -1;
// What has had no figure for this long is listed as not measured lately.
inline constexpr int kLatelyDays = 14;

enum class PartKind {
  Node,
  Adapter,
  Cable,
  // These are not ranked, but jobs use them and are counted in the same way.
  Module,
  Fabric,  // nodes of one kind under one MPI and transport
  Pairs,   // the same in jobs of two nodes
};
FD_NAMES(PartKind, "node", "adapter", "cable", "module", "fabric", "pairs")

// The worst first.
enum class State { Confirmed, Suspect, Blamed, Slower, Cleared, Unblamed };
FD_NAMES(State, "confirmed", "suspect", "blamed", "slower", "cleared", "unblamed")

enum class Outcome {
  Blamed,
  Shared,  // it or its partner
  DidWell,
  Confirmed,
  Cleared,
};
FD_NAMES(Outcome, "blamed", "shared", "did-well", "confirmed", "cleared")

// What one record says of one part.
struct Sighting {
  std::int64_t part = 0;
  std::int64_t job = 0;
  std::string job_name;
  std::string step;
  Time time = 0;
  UserId owner = 0;
  RecordKind source = RecordKind::Job;  // only root's records can be anything else
  Outcome outcome = Outcome::DidWell;
  std::string finding;
  Severity severity = Severity::Note;
  std::string device;
  std::string partner;
  std::string summary;
  bool is_thinned = false;  // those around it are gone
  FD_FIELDS(part, job, job_name, step, time, owner, source, outcome, finding, severity, device,
            partner, summary, is_thinned)
};

// The latest claim against a part: where a job must have looked in order to clear it.
struct Claim {
  std::string finding;
  std::string device;
  std::string partner;
  std::string summary;
  RecordKind claimed_by = RecordKind::Job;
  FD_FIELDS(finding, device, partner, summary, claimed_by)
};

// What a part's sightings add up to.
struct Case {
  State state = State::Unblamed;  // never Slower, which figures decide
  double points = 0;
  std::int64_t users = 0;  // who have ever blamed it
  Time since = 0;          // the first blame of the latest run of them
  Time last_blamed = 0;
  std::int64_t claims_in_run = 0;
  std::int64_t jobs_well_in_run = 0;  // between them
  std::int64_t jobs_well_since = 0;
  Time cleared = 0;
  RecordKind cleared_by = RecordKind::Job;
  // If it is common to slow pairs: how many jobs those were, and with how many other nodes.
  std::int64_t shared_jobs = 0;
  std::int64_t partners = 0;
  Time last_enough = 0;  // when the evidence last sufficed for the suspect list
  UserId sole_accuser = kNoUser;
  bool is_open = false;  // jobs that do well are noted
  Claim claim;
  FD_FIELDS(state, points, users, since, last_blamed, claims_in_run, jobs_well_in_run,
            jobs_well_since, cleared, cleared_by, shared_jobs, partners, last_enough, sole_accuser,
            is_open, claim)
};

// A lasting fall in a trend.
struct Drop {
  Time slower_since = 0;
  double share_of_past = 0;
  double past_MBps = 0;
  double now_MBps = 0;
  FD_FIELDS(slower_since, share_of_past, past_MBps, now_MBps)
};

struct Hardware {
  std::string leaf;
  std::string kernel;
  std::string model;
  std::string firmware;
  std::string guid;
  std::string errors;  // "link_downed=2 symbol_error=77"
  Time described = 0;  // when the last two were read
  bool described_by_site = false;
  FD_FIELDS(leaf, kernel, model, firmware, guid, errors, described, described_by_site)
};

struct Part {
  std::int64_t id = 0;
  PartKind kind = PartKind::Node;
  std::string name;  // "cn3", "cn3/mlx5_0:1", "leaf2:7-spine3:2", "uplinks of leaf2"
  UserId named_by = 0;
  std::int64_t jobs_seen = 0;
  std::int64_t jobs_blamed_alone = 0;
  Time last_seen = 0;
  Time measured = 0;
  Time verified = 0;  // whatever came of it
  Time promoted = 0;
  UserId promoted_for = kNoUser;
  Hardware hardware;
  Case evidence;
  Drop drop;
  FD_FIELDS(id, kind, name, named_by, jobs_seen, jobs_blamed_alone, last_seen, measured, verified,
            promoted, promoted_for, hardware, evidence, drop)

  // "" for a cable.
  std::string node() const { return kind == PartKind::Cable ? "" : name.substr(0, name.find('/')); }
  std::int64_t jobs_blamed() const { return jobs_blamed_alone + evidence.shared_jobs; }
  State state() const {
    return drop.slower_since != 0 ? std::min(evidence.state, State::Slower) : evidence.state;
  }
};

struct TrendPoint {
  Time time = 0;
  double MBps = 0;
  double share = 0;  // of what like parts did at the time
};

struct Change {
  std::string what;  // "firmware", "kernel", "MPI"
  std::string from;
  std::string to;
};

struct Fabric {
  std::string name;
  Drop drop;
  std::vector<Change> changes;
  std::vector<TrendPoint> trend;
};

struct ModuleShare {
  std::string module;
  std::int64_t jobs_hit = 0;
  std::int64_t jobs_seen = 0;
  FD_FIELDS(module, jobs_hit, jobs_seen)
};

struct SettingCount {
  std::string setting;  // "" where no setting is the cause, such as a build without RDMA
  std::string finding;
  std::int64_t jobs = 0;
  std::int64_t users = 0;
  Time last = 0;
  FD_FIELDS(setting, finding, jobs, users, last)
};

struct CostlySetting {
  SettingCount count;
  std::vector<ModuleShare> modules;  // the likeliest source first
};

struct Intake {
  std::int64_t taken = 0;
  std::int64_t set_aside = 0;
  std::int64_t set_aside_in_all = 0;
  std::int64_t left = 0;  // newer, unreadable or surplus records, which stay in the spool
  std::string why_left;
  Time time = 0;  // of this intake or, if it has failed, of the last record
};

// All that a renderer sees.
struct SiteView {
  Time now = 0;
  std::int64_t jobs = 0;
  Intake intake;
  std::vector<std::string> promoted;
  std::vector<Part> parts;  // the worst first
  std::vector<Fabric> fabrics;
  std::vector<CostlySetting> settings;
  std::vector<std::string> unmeasured_nodes;
  std::vector<std::string> unmeasured_cables;
  // By the part's id, and only where they were asked for.
  std::map<std::int64_t, std::vector<TrendPoint>> trends;
  std::map<std::int64_t, std::vector<Sighting>> stories;
};

}  // namespace fabric_diag::history
