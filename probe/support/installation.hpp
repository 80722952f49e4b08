// Where the installed parts are. All are found from the running executable, so the tree can move.
#pragma once

#include "support/files.hpp"

namespace fabric_diag {

inline Path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}
inline Path installed_command() { return install_prefix() / "bin/fabric-diag"; }
inline Path installed_libexec() { return install_prefix() / "libexec/fabric-diag"; }
inline Path installed_loader() { return installed_libexec() / "fabric-diag-loader"; }
inline Path installed_data() { return install_prefix() / "share/fabric-diag"; }

}  // namespace fabric_diag
