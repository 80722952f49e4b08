// A stream that lasts a given time on any fabric. The receiver asks for each piece, because only
// it knows how far the stream has really got: a sender's socket buffer can hold seconds of data.
#pragma once

#include <memory>
#include <vector>

#include "link.hpp"
#include "protocol.hpp"

namespace fabric_diag {

// Whether ranks sleep between a stream's pieces, instead of polling.
constexpr bool naps_at(double MBps) { return MBps > 0 && MBps < 130; }

class Streamer {
 public:
  Streamer();

  void send(const Link& link, const experiment::Transfer& transfer) const;
  // Fills in the reading's bandwidth, byte count and `corrupt`.
  void receive(const Link& link, const experiment::Transfer& transfer, Reading& reading);

 private:
  struct Piece {
    char* place = nullptr;
    std::size_t bytes = 0;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void take_new_arena();
  double pull(const Link& link, const experiment::Transfer& transfer, std::vector<Piece>& pieces,
              Reading& reading);
  bool arrived_intact(const Link& link, const std::vector<Piece>& pieces) const;
  void give_up(std::vector<Piece>& pieces);

  std::vector<std::uint64_t> pattern_;  // the same on every rank
  // Both are in the GPU's memory, if the rank has one.
  const char* source_ = nullptr;  // the pattern
  char* arena_ = nullptr;
  std::vector<std::unique_ptr<char[]>>
      host_arenas_;  // the last is in use; MPI may still own the others
};

}  // namespace fabric_diag
