// A job's place in the history, through which it counts once, however many steps and records it
// has.
#pragma once

#include "history/ledger.hpp"

namespace fabric_diag::history {

class JobEntry {
 public:
  // Takes back what an earlier record of the same step has claimed.
  JobEntry(Ledger& ledger, const SiteRecord& record, UserId owner, Time now);

  // This record, or a later one of its step, is in already. Then nothing else is to be called.
  bool is_repeat() const { return id_ == 0; }
  // A user's record weighs as a job's, whatever it says. So does a squashed root's check.
  RecordKind source() const { return source_; }
  Time time() const { return time_; }

  Part& use(PartKind kind, const std::string& name) {
    return use(ledger_.part(kind, name, owner_));
  }
  Part& use_adapter(const Part& node, const std::string& name) {
    return use(ledger_.adapter_of(node, name, owner_));
  }
  // Only the job's first figure of a part is kept.
  void add_figure(Part& part, double MBps, double share, std::uint32_t setup = 0);
  // `sighting` needs no word on the job or the part.
  void note(Part& part, Sighting sighting);
  void add_mishap(const std::string& finding, const std::string& setting);

  void close();

 private:
  Part& use(Part& part);
  void find_or_add_job(Time now);
  void count_claims(int sign);

  Ledger& ledger_;
  Database& database_;
  const SiteRecord& record_;
  UserId owner_;
  RecordKind source_;
  Time time_;
  std::int64_t id_ = 0;
  bool may_have_claims_ = false;
  std::unordered_map<std::uint32_t, bool> has_figure_;  // for each part that it has used
};

}  // namespace fabric_diag::history
