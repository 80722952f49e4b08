#include "launch/interruption.hpp"

#include <csignal>
#include <initializer_list>

namespace fabric_diag {
namespace {

volatile std::sig_atomic_t interruption_seen = 0;

}  // namespace

void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interruption_seen = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) ::sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

bool interrupted() { return interruption_seen != 0; }

}  // namespace fabric_diag
