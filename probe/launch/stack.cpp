#include "launch/stack.hpp"

#include <array>

#include "model/variables.hpp"
#include "support/files.hpp"

namespace fabric_diag {

Whereabouts whereabouts_of(const std::vector<std::string>& frames) {
  constexpr std::array kRuntime = {"libc.so*",  "libc-*", "libpthread*", "linux-vdso*", "ld-linux*",
                                   "libevent*", ""};
  constexpr std::array kMpiItself = {"libmpi*",  "libopen-*", "libpmi*",   "libslurm*",
                                     "libpals*", "libprrte*", "mca_pmix*", "mca_ess*"};
  for (std::size_t depth = 1; depth < frames.size(); ++depth) {
    const std::string& frame = frames[depth];
    const std::string library = Path(frame.substr(0, frame.find_first_of("(["))).filename();
    if (!name_matches_any(library, kRuntime))
      return {library, name_matches_any(library, kMpiItself)};
  }
  return {};
}

}  // namespace fabric_diag
