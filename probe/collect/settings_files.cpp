#include "collect/settings_files.hpp"

#include <algorithm>

#include "collect/mpi_install.hpp"
#include "collect/secrets.hpp"
#include "collect/sysfs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kLargestSettingsBytes = 1 << 20;
constexpr const char* kMcaFile = "openmpi-mca-params.conf";
constexpr const char* kMcaOverrideFile = "openmpi-mca-params-override.conf";

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return starts_with(text, kMark) ? text.substr(kMark.size()) : text;
}

// "--mca btl self,tcp -x NAME", as in the files of --tune.
void parse_mca_options(std::string_view line, Variables& values) {
  const std::vector<std::string> words = split(line, " \t");
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    if (words[i] == "-mca" || words[i] == "--mca") {
      values[words[i + 1]] = join(split(words[i + 2], "\"'"), "");
    }
  }
}

Path under_root(const Path& root, const Path& path) {
  std::error_code ignored;
  return root / std::filesystem::absolute(path, ignored).relative_path();
}

Path open_mpi_settings_folder(const Path& root, const Path& library, const Variables& environment) {
  const std::string chosen = value_of(environment, "OPAL_SYSCONFDIR");
  if (!chosen.empty()) return chosen;
  const std::string moved_to = value_of(environment, "OPAL_PREFIX");
  const Path prefix = moved_to.empty() ? install_prefix_of(library) : Path(moved_to);
  std::vector<Path> folders = {prefix / "etc", prefix / "etc/openmpi"};
  if (starts_with(library.native(), "/usr/lib")) {
    // Where distributions put it.
    folders.insert(folders.end(), {"/etc/openmpi", "/etc/openmpi-x86_64", "/etc/openmpi-aarch64",
                                   "/etc/openmpi-ppc64le", "/etc"});
  }
  const auto found = std::find_if(folders.begin(), folders.end(), [&](const Path& folder) {
    return path_exists(under_root(root, folder / kMcaFile)) ||
           path_exists(under_root(root, folder / kMcaOverrideFile));
  });
  return found == folders.end() ? folders.front() : *found;
}

// The files that --tune and -am name, which are sought in Open MPI's own sets first.
std::vector<Path> tuning_files(const Path& root, const Path& library,
                               const Variables& environment) {
  std::vector<Path> files;
  for (const char* variable :
       {"OMPI_MCA_mca_base_envar_file_prefix", "OMPI_MCA_mca_base_param_file_prefix"}) {
    for (const std::string& name : split(value_of(environment, variable), ",:")) {
      const Path shipped = install_prefix_of(library) / "share/openmpi/amca-param-sets" / name;
      files.push_back(path_exists(under_root(root, shipped)) ? shipped : Path(name));
    }
  }
  return files;
}

struct SettingsPlace {
  SettingsKind kind;
  Path path;
};

std::vector<SettingsPlace> mca_places(const Path& root, const Path& library,
                                      const Variables& environment) {
  std::string listed = value_of(environment, "OMPI_MCA_mca_base_param_files");
  if (listed.empty()) listed = value_of(environment, "OMPI_MCA_mca_param_files");
  if (listed == "none") return {};

  const Path folder = open_mpi_settings_folder(root, library, environment);
  const std::string home = value_of(environment, "HOME");
  std::vector<Path> strongest_first = tuning_files(root, library, environment);
  for (const std::string& name : split(listed, ",")) {
    strongest_first.emplace_back(starts_with(name, "~/") ? home + name.substr(1) : name);
  }
  if (listed.empty()) {
    if (!home.empty()) strongest_first.push_back(Path(home) / ".openmpi/mca-params.conf");
    strongest_first.push_back(folder / kMcaFile);
  }

  std::vector<SettingsPlace> places;
  for (auto path = strongest_first.rbegin(); path != strongest_first.rend(); ++path) {
    places.push_back({SettingsKind::OpenMpi, *path});
  }
  places.push_back({SettingsKind::OpenMpiOverride, folder / kMcaOverrideFile});
  return places;
}

std::vector<SettingsPlace> ucx_places(const Path& library, const Variables& environment) {
  std::vector<Path> folders;
  if (library.empty() || install_prefix_of(library) == "/usr") folders.emplace_back("/etc/ucx");
  if (!library.empty()) {
    const Path beside = library.parent_path().parent_path() / "etc";
    folders.insert(folders.end(), {beside / "ucx", beside});
  }
  for (const char* variable : {"HOME", "UCX_CONFIG_DIR"}) {
    const std::string folder = value_of(environment, variable);
    if (!folder.empty()) folders.emplace_back(folder);
  }
  folders.emplace_back(".");

  std::vector<SettingsPlace> places;
  places.reserve(folders.size());
  for (const Path& folder : folders) places.push_back({SettingsKind::Ucx, folder / "ucx.conf"});
  return places;
}

}  // namespace

// A comment takes a whole line: after a value, '#' is part of the value.
Variables parse_mca_file(std::string_view text) {
  Variables values;
  bool in_comment = false;
  for (std::string_view line : split_lines(without_byte_order_mark(text))) {
    line = trim(line);
    if (in_comment || starts_with(line, "/*")) {
      const std::size_t end = line.find("*/");
      in_comment = end == std::string_view::npos;
      line = in_comment ? "" : trim(line.substr(end + 2));
    }
    if (starts_with(line, "#") || starts_with(line, "//")) continue;
    const std::size_t equals = line.find('=');
    if (starts_with(line, "-")) {
      parse_mca_options(line, values);
    } else if (equals != std::string_view::npos && equals > 0) {
      values[std::string(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
    }
  }
  return values;
}

Variables parse_ucx_file(std::string_view text) {
  Variables values;
  // A line such as "CPU model=Milan" limits the rest of its section to that hardware.
  bool conditional = false;
  for (std::string_view line : split_lines(without_byte_order_mark(text))) {
    line = trim(line.substr(0, std::min(line.find(" ;"), line.find("\t;"))));
    if (starts_with(line, "[")) conditional = false;
    const std::size_t equals = line.find_first_of("=:");
    if (equals == std::string_view::npos || line.find_first_of("#;[") == 0) continue;
    const std::string name(trim(line.substr(0, equals)));
    if (is_one_of(name, {"CPU vendor", "CPU model", "Product name"})) conditional = true;
    if (!conditional && starts_with(name, "UCX_")) values[name] = trim(line.substr(equals + 1));
  }
  return values;
}

std::vector<SettingsFile> read_settings_files(const Path& root, const MpiStack& mpi,
                                              const Variables& environment) {
  std::vector<SettingsPlace> places = ucx_places(mpi.ucx.path, environment);
  if (mpi.family == MpiFamily::OpenMpi) {
    const auto mca = mca_places(root, mpi.library.path, environment);
    places.insert(places.begin(), mca.begin(), mca.end());
  }
  std::vector<SettingsFile> files;
  for (const auto& [kind, path] : places) {
    const Path file = under_root(root, path);
    const auto text =
        is_plain_file(file) ? try_read_file(file, kLargestSettingsBytes) : std::nullopt;
    if (!text) continue;
    const Variables values =
        kind == SettingsKind::Ucx ? parse_ucx_file(*text) : parse_mca_file(*text);
    files.push_back({kind, under_root("/", path).lexically_normal(),
                     with_secrets_withheld(values, environment), contains(*text, "\r\n")});
  }
  return files;
}

}  // namespace fabric_diag
