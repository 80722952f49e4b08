// --fabric-diag, for srun, sbatch and salloc.

#include <cstdlib>
#include <exception>
#include <utility>

#include "model/handover.hpp"
#include "spank/plugin.hpp"

namespace fabric_diag {
namespace {

std::optional<Option> current_option;
bool said_off = false;
bool inherited_is_next = false;

// An inherited value comes first and the command line's last, so the last one counts.
int take_option(int /*id*/, const char* text, int remote) {
  if (std::exchange(inherited_is_next, false)) return 0;
  try {
    current_option = Option{text, parse_request(text)};
    said_off = current_option->request.mode == Mode::Off;
    if (said_off) current_option.reset();
    return 0;
  } catch (const std::exception& error) {
    if (remote != 0) return 0;
    slurm_error("--fabric-diag: %s", error.what());
    return -1;
  }
}

}  // namespace

void register_option(spank_t spank) {
  static spank_option option{
      const_cast<char*>("fabric-diag"),
      const_cast<char*>("MODE[,KEY...]"),
      const_cast<char*>(
          "Diagnose MPI and the fabric. MODE is env (snapshot each step), probe (also "
          "time all pairs of nodes), watch (also follow the whole run) or off. Keys: "
          "budget=SECONDS, dir=PATH, ppn=N, tests=LIST, "
          "strict, quiet, watch, interval=SECONDS, stall=SECONDS."),
      1,
      0,
      take_option};
  static std::string unavailable = std::string(kStaleUsage) + " " + release_mismatch();
  if (is_for_another_release()) option.usage = unavailable.data();
  spank_option_register(spank, &option);
}

const std::optional<Option>& given_option() { return current_option; }

bool user_said_off() { return said_off; }

void expect_inherited_option() { inherited_is_next = std::getenv(kJobOptionVariable) != nullptr; }

}  // namespace fabric_diag
