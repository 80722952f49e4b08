// Messages to and from the peer of one match, every wait with a deadline.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>

#include "attention.hpp"

namespace fabric_diag {

// Thrown when the peer does not answer in time, or MPI reports an error.
struct NoAnswer {};
// Thrown when either rank has gone on to its next match without the other.
struct Parted {};

enum class Purpose { Hello, Goodbye, Ping, Grant, Data, Count };

class Link {
 public:
  Link(int peer, const Order& order, const Match& match);

  // Sets up the connection, which keeps that out of the timings.
  MPI_Request start_hello() const;
  void await_hello(MPI_Request& own) const;

  MPI_Request start_send(Purpose purpose, const void* data, std::size_t bytes) const;
  MPI_Request start_receive(Purpose purpose, void* data, std::size_t bytes) const;

  // Spins: for waits that are being timed to the microsecond.
  void wait_closely(MPI_Request& request) const;
  // Naps, to leave the CPU to the network stack and to other ranks: for `nap_seconds` at a time, or
  // else briefly and only once the wait is long. Returns the last time at which it was known to be
  // incomplete, or 0.
  double wait(MPI_Request& request, double nap_seconds = 0) const;

  // A few bytes, which every MPI sends without waiting for the peer once they are connected.
  void send_word(Purpose purpose, std::int32_t word) const;

  double patience_seconds() const { return patience_seconds_; }
  // The same at both ends, and another in each turn.
  int serial() const { return serial_; }
  Attention& attention() const { return attention_; }

 private:
  int tag(Purpose purpose) const;
  // Of a wait that began at `start`, and at `begun` on the clock of attention.
  void keep_patience(double start, double begun, double now) const;

  int peer_;
  int serial_;
  bool has_next_turn_;
  double patience_seconds_;
  double end_;
  mutable bool has_met_ = false;
  mutable Attention attention_;
};

// Memory for a word that MPI may still write long after its request was given up.
std::int32_t* lasting_word();

}  // namespace fabric_diag
