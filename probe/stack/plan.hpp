// The way that a node's MPI will take to other nodes, told from its build and settings alone.
#pragma once

#include <string>
#include <vector>

#include "model/finding.hpp"
#include "model/snapshot.hpp"
#include "stack/facts.hpp"
#include "stack/hardware.hpp"
#include "stack/settings.hpp"

namespace fabric_diag {

enum class Stack {
  Unknown,
  Btl,  // Open MPI's ob1
  Ucx,
  Ofi,
  Psm,
  Ch3,          // MPICH's own sockets
  IntelLegacy,  // before 2019
  Nccl,         // its own verbs and sockets, in a job without MPI
};

// One reason why MPI cannot drive the node's RDMA fabric.
struct Obstacle {
  Layer layer = Layer::Mpi;
  std::string fact;
  std::string fix;
  bool by_variable = false;  // the job asked for it, and not a file or the way MPI was built
  std::string setting = {};  // the key of the one that it comes from, if any
};
using Obstacles = std::vector<Obstacle>;

Obstacle setting_obstacle(Layer layer, const Setting& setting, const std::string& effect,
                          std::string fix);

struct Plan {
  Stack stack = Stack::Unknown;
  Obstacles obstacles;                          // from the top layer down; none if MPI may drive it
  bool over_tcp = false;                        // for want of a fabric, or for those obstacles
  std::vector<const NetInterface*> interfaces;  // those that it may use for TCP
  Setting interface_choice;                     // what picks among them
};

Plan make_plan(const NodeSnapshot& node, const StackFacts& facts);

bool is_legacy_intel(const NodeSnapshot& node, const StackFacts& facts);
// I_MPI_FABRICS, else I_MPI_DEVICE, else I_MPI_FABRICS_LIST.
Setting intel_fabric_setting(const NodeSnapshot& node);
// The fabric between nodes that it names, in the words of I_MPI_FABRICS: "rdssm" gives "dapl".
std::string intel_fabric(const Setting& setting);

// Whether a word of an Open MPI interface list, a name or a subnet, means this interface.
bool list_word_means(const std::string& word, const NetInterface& interface);

}  // namespace fabric_diag
