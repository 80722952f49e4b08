// Preloaded, it makes an MPI take the stand-in's device buffers, on which it would crash.
#include <dlfcn.h>
#include <mpi.h>

#include <thread>

#include "standin.hpp"

namespace {

void* readable(const void* data) {
  return standin::is_on_device(data) ? standin::other_view(data) : const_cast<void*>(data);
}

// Most processes that it is preloaded into have no MPI.
template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

}  // namespace

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  static auto* const send = real<decltype(MPI_Isend)>("PMPI_Isend");
  if (standin::is_on_device(data)) std::this_thread::sleep_for(standin::time_on_bus(count));
  return send(readable(data), count, type, peer, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  static auto* const receive = real<decltype(MPI_Irecv)>("PMPI_Irecv");
  return receive(readable(data), count, type, peer, tag, comm, request);
}
