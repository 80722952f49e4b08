// What sets one MPI apart from the others. Each has a file of its name.
#pragma once

#include "stack/plan.hpp"

namespace fabric_diag {

// As it stands, this is MPICH, from which most others descend.
class MpiTraits {
 public:
  virtual ~MpiTraits() = default;

  virtual Stack stack_without_rdma(const NodeSnapshot& node, const StackFacts& facts) const;
  // Adds what keeps it from driving the port, and may change the plan's stack.
  virtual void plan_rdma(const NodeSnapshot& node, const StackFacts& facts, const NamedPort& port,
                         Plan& plan) const;
  // Its own that choose libfabric's provider, set or not.
  virtual std::vector<Setting> provider_settings(const NodeSnapshot& node) const;
  // If so, fi_info may describe another one.
  virtual bool brings_libfabric() const { return false; }

  // For the probe's ranks. They log during start-up and connection set-up, never per message.
  virtual Variables logging_variables(bool first_node) const;
  // Whether it starts although a node's ranks each have another rail. It does not if it connects
  // all ranks at once, and rails do not reach each other.
  virtual bool ranks_may_differ_in_rail(const NodeSnapshot& /*node*/) const { return false; }
};

const MpiTraits& open_mpi();
const MpiTraits& intel_mpi();
const MpiTraits& cray_mpich();
const MpiTraits& traits_of(MpiFamily family);

// Takes out what is right for the application, but makes Cray MPICH abort in the probe's rank. It
// is for any MPI, since Cray's also stands in for MPICH under that one's name.
void fit_cray_settings_to_probe(Variables& environment);

}  // namespace fabric_diag
