#include "teammates.hpp"

#include "calls.hpp"

namespace fabric_diag {
namespace {

// The communicator of the last team, since most orders are for the same one as the order before.
// Every rank sees every order, so its members all let go of it together.
class KeptCommunicator {
 public:
  void keep_only_for(const std::vector<int>& members) {
    if (members != members_ && communicator_ != MPI_COMM_NULL) MPI_Comm_free(&communicator_);
    members_ = members;
  }

  MPI_Comm get() {
    if (communicator_ != MPI_COMM_NULL) return communicator_;
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    require(MPI_Comm_group(MPI_COMM_WORLD, &world));
    require(MPI_Group_incl(world, static_cast<int>(members_.size()), members_.data(), &group));
    require(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &communicator_));
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return communicator_;
  }

 private:
  std::vector<int> members_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
};

}  // namespace

Teammates::Teammates(MPI_Comm communicator) : communicator_(communicator) {
  MPI_Comm_rank(communicator, &rank_);
  MPI_Comm_size(communicator, &size_);
}

void Teammates::exchange(int distance, const void* sent, void* received, int bytes) const {
  require(MPI_Sendrecv(sent, bytes, MPI_BYTE, (rank_ + distance) % size_, 0, received, bytes,
                       MPI_BYTE, (rank_ + size_ - distance) % size_, 0, communicator_,
                       MPI_STATUS_IGNORE));
}

double Teammates::largest(double own) const {
  for (int distance = 1; distance < size_; distance *= 2) {
    double theirs = 0;
    exchange(distance, &own, &theirs, sizeof own);
    own = std::max(own, theirs);
  }
  return own;
}

void Teammates::disseminate(const void* sent, void* received, int bytes) const {
  for (int distance = 1; distance < size_; distance *= 2) exchange(distance, sent, received, bytes);
}

std::vector<Reading> take_part(const experiment::Together& together, int rank) {
  static KeptCommunicator kept;
  const std::vector<int> members = together.team.members();
  Reading reading;
  try {
    kept.keep_only_for(members);
    if (std::find(members.begin(), members.end(), rank) == members.end()) return {};
    std::visit(
        [&](const auto& task) {
          if constexpr (std::is_same_v<decltype(task), const experiment::Work&>) {
            perform(task, together.seconds, reading);
          } else if constexpr (std::is_same_v<decltype(task), const experiment::Meeting&>) {
            kept.get();
          } else {
            perform(task, together.seconds, Teammates(kept.get()), reading);
          }
        },
        together.task);
  } catch (const CallError&) {
    reading.progress = Progress::NoContact;
  }
  if (rank >= together.team.nodes) return {};
  return {reading};
}

}  // namespace fabric_diag
