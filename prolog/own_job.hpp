// An allocation that lasts as long as this object, and at most as long as this process.
#pragma once

#include <memory>

#include "model/diagnosis.hpp"
#include "prolog/cluster.hpp"
#include "workflows/allocation.hpp"

namespace fabric_diag {

struct JobWanted {
  std::string name;
  Nodes nodes;
  std::string partition;
  std::string reservation;
  bool exclusive = false;
  int wait_seconds = 0;
  int minutes = 0;
  bool yields = false;  // to every other job
};

class OwnJob {
 public:
  // Throws with salloc's message if the nodes are not granted in time.
  OwnJob(const Cluster& cluster, const JobWanted& wanted);
  OwnJob(const OwnJob&) = delete;
  OwnJob& operator=(const OwnJob&) = delete;
  ~OwnJob();

  // As salloc gives it to its command.
  const Variables& environment() const { return environment_; }

 private:
  std::unique_ptr<Child> salloc_;
  Descriptor hold_;
  Descriptor output_;
  Variables environment_;
};

struct OwnProbe {
  Report report;
  Path page;
  std::vector<Path> folders;  // that hold the report
};

// Trusted and checked, and without the policy, which is for users' jobs.
Config load_config_for_own_jobs(const std::string& named);

// Runs the pair probe on all its nodes, and publishes the report. It leaves no record.
OwnProbe probe_own_job(const OwnJob& job, const AllocationOptions& options, const Config& config);

// The first that holds all of them. Throws if there is none.
std::string common_partition(const NodeStates& states, const Nodes& nodes);

}  // namespace fabric_diag
