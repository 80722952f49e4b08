// The history as the administrator's commands use it: with the spool, Slurm and the suspect list.
#pragma once

#include "history/survey.hpp"
#include "prolog/cluster.hpp"

namespace fabric_diag {

class SiteHistory {
 public:
  // As root, it refuses a database or a spool that a user could replace.
  explicit SiteHistory(const Config& config);

  // Takes the spool in and, with history.promote, puts nodes on the suspect list. `states` may be
  // empty if Slurm does not answer. What goes wrong is told, and does not keep it from answering.
  void update(const NodeStates& states);
  bool had_trouble() const { return had_trouble_; }

  // The site's nodes and cables are filled in.
  history::SiteView answer(history::Question question, const NodeStates& states);
  std::vector<history::Part> nodes() { return database_.parts("kind = 'node'"); }

 private:
  void attempt(const std::function<void()>& work);
  void promote(const NodeStates& states);

  const Config& config_;
  history::Database database_;
  history::Intake intake_;
  Nodes promoted_;
  bool had_trouble_ = false;
};

// With the finding, the counts and the date, and where `verify` must look.
Suspects suspect_entry(const history::Part& node, std::time_t now);

}  // namespace fabric_diag
