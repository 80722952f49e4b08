#include "collect/nccl_command.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "collect/nccl_stack.hpp"
#include "collect/python.hpp"
#include "collect/shell_commands.hpp"
#include "collect/snapshot.hpp"
#include "collect/sysfs.hpp"
#include "support/programs.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kLargestScriptBytes = 256 << 10;
constexpr int kMostScriptsRead = 8;
constexpr int kMostCommandsRead = 300;  // each is sought on PATH
constexpr std::size_t kMostProgramsListed = 24;

// clang-format off
constexpr std::array kShells = {"sh", "bash", "dash", "zsh", "ksh"};
constexpr std::array kWrappers = {
    "env", "exec", "command", "time", "timeout", "nice", "nohup", "stdbuf", "numactl", "taskset",
    "srun", "nsys"};
constexpr std::array kRunsNothing = {
    "echo", "printf", "which", "type", "set", "test", "[", "[[", "for", "case", "exit", "return",
    "shift", "wait", "trap", "read", "true", "false", ":", "ulimit", "umask", "pwd", "pip*"};
constexpr std::array kChangesEnvironment = {
    "module", "ml", "conda", "mamba", "micromamba", "spack", "uv", "poetry", "pixi", "eval"};
// Those that decide which network NCCL takes. Tuning and logging change nothing that is judged.
constexpr std::array kChoosesNetwork = {
    "NCCL_SOCKET_IFNAME", "NCCL_SOCKET_FAMILY", "NCCL_NET", "NCCL_NET_PLUGIN", "NCCL_IB_DISABLE",
    "NCCL_IB_HCA", "NCCL_IB_GID_INDEX", "NCCL_CONF_FILE", "FI_PROVIDER"};
