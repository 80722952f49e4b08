// Preloaded into Open MPI programs to stage faults: SABOTAGE=ACTION on SABOTAGE_NODE, or on all.

#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

bool sabotaging(const char* action) {
  static const char* const wanted = [] {
    const char* const target = std::getenv("SABOTAGE_NODE");
    char host[256] = {};
    ::gethostname(host, sizeof host - 1);
    return target == nullptr || std::strcmp(target, host) == 0 ? std::getenv("SABOTAGE") : nullptr;
  }();
  return wanted != nullptr && std::strcmp(wanted, action) == 0;
}

void delay(int usual_microseconds) {
  const char* const chosen = std::getenv("SABOTAGE_MICROSECONDS");
  ::usleep(chosen == nullptr ? usual_microseconds : std::atoi(chosen));
}

// Once per job, so that a relaunched probe gets through.
bool is_time_to_strike() {
  static int sends = 0;
  return ++sends == 100 && ::access("struck", F_OK) != 0 && std::fopen("struck", "w") != nullptr;
}

}  // namespace

int MPI_Init(int* argc, char*** argv) {
  while (sabotaging("hang-in-init")) ::sleep(1);
  if (sabotaging("crash-in-init")) std::raise(SIGSEGV);
  if (sabotaging("abort-in-init")) {
    const char* const message = std::getenv("SABOTAGE_MESSAGE");
    std::fprintf(stderr, "%s\n", message == nullptr ? "the adapter is on fire" : message);
    std::_Exit(1);
  }
  return PMPI_Init(argc, argv);
}

int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  if (sabotaging("late")) delay(400);
  return PMPI_Send(data, count, type, peer, tag, comm);
}

int MPI_Allreduce(const void* sent, void* received, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
  if (sabotaging("slow-allreduce") && count < 1000) delay(3000);
  if (sabotaging("die-in-allreduce")) std::raise(SIGKILL);
  // As an offload might.
  while (sabotaging("hang-in-allreduce") && std::getenv("OMPI_MCA_coll_ucc_enable") != nullptr)
    ::sleep(1);
  const int result = PMPI_Allreduce(sent, received, count, type, operation, comm);
  if (sabotaging("wrong-allreduce") && count > 1000) static_cast<char*>(received)[count] ^= 4;
  return result;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (sabotaging("die") && is_time_to_strike()) std::raise(SIGKILL);
  if (sabotaging("freeze") && is_time_to_strike()) std::raise(SIGSTOP);
  if (sabotaging("slow-pieces") && count > 1000) delay(4000);
  if (sabotaging("corrupt") && count > 1000) {
    static std::vector<std::vector<char>> copies;
    const char* const bytes = static_cast<const char*>(data);
    copies.emplace_back(bytes, bytes + count)[count / 2] ^= 4;
    data = copies.back().data();
  }
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}
