// The calls of nccl.h that the probe makes, which RCCL shares. All are in NCCL 2.7 and later.
#pragma once

#include <array>

#include "loader/library.hpp"
#include "mpi/gpu.hpp"

namespace fabric_diag {

struct NcclId {
  std::array<unsigned char, 128> bytes;
};

using NcclSend = int(const void*, std::size_t, int, int, void*, void*);
using NcclRecv = int(void*, std::size_t, int, int, void*, void*);
using NcclAllReduce = int(const void*, void*, std::size_t, int, int, void*, void*);

class Communicator {
 public:
  // Throws LoadError if a call is missing. The others throw GpuError.
  explicit Communicator(const Library& nccl);

  std::string version() const;
  // The process that makes it must stay, as all ranks meet there.
  NcclId make_id() const;
  // Returns once all ranks have called it.
  void join(const NcclId& id, int ranks, int rank, void* stream);
  void leave() const;

  // These put work on the stream. The first with a peer blocks until that has made its own.
  void send(const char* data, std::size_t bytes, int peer) const;
  void receive(char* data, std::size_t bytes, int peer) const;
  void send_and_receive(const char* out, char* in, std::size_t bytes, int peer) const;
  void sum_int32(const char* terms, char* sums, std::size_t count) const;

  // Of what the library's own threads do.
  void throw_if_failed() const;

 private:
  void check(const char* call, int result) const;

  Library nccl_;
  NcclSend* send_;
  NcclRecv* receive_;
  NcclAllReduce* allreduce_;
  int (*async_error_)(void*, int*);
  void* communicator_ = nullptr;
  void* stream_ = nullptr;
};

}  // namespace fabric_diag
