#include "collect/python.hpp"

#include "collect/sysfs.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// "python3.11". A virtual environment may have a copy of the interpreter, under a shorter name.
std::string versioned_name(const Path& interpreter, const Path& prefix) {
  std::string name = real_path(interpreter).filename();
  if (is_python_name(name) && contains(name, ".")) return name;
  for (const std::string& folder : list_folder(prefix / "lib")) {
    if (starts_with(folder, "python3.")) name = folder;
  }
  return name;
}

Variables read_venv_file(const Path& prefix) {
  constexpr std::size_t kLargestVenvFileBytes = 4096;
  Variables values;
  for (const std::string& line :
       split(read_start(prefix / "pyvenv.cfg", kLargestVenvFileBytes), "\n")) {
    const Lines sides = split(line, "=");
    if (sides.size() == 2) values[std::string(trim(sides[0]))] = trim(sides[1]);
  }
  return values;
}

}  // namespace

bool is_python_name(const Path& command) {
  constexpr std::string_view kStem = "python";
  const std::string name = command.filename();
  return starts_with(name, kStem) &&
         name.find_first_not_of("0123456789.", kStem.size()) == std::string::npos;
}

std::string shebang_program(const Path& script) {
  constexpr std::size_t kLongestFirstLine = 512;
  const std::string start = read_start(script, kLongestFirstLine);
  if (!starts_with(start, "#!")) return "";
  for (const std::string& word : split(start.substr(2, start.find('\n') - 2), " \t\r")) {
    if (Path(word).filename() != "env" && !starts_with(word, "-")) return word;
  }
  return "";
}

Path PythonEnvironment::find(const Path& relative) const {
  for (const Path& folder : package_folders) {
    if (path_exists(folder / relative)) return folder / relative;
  }
  return {};
}

PythonEnvironment python_environment_of(const Path& command, const Variables& environment) {
  const std::string named = is_python_name(command) ? command.string() : shebang_program(command);
  Path interpreter = command.parent_path() / "python3";
  if (is_python_name(named)) interpreter = find_program(named, environment).value_or(interpreter);
  // A virtual environment is known by where the link stands, and any other by where it leads.
  const Variables venv = read_venv_file(interpreter.parent_path().parent_path());
  if (venv.empty() && path_exists(interpreter)) interpreter = real_path(interpreter);

  PythonEnvironment python{interpreter.parent_path().parent_path(), {}};
  const std::string version = versioned_name(interpreter, python.prefix);
  const auto add_installation = [&](const Path& prefix) {
    for (const Path& folder :
         {prefix / "local/lib" / version / "dist-packages",
          prefix / "lib" / version / "site-packages", prefix / "lib64" / version / "site-packages",
          prefix / "lib/python3/dist-packages"}) {
      if (path_exists(folder)) python.package_folders.push_back(folder);
    }
  };
  for (const std::string& folder : split(value_of(environment, "PYTHONPATH"), ":")) {
    python.package_folders.emplace_back(folder);
  }
  if (!venv.empty()) add_installation(python.prefix);
  if (!venv.empty() && value_of(venv, "include-system-site-packages") != "true") return python;
  if (value_of(environment, "PYTHONNOUSERSITE").empty()) {
    const Path base = value_of(environment, "PYTHONUSERBASE");
    add_installation(base.empty() ? Path(value_of(environment, "HOME")) / ".local" : base);
  }
  add_installation(venv.empty() ? python.prefix : Path(value_of(venv, "home")).parent_path());
  return python;
}

}  // namespace fabric_diag
