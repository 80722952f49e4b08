#include "step/whereabouts.hpp"

#include <array>

#include "model/variables.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fabric_diag {

Whereabouts whereabouts_of(const std::vector<std::string>& frames) {
  constexpr std::array kRuntime = {"libc.so*",  "libc-*", "libpthread*", "linux-vdso*", "ld-linux*",
                                   "libevent*", ""};
  constexpr std::array kMpiItself = {"libmpi*",     "libopen-*",  "libpmi*",   "libslurm*",
                                     "libpals*",    "libprrte*",  "mca_pmix*", "mca_ess*",
                                     "libnccl.so*", "librccl.so*"};
  Whereabouts place;
  for (std::size_t depth = 1; depth < frames.size(); ++depth) {
    const std::string& frame = frames[depth];
    const std::string library = Path(frame.substr(0, frame.find_first_of("(["))).filename();
    if (name_matches_any(library, kRuntime) || is_one_of(library, place.libraries)) continue;
    const bool is_mpi = name_matches_any(library, kMpiItself);
    if (place.library.empty()) place = {library, is_mpi, {}};
    // The outermost is the probe itself.
    if (is_mpi || frame.substr(0, frame.find('(')) == frames[0].substr(0, frames[0].find('(')))
      break;
    place.libraries.push_back(library);
  }
  return place;
}

}  // namespace fabric_diag
