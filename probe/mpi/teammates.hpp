// The ranks' side of the experiments of a team.
#pragma once

#include <mpi.h>

#include <vector>

#include "protocol.hpp"

namespace fabric_diag {

// The ranks of a communicator. Every call throws a CallError if MPI reports one.
class Teammates {
 public:
  explicit Teammates(MPI_Comm communicator);

  MPI_Comm communicator() const { return communicator_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  // The largest of all ranks' values. It takes plain messages, as collectives are what is on trial.
  double largest(double own) const;
  // In each round, a message to the rank that is twice as far as in the last.
  void disseminate(const void* sent, void* received, int bytes) const;

 private:
  void exchange(int distance, const void* sent, void* received, int bytes) const;

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 0;
};

// Empty unless `rank`, of the world, is the first on one of the team's nodes.
std::vector<Reading> take_part(const experiment::Together& together, int rank);

void perform(const experiment::Collective& collective, double seconds, const Teammates& team,
             Reading& reading);
void perform(const experiment::Load& load, double seconds, const Teammates& team, Reading& reading);
void perform(const experiment::Work& work, double seconds, Reading& reading);

}  // namespace fabric_diag
