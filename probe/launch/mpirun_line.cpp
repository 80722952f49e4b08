#include "launch/mpirun_line.hpp"

#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Only those whose value could be mistaken for a program, as `--map-by node` could.
bool takes_a_word(const std::string& option) {
  return is_one_of(option, {"map-by",
                            "rank-by",
                            "bind-to",
                            "membind",
                            "host",
                            "hosts",
                            "H",
                            "f",
                            "hostfile",
                            "machinefile",
                            "machine",
                            "rankfile",
                            "rf",
                            "launcher",
                            "launcher-exec",
                            "bootstrap",
                            "bootstrap-exec",
                            "launch-agent",
                            "rmk",
                            "demux",
                            "iface",
                            "output",
                            "output-filename",
                            "display",
                            "genvlist",
                            "envlist",
                            "stdin",
                            "s"});
}

std::string mca_prefix(const std::string& option) {
  if (is_one_of(option, {"mca", "gmca", "omca", "gomca"})) return "OMPI_MCA_";
  if (is_one_of(option, {"pmixmca", "gpmixmca"})) return "PMIX_MCA_";
  return option == "prtemca" ? "PRTE_MCA_" : "";
}

// True if `word` has the form NAME=VALUE.
bool take_assignment(const std::string& word, Variables& settings) {
  const std::size_t equals = word.find('=');
  if (equals != std::string::npos) settings[word.substr(0, equals)] = word.substr(equals + 1);
  return equals != std::string::npos;
}

}  // namespace

bool is_launcher_daemon(const std::string& program) {
  return is_one_of(Path(program).filename().string(),
                   {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy"});
}

MpirunLine read_mpirun_line(const std::vector<std::string>& arguments,
                            const Variables& environment) {
  MpirunLine line;
  std::size_t at = 1;
  const auto next_word = [&] { return at < arguments.size() ? arguments[at++] : std::string(); };
  while (at < arguments.size() && line.program.empty()) {
    const std::string word = next_word();
    if (!starts_with(word, "-")) {
      line.program = find_program(word, environment).value_or("");
      // Open MPI also looks in the current directory.
      if (line.program.empty()) line.program = find_program("./" + word, environment).value_or("");
      continue;
    }
    const std::string option = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    if (!mca_prefix(option).empty()) {
      const std::string name = next_word();
      line.settings[mca_prefix(option) + name] = next_word();
    } else if (option == "x") {
      take_assignment(next_word(), line.settings);
    } else if (option == "genv" || option == "env") {
      const std::string name = next_word();
      if (!take_assignment(name, line.settings)) line.settings[name] = next_word();
    } else if (starts_with(option, "genv=") || starts_with(option, "env=")) {
      take_assignment(option.substr(option.find('=') + 1), line.settings);
    } else if (is_one_of(option, {"app", "configfile", "tune", "am"})) {
      line.complete = false;
      next_word();
    } else if (takes_a_word(option)) {
      next_word();
    }
  }
  line.complete = line.complete && !line.program.empty() && !is_one_of(":", arguments);
  return line;
}

}  // namespace fabric_diag
