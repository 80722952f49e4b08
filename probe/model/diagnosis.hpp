// What the rules conclude from the evidence.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace fabric_diag {

// In the order of the exit codes.
enum class Verdict { Ok, Warning, Fault, Incomplete };
FD_NAMES(Verdict, "ok", "warning", "fault", "incomplete")

constexpr int exit_code(Verdict verdict) { return static_cast<int>(verdict); }

enum class Wire {
  Unknown,
  SharedMemory,
  Tcp,
  Ipoib,
  InfiniBand,
  Roce,
  OmniPath,
  Slingshot,
  OtherRdma
};
FD_NAMES(Wire, "unknown", "shared memory", "TCP", "TCP over IPoIB", "InfiniBand RDMA", "RoCE",
         "Omni-Path", "Slingshot", "RDMA")

// Nodes whose bytes took the same way.
struct Route {
  std::vector<std::string> nodes;
  Wire wire = Wire::Unknown;
  std::vector<std::string> devices;
  std::string basis;  // how this is known
  FD_FIELDS(nodes, wire, devices, basis)
};

// One thing a library said about itself: {"pml", "ucx"}, {"ucx transport", "rc_mlx5/mlx5_0:1"}.
struct LibraryWord {
  Layer layer = Layer::Mpi;
  std::string name;
  std::string value;
  std::string basis;
  FD_FIELDS(layer, name, value, basis)
};

struct Rail {
  std::string device;
  std::string untested_because;  // "" when it was probed on its own
  std::uint64_t pairs_measured = 0;
  float median_bandwidth_MBps = 0;
  FD_FIELDS(device, untested_because, pairs_measured, median_bandwidth_MBps)
};

struct Transport {
  std::vector<std::string> devices;  // seen to carry the probe's bytes between nodes
  std::vector<Route> routes;
  std::vector<LibraryWord> library;
  std::string summary;      // "ucx rc_mlx5 on mlx5_0:1"; "" when unknown
  std::vector<Rail> rails;  // on nodes with several adapters
  std::vector<Rail> gpus;   // the same, of streams from and to each GPU's memory
  FD_FIELDS(devices, routes, library, summary, rails, gpus)
};

struct Coverage {
  std::uint64_t pairs_measured = 0;
  std::uint64_t pairs_total = 0;
  std::uint64_t nodes_measured = 0;
  std::uint64_t nodes_total = 0;
  FD_FIELDS(pairs_measured, pairs_total, nodes_measured, nodes_total)
};

struct Diagnosis {
  Verdict verdict = Verdict::Incomplete;
  Findings findings;  // the most severe first
  Transport transport;
  Coverage coverage;
  float median_latency_us = 0;
  float median_bandwidth_MBps = 0;
  std::vector<std::string> exclude;  // ready for --exclude=
  std::optional<Activity> activity;  // of an inspected step
  FD_FIELDS(verdict, findings, transport, coverage, median_latency_us, median_bandwidth_MBps,
            exclude, activity)
};

// All that a renderer sees. A public file is rendered from a sanitized copy.
struct Report {
  Evidence evidence;
  Diagnosis diagnosis;
  FD_FIELDS(evidence, diagnosis)
};

}  // namespace fabric_diag
