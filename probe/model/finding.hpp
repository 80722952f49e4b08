#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/traffic_facts.hpp"

namespace fabric_diag {

// The names are public and never change.
enum class FindingId {
  SlowNode,
  SlowPair,
  SlowSwitch,
  SlowFabric,
  UnreachablePair,
  UnreachableNode,
  DataCorruption,
  Congestion,
  NothingToCompare,
  PartialCoverage,
  AdaptersUntested,
  StartupHang,
  StartupFailure,
  LauncherMismatch,
  TransportFallback,
  ParamCheckOff,
  BadTransportSetting,
  DuplicateAddress,
  LoopbackHostname,
  MemlockLow,
  NofileLow,
  ShmUnusable,
  NodeMismatch,
  PortDown,
  LinkDegraded,
  PcieDegraded,
  LinkErrors,
  BindingOverlap,
  NicFar,
  RankLost,
  ProbeNotRun,
  SnapshotMissing,
  ToolUnavailable,
  EnvironmentDiffers,
  MpiBuild,
  RankStopped,
  ConnectionStuck,
  JobStuck,
  InspectionPartial,
  LauncherFailure,
  CallFailure,
  UnstableLink,
  SlowLink,
  MapUnused,
  Straggler,
  WatchPartial,
  SlowCollective,
  SlowGpu,
  GpudirectOff,
};
FD_NAMES(FindingId, "slow-node", "slow-pair", "slow-switch", "slow-fabric", "unreachable-pair",
         "unreachable-node", "data-corruption", "congestion", "nothing-to-compare",
         "partial-coverage", "adapters-untested", "startup-hang", "startup-failure",
         "launcher-mismatch", "transport-fallback", "param-check-off", "bad-transport-setting",
         "duplicate-address", "loopback-hostname", "memlock-low", "nofile-low", "shm-unusable",
         "node-mismatch", "port-down", "link-degraded", "pcie-degraded", "link-errors",
         "binding-overlap", "nic-far", "rank-lost", "probe-not-run", "snapshot-missing",
         "tool-unavailable", "environment-differs", "mpi-build", "rank-stopped", "connection-stuck",
         "job-stuck", "inspection-partial", "launcher-failure", "call-failure", "unstable-link",
         "slow-link", "map-unused", "straggler", "watch-partial", "slow-collective", "slow-gpu",
         "gpudirect-off")

enum class Severity { Note, Warning, Fault };
FD_NAMES(Severity, "note", "warning", "fault")

// The layer of the path from application to device that a finding points at.
enum class Layer { None, Application, Launcher, Mpi, Transport, Device };
FD_NAMES(Layer, "none", "application", "launcher", "mpi", "transport", "device")

struct Finding {
  FindingId id = FindingId::SlowNode;
  Severity severity = Severity::Note;
  std::vector<std::string> nodes;  // a pair that is bad one way only: sender, receiver
  std::string summary;             // one line: the answer
  std::vector<std::string> evidence;
  std::string advice;  // one concrete next step
  Layer layer = Layer::None;
  std::string switch_name;
  std::string device;
  std::vector<std::string> avoid;  // nodes whose exclusion gets a job round this
  std::string setting = {};  // the variable or parameter that alone is at fault, as it is spelled
  std::optional<TrafficFacts> traffic = {};  // if timings are what it rests on
  std::optional<double> began = {};          // seconds into the timeline, if it was seen to begin
  FD_FIELDS(id, severity, nodes, summary, evidence, advice, layer, switch_name, device, avoid,
            setting, traffic, began)

  bool is_standstill() const {
    return id == FindingId::JobStuck || id == FindingId::RankStopped ||
           id == FindingId::ConnectionStuck;
  }
  bool blames(Culprit culprit) const { return traffic && traffic->culprit == culprit; }
};

using Findings = std::vector<Finding>;

}  // namespace fabric_diag
