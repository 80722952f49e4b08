// A site whose jobs' records go straight into a history in memory.
#pragma once

#include <gmock/gmock.h>

#include "history/promotion.hpp"
#include "history/reading.hpp"
#include "history/survey.hpp"
#include "support/ranges.hpp"

namespace fabric_diag::history {

struct MadeUpSite {
  Database database{Sqlite::kInMemory};
  Time now = 1'900'000'000;
  int jobs = 0;

  // The next job, a minute later, in which every node ran at this speed.
  SiteRecord job(const std::string& nodes, double MBps = 1000) {
    SiteRecord record;
    record.job = std::to_string(++jobs);
    record.step = "0";
    record.written_us = record.time = now += 60;
    record.mpi_version = "Open MPI 4";
    record.groups = {{nodes,
                      "kind",
                      "5.14",
                      true,
                      std::vector(count_hosts(nodes), MBps),
                      {{"ib:1", "MT1", "1.0", true}}}};
    return record;
  }

  SiteRecord blaming(const std::string& node, const std::string& nodes = "cn[1-4]",
                     const char* id = "slow-node") {
    SiteRecord record = job(nodes);
    record.findings = {{id, Severity::Fault, Accused::EachNode, node}};
    return record;
  }

  SiteRecord verifying(const std::string& node, Standing standing) {
    SiteRecord record = job("cn[1-4]");
    record.kind = RecordKind::Verify;
    record.rulings = {{node, standing, "slow-node"}};
    return record;
  }

  void enter(const SiteRecord& record, UserId owner = 1) {
    Ledger ledger(database);
    enter_record(ledger, record, owner, now);
    ledger.close();
  }

  SiteView view() { return survey(database, {}, now); }
  Part part(const std::string& name) { return database.parts("name = ?", name).at(0); }
  std::string_view state(const std::string& name) { return name_of(part(name).state()); }

  // Folded.
  std::string promote() {
    const std::vector<std::string> all = expand_hosts("cn[1-99]");
    std::vector<std::string> names;
    for (const Part& node : nodes_to_promote(database, {all.begin(), all.end()}, {}, now)) {
      mark_promoted(database, node, now);
      names.push_back(node.name);
    }
    return fold_hosts(names);
  }
};

}  // namespace fabric_diag::history
