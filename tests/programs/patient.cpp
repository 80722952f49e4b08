// An MPI program to be inspected. Each rank makes the file ready.RANK once it has started, and all
// go on until the file `stop` appears. Rank 0 then prints whether every sum was right.
//
//   patient compute|exchange     healthy
//   patient straggle RANK        that rank reads the FIFO `gate` before the first collective

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

bool told_to_stop() { return ::access("stop", F_OK) == 0; }

bool compute() {
  constexpr long kTerms = 20'000'000;
  bool right = true;
  while (!told_to_stop()) {
    volatile long sum = 0;
    for (long term = 1; term <= kTerms; ++term) sum = sum + term;
    right = right && sum == kTerms * (kTerms + 1) / 2;
  }
  return right;
}

bool exchange(int size) {
  bool right = true;
  for (int stop = 0; stop == 0;) {
    std::vector<int> values(1 << 17, 1);
    values[0] = told_to_stop() ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT, MPI_SUM,
                  MPI_COMM_WORLD);
    stop = values[0];
    right =
        right && std::all_of(values.begin() + 1, values.end(), [&](int v) { return v == size; });
  }
  return right;
}

}  // namespace

[[gnu::noinline]] bool await_secret_input(int gate) {
  char byte = 0;
  return ::read(gate, &byte, 1) == 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const std::string mode = argc > 1 ? argv[1] : "";
  const bool straggles = mode == "straggle" && argc > 2 && rank == std::atoi(argv[2]);
  const int gate = straggles ? ::open("gate", O_RDWR) : -1;
  // So that the connections are there before anyone looks.
  if (mode == "straggle") MPI_Barrier(MPI_COMM_WORLD);
  ::close(::creat(("ready." + std::to_string(rank)).c_str(), 0600));

  int right = mode == "compute"    ? compute()
              : mode == "exchange" ? exchange(size)
                                   : !straggles || await_secret_input(gate);
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%d ranks are %s\n", size, right != 0 ? "right" : "wrong");
  MPI_Finalize();
  return 0;
}
