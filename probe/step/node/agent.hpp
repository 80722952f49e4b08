// One task of the probe's step. It takes the node's snapshot before any MPI is loaded, then starts
// the rank and stands between it and the controller, so it can report a rank's hang or crash.
#pragma once

#include <string>

#include "step/plan.hpp"

namespace fabric_diag {

struct AgentOptions {
  AgentJob job = AgentJob::Probe;
  std::string program;       // the application, which names the MPI library
  std::string launcher;      // the application's mpirun, if it has one
  std::string nccl_command;  // NcclCommand::path
  std::string compiled;      // the probe that the user's wrapper built; "": a prebuilt one
  std::string relay;         // under mpirun, the socket that stands in for the standard streams
  std::vector<std::string> settings;  // NAME=VALUE for the rank; no value unsets
};

void run_agent(const AgentOptions& options);

}  // namespace fabric_diag
