#include "launch/mpirun_line.hpp"

#include <utility>

#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool is_listed(const std::string& option, std::string_view list) {
  return is_one_of(option, split(list, " "));
}

// The word after any other option is the program if there is such a program, so only options whose
// value could be mistaken for one are needed here, as in `--map-by node`.
constexpr std::string_view kOptionsWithAValue =
    "n np c N ppn perhost npernode map-by rank-by bind-to membind host hosts H f hostfile "
    "machinefile machine rankfile rf launcher launcher-exec bootstrap bootstrap-exec launch-agent "
    "rmk demux output output-filename display stdin s";

// These change the ranks' settings in a way that no variable on the line shows.
constexpr std::string_view kOpaqueOptionsWithAValue =
    "app configfile tune am iface genvlist envlist genvexcl envexcl";
constexpr std::string_view kOpaqueFlags =
    "genvnone envnone rdma RDMA dapl DAPL ib IB tmi TMI mx MX psm PSM psm2 PSM2 ofi OFI";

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

class LineReader {
 public:
  LineReader(const std::vector<std::string>& arguments, const Variables& environment)
      : arguments_(arguments), environment_(environment) {}

  MpirunLine read() {
    bool may_be_a_value = false;
    while (at_ < arguments_.size()) {
      const std::string word = next_word();
      if (starts_with(word, "-")) {
        may_be_a_value = !take_option(word);
      } else if (Path(word).filename() == "env") {
        while (at_ < arguments_.size() && !starts_with(arguments_[at_], "-") &&
               take_assignment(arguments_[at_], line_.settings)) {
          ++at_;
        }
        if (at_ < arguments_.size() && starts_with(arguments_[at_], "-")) break;
        may_be_a_value = false;
      } else {
        line_.program = locate(word);
        // What follows a program that is not on this node is still the application's own.
        if (!line_.program.empty() || !std::exchange(may_be_a_value, false)) break;
      }
    }
    for (const std::string& word : split(value_of(line_.settings, kEnvList), ";")) {
      take_assignment(word, line_.settings);
    }
    line_.complete = line_.complete && !line_.program.empty() && !is_one_of(":", arguments_);
    return line_;
  }

 private:
  static constexpr const char* kEnvList = "OMPI_MCA_mca_base_env_list";

  std::string next_word() { return at_ < arguments_.size() ? arguments_[at_++] : std::string(); }

  // Open MPI also looks in the working directory.
  std::string locate(const std::string& word) const {
    const auto on_path = contains(word, "/") ? std::nullopt : find_program(word, environment_);
    return on_path ? *on_path : find_program(work_dir_ / word, environment_).value_or("");
  }

  // False if the option is not known, so that the next word may be its value.
  bool take_option(const std::string& word) {
    const std::string text = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    const std::string option = text.substr(0, text.find('='));
    const bool has_value = option.size() < text.size();
    const auto value = [&] { return has_value ? text.substr(option.size() + 1) : next_word(); };
    if (!mca_prefix(option).empty()) {
      const std::string name = mca_prefix(option) + value();
      line_.settings[name] = next_word();
    } else if (option == "x") {
      take_assignment(value(), line_.settings);
    } else if (option == "genv" || option == "env") {
      const std::string name = value();
      if (!take_assignment(name, line_.settings)) line_.settings[name] = next_word();
    } else if (is_listed(option, "wdir wd gwdir")) {
      work_dir_ /= value();
    } else if (is_listed(option, kOpaqueOptionsWithAValue)) {
      line_.complete = false;
      value();
    } else if (is_listed(option, kOpaqueFlags)) {
      line_.complete = false;
    } else if (is_listed(option, kOptionsWithAValue)) {
      value();
    } else {
      return has_value;
    }
    return true;
  }

  const std::vector<std::string>& arguments_;
  const Variables& environment_;
  std::size_t at_ = 1;
  Path work_dir_ = ".";
  MpirunLine line_;
};

}  // namespace

bool is_launcher_daemon(const std::string& program) {
  return is_one_of(Path(program).filename().string(),
                   {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy"});
}

MpirunLine read_mpirun_line(const std::vector<std::string>& arguments,
                            const Variables& environment) {
  return LineReader(arguments, environment).read();
}

}  // namespace fabric_diag
