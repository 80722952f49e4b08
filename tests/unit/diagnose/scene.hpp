// A healthy job that a test then spoils.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <ostream>

#include "diagnose/diagnose.hpp"

namespace fabric_diag {

// Three nodes, cn1 to cn3, with two unbound tasks each, in env mode. Open MPI 4 has every
// component, and is told to use fab0 and not mgmt0. There is no RDMA.
struct Scene : Evidence {
  explicit Scene(int node_count = 3);

  NodeSnapshot& node(int number) { return nodes.at(number - 1); }
  RdmaPort& port(int number) { return node(number).rdma_devices.at(0).ports.at(0); }
  RankRecord& rank(int number) { return run().ranks.at(number - 1); }
  NodeTraffic& traffic(int number) { return run().traffic.at(number - 1); }
  ProbeRun& run();

  Scene& each(const std::function<void(NodeSnapshot&)>& change);
  Scene& set(const std::string& variable, const std::string& value);
  Scene& unset(const std::string& variable);
  Scene& file(SettingsKind kind, const Variables& values);
  Scene& tool(const std::string& name, const std::string& output,
              ToolStatus status = ToolStatus::Ok);
  Scene& mpich(const std::string& device, const std::string& configure = "--with-pm=hydra");
  Scene& intel(const std::string& version);
  // Forces Open MPI onto UCX, with or without RDMA.
  Scene& ucx();

  // An active 200 Gb/s port, mlx5_N:1, with the interface ibN, on every node.
  Scene& rdma(LinkLayer layer = LinkLayer::InfiniBand);
  // Up, with the same address on every node.
  Scene& docker0();

  // A probe that measured every pair at this speed, and whose bytes no counter has seen yet.
  Scene& probed(float bandwidth_MBps = 20000);
  // On every node, the device's counters moved by this share of the probe's payload.
  Scene& moved(const std::string& device, double share = 1.02);
  // A probe whose ranks all got as far as MPI_Init, and have been silent since.
  Scene& stopped(ProbeOutcome outcome);
  // This node's rank aborted with that message; the others were killed while they waited.
  Scene& aborted(int number, const std::string& message);

  Diagnosis diagnosis() const;
};

inline constexpr std::uint64_t kScenePayloadBytes = 10'000'000;

NetInterface scene_interface(const std::string& name, const std::string& address);

// "fault port-down cn2", one for each warning and fault, joined by "; ".
std::string problems_in(const Diagnosis& diagnosis);
// All that the findings say, notes too.
std::string words_in(const Diagnosis& diagnosis);

struct Staged {
  const char* name;
  void (*stage)(Scene&);
  std::string problems;              // as problems_in gives them; "" for a healthy twin
  std::vector<std::string> words{};  // each must be in what the findings say
};

void expect_diagnoses(const std::vector<Staged>& cases);

}  // namespace fabric_diag
