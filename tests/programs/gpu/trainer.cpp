// An application that links NCCL and no MPI.
#include <cstdio>

extern "C" int ncclGetVersion(int* code);

int main() {
  int code = 0;
  ncclGetVersion(&code);
  std::printf("trained with %d\n", code);
}
