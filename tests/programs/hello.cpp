// An MPI program that only starts and stops. With an argument, rank 0 prints the world's size.

#include <mpi.h>

#include <cstdio>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0 && argc > 1) std::printf("hello from %d ranks\n", size);
  MPI_Finalize();
  return 0;
}
