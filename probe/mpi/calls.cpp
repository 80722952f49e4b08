#include "calls.hpp"

#include "control.hpp"
#include "protocol.hpp"

namespace fabric_diag {
namespace {

bool try_threads(const std::string& call) {
  if (call != "MPI_Init_thread") return false;
  int granted = 0;
  require(MPI_Query_thread(&granted));
  if (granted != MPI_THREAD_MULTIPLE) throw CallError{"MPI grants only a lower level"};
  return true;
}

}  // namespace

void require(int result) {
  if (result == MPI_SUCCESS) return;
  // Libraries that share an ABI differ in MPI_MAX_ERROR_STRING.
  std::string words(1 << 13, '\0');
  int length = 0;
  MPI_Error_string(result, words.data(), &length);
  words.resize(words.find('\0'));
  // MPICH gives a stack, whose last line has the cause.
  words.erase(words.find_last_not_of(" \n") + 1);
  throw CallError{words.substr(words.rfind('\n') + 1)};
}

void require_data(bool is_right) {
  if (!is_right) throw CallError{"it delivered wrong data"};
}

void try_calls(const std::string& order) {
  World world;
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  world.file = order.substr(order.find(' ') + 1);
  std::istringstream calls(order.substr(0, order.find(' ')));
  try {
    for (std::string call; std::getline(calls, call, ',');) {
      if (!try_threads(call) && !try_collective(call, world) && !try_communicator(call, world) &&
          !try_window(call, world) && !try_file(call, world)) {
        throw CallError{kCallSkipped};
      }
      tell_controller(verb::kCallWorked);
    }
  } catch (const CallError& error) {
    tell_controller(verb::kCallFailed + (" " + error.words));
  }
}

}  // namespace fabric_diag
