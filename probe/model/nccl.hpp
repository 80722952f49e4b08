// NCCL and RCCL, in a job that uses one of them and no MPI.
#pragma once

#include <cstdint>
#include <string>

#include "model/software.hpp"

namespace fabric_diag {

// What a step's command line and scripts show, which is all that srun's machine can know.
struct NcclCommand {
  std::string path;              // the program that would load the library, as it is called
  Variables settings;            // those that a wrapper or script gives it
  bool settings_visible = true;  // false: it may get others, or other libraries
  FD_FIELDS(path, settings, settings_visible)
};

enum class NcclFamily { Nccl, Rccl };
FD_NAMES(NcclFamily, "NCCL", "RCCL")

enum class NcclSource {
  Application,  // it links the library
  Launcher,     // torchrun and its like, which exist to start its ranks
  Python,       // the environment holds the library, which a program need not call
};
FD_NAMES(NcclSource, "application", "launcher", "python")

struct NcclStack {
  NcclFamily family = NcclFamily::Nccl;
  NcclSource source = NcclSource::Python;
  Binary library;     // no path: it is built into the framework, or was not found
  Binary net_plugin;  // the one that it would load unasked
  FD_FIELDS(family, source, library, net_plugin)
};

enum class AllreduceStatus { Works, WrongSum, Unfinished };
FD_NAMES(AllreduceStatus, "works", "wrong-sum", "unfinished")

// Over all of the probe's ranks, as the slowest saw it.
struct NcclAllreduce {
  AllreduceStatus status = AllreduceStatus::Works;
  float latency_us = 0;  // of one number
  std::uint64_t bytes = 0;
  float bus_bandwidth_MBps = 0;  // as nccl-tests defines it
  FD_FIELDS(status, latency_us, bytes, bus_bandwidth_MBps)
};

}  // namespace fabric_diag
