#include "loader/nccl/communicator.hpp"

namespace fabric_diag {
namespace {

constexpr int kNcclInt8 = 0;
constexpr int kNcclInt32 = 2;
constexpr int kNcclSum = 0;

}  // namespace

Communicator::Communicator(const Library& nccl)
    : nccl_(nccl),
      send_(nccl.function<NcclSend>("ncclSend")),
      receive_(nccl.function<NcclRecv>("ncclRecv")),
      allreduce_(nccl.function<NcclAllReduce>("ncclAllReduce")),
      async_error_(nccl.function<int(void*, int*)>("ncclCommGetAsyncError")) {}

void Communicator::check(const char* call, int result) const {
  if (result == 0) return;
  throw GpuError(std::string(call) +
                 " failed: " + nccl_.function<const char*(int)>("ncclGetErrorString")(result));
}

std::string Communicator::version() const {
  int code = 0;
  check("ncclGetVersion", nccl_.function<int(int*)>("ncclGetVersion")(&code));
  const int major = code < 10000 ? 1000 : 10000;  // 2.9 gave the minor number a second digit
  return std::to_string(code / major) + "." + std::to_string(code % major / 100) + "." +
         std::to_string(code % 100);
}

NcclId Communicator::make_id() const {
  NcclId id{};
  check("ncclGetUniqueId", nccl_.function<int(NcclId*)>("ncclGetUniqueId")(&id));
  return id;
}

void Communicator::join(const NcclId& id, int ranks, int rank, void* stream) {
  stream_ = stream;
  check("ncclCommInitRank", nccl_.function<int(void**, int, NcclId, int)>("ncclCommInitRank")(
                                &communicator_, ranks, id, rank));
}

void Communicator::leave() const {
  check("ncclCommDestroy", nccl_.function<int(void*)>("ncclCommDestroy")(communicator_));
}

void Communicator::send(const char* data, std::size_t bytes, int peer) const {
  check("ncclSend", send_(data, bytes, kNcclInt8, peer, communicator_, stream_));
}

void Communicator::receive(char* data, std::size_t bytes, int peer) const {
  check("ncclRecv", receive_(data, bytes, kNcclInt8, peer, communicator_, stream_));
}

void Communicator::send_and_receive(const char* out, char* in, std::size_t bytes, int peer) const {
  check("ncclGroupStart", nccl_.function<int()>("ncclGroupStart")());
  send(out, bytes, peer);
  receive(in, bytes, peer);
  check("ncclGroupEnd", nccl_.function<int()>("ncclGroupEnd")());
}

void Communicator::sum_int32(const char* terms, char* sums, std::size_t count) const {
  check("ncclAllReduce",
        allreduce_(terms, sums, count, kNcclInt32, kNcclSum, communicator_, stream_));
}

void Communicator::throw_if_failed() const {
  int error = 0;
  check("ncclCommGetAsyncError", async_error_(communicator_, &error));
  check("a transfer", error);
}

}  // namespace fabric_diag