constexpr std::array kChoosesLibraries = {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"};
// clang-format on

bool is_assignment(const std::string& word) {
  const std::size_t end =
      word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
  return end > 0 && end != std::string::npos && word[end] == '=';
}

bool is_shell(const Path& program) {
  return name_matches_any(program.filename().native(), kShells);
}

bool runs_torchrun_module(const Lines& pythons_arguments) {
  const auto names_it = [](const std::string& option, const std::string& module) {
    return option == "-m" &&
           is_one_of(module, {"torch.distributed.run", "torch.distributed.launch"});
  };
  return std::adjacent_find(pythons_arguments.begin(), pythons_arguments.end(), names_it) !=
         pythons_arguments.end();
}

class CommandReader {
 public:
  CommandReader(Variables environment, Path work_dir)
      : environment_(std::move(environment)), work_dir_(std::move(work_dir)) {}

  void read(Lines words, bool is_nested) {
    const Variables outer_prefixes = prefixes_;
    // By itself, an assignment reaches a program only if the variable was exported before.
    const bool is_bare = std::all_of(words.begin(), words.end(), is_assignment);
    for (; !words.empty() && is_assignment(words.front()); words.erase(words.begin())) {
      assign(words.front(), is_nested || is_bare, prefixes_);
    }
    read_command(std::move(words), is_nested);
    prefixes_ = outer_prefixes;
  }

  std::optional<NcclCommand> result() {
    // Listing a program's libraries takes milliseconds, and most scripts hold only tools.
    const auto is_tool = [](const auto& entry) {
      const Path& program = entry.first;
      return program.parent_path() == "/usr/bin" || program.parent_path() == "/bin";
    };
    if (starts_mpi_ || commands_read_ > kMostCommandsRead ||
        programs_.size() > kMostProgramsListed ||
        (found_.path.empty() && std::all_of(programs_.begin(), programs_.end(), is_tool))) {
      return std::nullopt;
    }
    for (const auto& [program, prefixes] : programs_) {
      const std::vector<LinkedLibrary> linked = linked_libraries(program, environment_);
      if (links_mpi(linked)) return std::nullopt;
      if (links_nccl(linked) && !is_training_launcher(found_.path)) choose(program, prefixes);
    }
    // Python may only prepare the input of what could not be read.
    if (found_.path.empty() || (has_unknown_ && !is_training_launcher(found_.path)))
      return std::nullopt;
    for (const auto& [name, value] : chosen_prefixes_) found_.settings[name] = value;
    found_.settings = recorded_variables(found_.settings);
    return found_;
  }

 private:
  void read_command(Lines words, bool is_nested) {
    if (words.empty() || ++commands_read_ > kMostCommandsRead) return;
    const std::string command = words.front();
    const std::string name = Path(command).filename();
    words.erase(words.begin());
    if (name_matches_any(name, kRunsNothing)) return;
    if (name_matches_any(name, std::array{"mpirun*", "mpiexec*", "horovodrun"})) {
      starts_mpi_ = true;
    } else if (is_one_of(name, {"export", "declare", "local", "readonly", "unset"})) {
      for (const std::string& word : words) {
        if (name == "unset" || is_assignment(word)) assign(word, is_nested, found_.settings);
      }
    } else if (name == "cd") {
      if (!words.empty() && !contains(words.back(), "$")) work_dir_ /= words.back();
    } else if (name == "source" || command == ".") {
      if (!words.empty()) source(words.front(), is_nested);
    } else if (name_matches_any(name, kWrappers)) {
      read_wrapped(words, is_nested);
    } else if (is_shell(name)) {
      read_shell(words, is_nested);
    } else if (name_matches_any(name, kChangesEnvironment)) {
      found_.settings_visible = false;
      if (is_one_of("run", words)) read_unknown(words);
    } else {
      read_program(command, words, is_nested);
    }
  }

  std::optional<Path> locate(const std::string& word) const {
    if (contains(word, "$") || starts_with(word, "-")) return std::nullopt;
    const Path name = contains(word, "/") ? file_named(word) : Path(word);
    return find_program(name, environment_);
  }

  Path file_named(const std::string& word) const {
    return (starts_with(word, "~/") ? Path(value_of(environment_, "HOME") + word.substr(1))
                                    : work_dir_ / word)
        .lexically_normal();
  }

  // A word without '=' unsets.
  void assign(const std::string& word, bool is_nested, Variables& settings) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(std::min(word.size(), name.size() + 1));
    const bool is_certain = !is_nested && !contains(value, "$") && !has_launcher();
    if (is_certain && name_matches_any(name, std::array{"NCCL_*", "RCCL_*", "FI_*"})) {
      settings[name] = value;
      if (&settings != &prefixes_) prefixes_.erase(name);
    } else if (name_matches_any(name, kChoosesNetwork) ||
               name_matches_any(name, kChoosesLibraries)) {
      found_.settings_visible = false;
    }
  }

  void choose(const Path& program, const Variables& prefixes) {
    found_.path = program;
    chosen_prefixes_ = prefixes;
  }

  bool has_launcher() const { return is_training_launcher(found_.path); }

  void source(std::string word, bool is_nested) {
    for (const std::string home : {"$HOME/", "${HOME}/"}) {
      if (starts_with(word, home)) word.replace(0, home.size(), "~/");
    }
    const Path file = file_named(word);
    if (!is_nested && file.filename() == "activate" &&
        path_exists(file.parent_path() / "../pyvenv.cfg")) {
      environment_["PATH"] = file.parent_path().string() + ":" + value_of(environment_, "PATH");
    } else {
      found_.settings_visible = false;
    }
  }

  void read_wrapped(const Lines& words, bool is_nested) {
    const auto start = std::find_if(words.begin(), words.end(), [&](const std::string& word) {
      return is_assignment(word) || is_python_name(word) || is_training_launcher(word) ||
             locate(word);
    });
    const auto may_be_program = [](const std::string& word) {
      return starts_with(word, "$") || starts_with(word, "./") || starts_with(word, "/");
    };
    has_unknown_ |=
        start == words.end() ? !words.empty() : std::any_of(words.begin(), start, may_be_program);
    read({start, words.end()}, is_nested);
  }

  void read_shell(const Lines& words, bool is_nested) {
    bool is_inline = false;
    for (const std::string& word : words) {
      if (!starts_with(word, "-"))
        return read_script(is_inline ? word : text_of(file_named(word)), is_nested);
      const std::string letters = starts_with(word, "--") ? "" : word;
      is_inline = is_inline || contains(letters, "c");
      if (contains(letters, "l") || word == "--login") found_.settings_visible = false;
    }
  }

  static std::string text_of(const Path& file) { return read_start(file, kLargestScriptBytes); }

  void read_script(const std::string& text, bool is_nested) {
    if (text.empty() || ++scripts_read_ > kMostScriptsRead) {
      has_unknown_ = true;
      return;
    }
    for (ShellCommand& command : commands_in_script(text)) {
      read(std::move(command.words), is_nested || command.is_nested);
    }
  }

  void read_unknown(const Lines& arguments) {
    has_unknown_ = true;
    const auto launcher = std::find_if(arguments.begin(), arguments.end(), is_training_launcher);
    if (launcher == arguments.end() || has_launcher()) return;
    choose(Path(*launcher).filename(), prefixes_);
    found_.settings_visible = false;
  }

  void read_program(const std::string& command, const Lines& arguments, bool is_nested) {
    const auto program = locate(command);
    if (program && is_python_name(command) && runs_torchrun_module(arguments) && !has_launcher()) {
      if (const auto torchrun = locate(program->parent_path() / "torchrun"))
        choose(*torchrun, prefixes_);
    }
    const std::string interpreter = program ? shebang_program(*program) : "";
    if (is_training_launcher(command) || is_python_name(command) || is_python_name(interpreter)) {
      if (!has_launcher()) choose(program.value_or(Path(command).filename()), prefixes_);
      if (!program && contains(command, "$")) found_.settings_visible = false;
      if (!interpreter.empty() && !is_training_launcher(command)) look_into_python(*program);
      for (const std::string& word : arguments) {
        if (ends_with(word, ".py")) look_into_python(file_named(word));
      }
    } else if (!program) {
      read_unknown(arguments);
    } else if (is_shell(interpreter)) {
      read_script(text_of(*program), is_nested);
    } else {
      has_unknown_ |= !interpreter.empty();
      programs_[*program] = prefixes_;
    }
  }

  void look_into_python(const Path& file) {
    const std::string text = text_of(file);
    for (const std::string name : kChoosesNetwork) {
      if (contains(text, name + "\"") || contains(text, name + "'"))
        found_.settings_visible = false;
    }
    for (const std::string package : {"mpi4py", "horovod"}) {
      starts_mpi_ |= contains(text, "import " + package) || contains(text, "from " + package);
    }
  }

  Variables environment_;
  Path work_dir_;
  NcclCommand found_;
  Variables prefixes_;  // set in front of the command that is being read, and for it alone
  Variables chosen_prefixes_;
  std::map<Path, Variables> programs_;  // the compiled ones, each with its prefixes
  int scripts_read_ = 0;
  int commands_read_ = 0;
  bool starts_mpi_ = false;
  bool has_unknown_ = false;
};

}  // namespace

std::optional<NcclCommand> find_nccl_command(const Lines& words, const Variables& environment,
                                             const Path& work_dir) {
  Variables plain = environment;
  plain.erase("LD_PRELOAD");  // a profiler brings its MPI into every program
  CommandReader reader(std::move(plain), work_dir);
  reader.read(words, false);
  return reader.result();
}

}  // namespace fabric_diag
