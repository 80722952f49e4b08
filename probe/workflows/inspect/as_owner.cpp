#include "workflows/inspect/as_owner.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

namespace fabric_diag {
namespace {

volatile pid_t owners_process = 0;
volatile std::sig_atomic_t was_signalled = 0;

// Its user may have stopped it.
void pass_on_signal(int number) {
  ::kill(owners_process, was_signalled != 0 ? SIGKILL : number);
  ::kill(owners_process, SIGCONT);
  was_signalled = 1;
}

// The user can read the variables of what this process starts. So not SLURM_JWT, which is root's
// key.
void keep_only_harmless_variables(const passwd* account) {
  const Variables roots = current_environment();
  ::clearenv();
  for (const char* name :
       {"PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "NO_COLOR", "TERM"}) {
    if (roots.count(name) != 0) ::setenv(name, roots.at(name).c_str(), 1);
  }
  if (account == nullptr) return;
  ::setenv("HOME", account->pw_dir, 1);
  ::setenv("USER", account->pw_name, 1);
}

void become_owner(const JobOwner& owner) {
  const passwd* const account = ::getpwuid(owner.user);
  keep_only_harmless_variables(account);
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const bool has_groups = (account != nullptr ? ::initgroups(account->pw_name, owner.group)
                                              : ::setgroups(0, nullptr)) == 0;
  // In root's session, the user's processes could type on root's terminal.
  if (!has_groups || ::setsid() < 0 || ::dup2(nothing.get(), STDIN_FILENO) < 0 ||
      ::chdir("/") != 0 || ::setresgid(owner.group, owner.group, owner.group) != 0 ||
      ::setresuid(owner.user, owner.user, owner.user) != 0) {
    throw_errno("become", "the job's owner");
  }
  ::prctl(PR_SET_DUMPABLE, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
}

}  // namespace

int as_owner_of(const JobOwner& owner, const std::function<int()>& work) {
  const pid_t child = ::fork();
  if (child < 0) throw_errno("start a process for", "the job's owner");
  if (child == 0) {
    become_owner(owner);
    return work();
  }
  owners_process = child;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    std::signal(number, pass_on_signal);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (!WIFEXITED(status))
    throw std::runtime_error(fmt::format("the inspection died of signal {}", WTERMSIG(status)));
  return WEXITSTATUS(status);
}

}  // namespace fabric_diag
