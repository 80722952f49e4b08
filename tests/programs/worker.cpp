// An MPI program to be watched: it computes, swaps a halo with both neighbours and takes a sum,
// until the file `stop` appears. Each rank makes the file ready.RANK once it has started.
//
//   worker [steady|phases|checkpoints|sleepers|silent|chatty|serial-io|asleep] [ITERATIONS]
//
// When the file fault.RANK appears, that rank does as it says: work, spin, sleep, deadlock, io,
// crash or exit.

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool told_to_stop() { return ::access("stop", F_OK) == 0; }

// A unit is a few milliseconds.
void compute(int units) {
  volatile double sum = 0;
  for (long term = 0; term < units * 1'500'000L; ++term) sum = sum + 1;
}

void write_for(double seconds) {
  const std::string block(64 << 10, 'x');
  const int file = ::creat("checkpoint", 0600);
  for (const double end = now() + seconds;
       now() < end && ::pwrite(file, block.data(), block.size(), 0) > 0;) {
    ::usleep(20'000);
  }
  ::close(file);
}

// Returns the units of work that the fault adds.
int suffer(int rank) {
  std::string fault;
  std::ifstream("fault." + std::to_string(rank)) >> fault;
  char byte = 0;
  if (fault == "crash") std::raise(SIGSEGV);
  if (fault == "exit") std::_Exit(3);
  if (fault == "deadlock")
    MPI_Recv(&byte, 1, MPI_CHAR, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (fault == "io") {
    static const int slow = ::open("slow", O_RDWR);
    if (::read(slow, &byte, 1) != 1) std::abort();
  }
  while (fault == "sleep" && !told_to_stop()) ::sleep(1);
  while (fault == "spin" && !told_to_stop()) compute(10);
  return fault == "work" ? 19 : 0;
}

// What a healthy application may do. Returns the units of work that it adds.
int behave(const std::string& habit, int rank, int size, double seconds, long iteration) {
  const int phase = static_cast<int>(seconds / 3);
  if (habit == "checkpoints" && iteration % 150 == 100 && rank == 0) write_for(2);
  if (habit == "serial-io" && iteration == 20 && rank == 0) write_for(8);
  if (habit == "sleepers" && iteration % 50 == 25 && rank == iteration / 50 % size) ::sleep(2);
  if (habit == "asleep" && iteration == 20) ::sleep(8);
  while (habit == "silent" && !told_to_stop()) compute(10);
  return habit == "phases" && phase % size == rank ? 9 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const std::string habit = argc > 1 ? argv[1] : "steady";
  const long iterations = argc > 2 ? std::atol(argv[2]) : -1;
  std::vector<char> halo(48 << 10);
  MPI_Barrier(MPI_COMM_WORLD);
  ::close(::creat(("ready." + std::to_string(rank)).c_str(), 0600));

  const double began = now();
  int stop = 0;
  for (long iteration = 0; stop == 0 && iteration != iterations; ++iteration) {
    if (habit == "chatty") {
      for (int i = 0; i < 20'000; ++i) MPI_Barrier(MPI_COMM_WORLD);
    } else {
      compute(1 + suffer(rank) + behave(habit, rank, size, now() - began, iteration));
    }
    for (const int way : {1, size - 1}) {
      MPI_Sendrecv_replace(halo.data(), static_cast<int>(halo.size()), MPI_CHAR,
                           (rank + way) % size, 0, (rank + size - way) % size, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
    }
    stop = told_to_stop() ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0) std::printf("%d ranks have worked for %.3f s\n", size, now() - began);
  MPI_Finalize();
  return 0;
}
