// What a report, a check or `verify` leaves in the site's spool. It has real names, and no
// variable's value, path or argument. Its author is the file's owner, so it names none.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/finding.hpp"

namespace fabric_diag {

enum class RecordKind { Job, Check, Verify };
FD_NAMES(RecordKind, "job", "check", "verify")

// One adapter of like nodes. Each list is empty, or has an entry for each node.
struct LikeAdapters {
  std::string name;  // "mlx5_0:1", "eth1"
  std::string model;
  std::string firmware;
  bool carried = false;      // the probe's traffic
  std::vector<double> MBps;  // if it was probed on its own
  std::vector<std::string> guids;
  std::map<std::string, std::vector<std::uint64_t>> errors;  // the counters that any has above 0
  FD_FIELDS(name, model, firmware, carried, MBps, guids, errors)
};

struct NodesAlike {
  std::string nodes;     // a host list, in whose order the other lists are
  std::string hardware;  // equal for nodes that should run alike; "" if they sent no snapshot
  std::string kernel;
  bool detailed = false;     // GUIDs and counters are given, which a large job leaves out
  std::vector<double> MBps;  // each node's slower direction; 0 where it was not measured
  std::vector<LikeAdapters> adapters;
  FD_FIELDS(nodes, hardware, kernel, detailed, MBps, adapters)
};

enum class Accused {
  Nobody,
  EachNode,
  ThePair,    // both did well with others
  EitherEnd,  // of a pair, and the job could not tell which
};
FD_NAMES(Accused, "nobody", "each-node", "the-pair", "either-end")

struct RecordedFinding {
  std::string id;  // as text, so that a later release's findings do not spoil its records
  Severity severity = Severity::Warning;
  Accused accused = Accused::Nobody;
  std::string nodes;  // a host list
  std::string device;
  std::vector<std::string> cables;
  std::vector<std::string> settings;  // the names of those that kept MPI off the fabric
  std::string summary;                // only of a finding against a part
  FD_FIELDS(id, severity, accused, nodes, device, cables, settings, summary)
};

enum class Standing { Cleared, Confirmed, Undecided };
FD_NAMES(Standing, "cleared", "confirmed", "undecided")

struct RecordedRuling {
  std::string node;
  Standing standing = Standing::Undecided;
  std::string finding;  // that confirmed it
  std::string device;
  std::string summary;
  FD_FIELDS(node, standing, finding, device, summary)
};

struct SiteRecord {
  RecordKind kind = RecordKind::Job;
  std::string job;  // "4711", "4711.r1" after a requeue; for a check, unique among checks
  std::string step;
  std::int64_t time = 0;        // when the step began
  std::int64_t written_us = 0;  // of a step's records, the last counts
  std::string mpi_family;
  std::string mpi_version;
  std::string transport;  // figures compare only under the same
  std::vector<std::string> modules;
  std::vector<NodesAlike> groups;
  std::map<std::string, std::string> leaves;  // each leaf switch's nodes
  std::map<std::string, double> cables;       // MB/s of the best pairs that crossed each
  std::vector<RecordedFinding> findings;
  std::vector<RecordedRuling> rulings;
  FD_FIELDS(kind, job, step, time, written_us, mpi_family, mpi_version, transport, modules, groups,
            leaves, cables, findings, rulings)
};

// What counts against a part, and shows without traffic.
inline bool is_of_idle_hardware(FindingId id) {
  return id == FindingId::PortDown || id == FindingId::LinkDegraded ||
         id == FindingId::PcieDegraded;
}

// All that counts against a part. Not so what an application or its user can cause on a sound node,
// such as a lost rank or a full /dev/shm, nor a mismatch, which every rolling upgrade has.
inline bool counts_against_part(FindingId id) {
  using Id = FindingId;
  constexpr std::array kOfTraffic = {Id::SlowNode,        Id::SlowPair,       Id::SlowSwitch,
                                     Id::SlowLink,        Id::UnstableLink,   Id::UnreachableNode,
                                     Id::UnreachablePair, Id::DataCorruption, Id::LinkErrors,
                                     Id::StartupHang,     Id::StartupFailure};
  return is_of_idle_hardware(id) ||
         std::find(kOfTraffic.begin(), kOfTraffic.end(), id) != kOfTraffic.end();
}

// A short probe often misses these.
inline bool comes_and_goes(std::string_view finding) {
  const auto id = enum_named<FindingId>(finding);
  return id == FindingId::UnstableLink || id == FindingId::LinkErrors ||
         id == FindingId::DataCorruption;
}

inline bool costs_the_fabric(FindingId id) {
  return id == FindingId::TransportFallback || id == FindingId::BadTransportSetting;
}

}  // namespace fabric_diag
