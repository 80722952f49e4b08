#include "collect/nccl_stack.hpp"

#include <algorithm>
#include <array>

#include "collect/mpi_install.hpp"
#include "collect/python.hpp"
#include "collect/secrets.hpp"
#include "collect/sysfs.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool is_nccl_library_name(std::string_view name) {
  return starts_with(name, "libnccl.so") || starts_with(name, "librccl.so");
}

NcclStack stack_with(const Path& library, NcclSource source) {
  const bool is_rccl = starts_with(library.filename().native(), "librccl");
  return {is_rccl ? NcclFamily::Rccl : NcclFamily::Nccl, source, describe_binary(library), {}};
}

std::optional<NcclStack> stack_among(const std::vector<LinkedLibrary>& linked, NcclSource source) {
  for (const auto& [name, path] : linked) {
    if (is_nccl_library_name(Path(name).filename().native()))
      return stack_with(path.empty() ? Path(name) : path, source);
  }
  return std::nullopt;
}

// In the order in which the libraries win. The system's own folders count only where PyTorch links
// what is in them, as every Python on a GPU node sees those.
std::optional<NcclStack> stack_of_python(const PythonEnvironment& python, NcclSource source,
                                         const Variables& environment) {
  for (const std::string& preloaded : split(value_of(environment, "LD_PRELOAD"), ": ")) {
    if (is_nccl_library_name(Path(preloaded).filename().native()) && path_exists(preloaded))
      return stack_with(preloaded, source);
  }
  // Its run path says which of several it takes. With none, it has one built in.
  for (const auto& [part, family] : {std::pair("torch/lib/libtorch_cuda.so", NcclFamily::Nccl),
                                     {"torch/lib/libtorch_hip.so", NcclFamily::Rccl}}) {
    const Path torch = python.find(part);
    if (!read_elf(torch)) continue;
    try {
      auto stack = stack_among(linked_libraries(torch, environment), source);
      if (!stack) return NcclStack{family, source, {}, {}};
      if (!stack->library.path.empty()) return stack;
    } catch (const std::exception&) {
      break;  // a cold file system takes too long over it, and the wheel is the likeliest
    }
  }
  for (const char* wheel : {"nvidia/nccl/lib/libnccl.so.2", "torch/lib/libnccl.so.2",
                            "torch/lib/librccl.so", "torch/lib/librccl.so.1"}) {
    if (const Path library = python.find(wheel); !library.empty())
      return stack_with(library, source);
  }
  // The modules of ROCm and NVHPC put it on every Python's path, also one whose MPI is compiled in.
  const auto is_installed = [&](const char* package) { return !python.find(package).empty(); };
  constexpr std::array kFrameworks = {"torch", "jax", "tensorflow"};
  if (source == NcclSource::Python &&
      std::none_of(kFrameworks.begin(), kFrameworks.end(), is_installed))
    return std::nullopt;
  Lines folders = split(value_of(environment, "LD_LIBRARY_PATH"), ":");
  if (path_exists(python.prefix / "conda-meta")) folders.push_back(python.prefix / "lib");
  for (const Path folder : folders) {
    for (const char* name : {"libnccl.so.2", "librccl.so.1"}) {
      if (path_exists(folder / name)) return stack_with(folder / name, source);
    }
  }
  return std::nullopt;
}

std::optional<NcclStack> stack_of_command(const std::string& command, const Variables& environment,
                                          BesideMpi beside) {
  const auto program = find_program(command, environment);
  const bool is_launcher = is_training_launcher(command);
  // The others can be told to start their ranks with mpirun.
  const bool excludes_mpi = Path(command).filename() == "torchrun";
  std::optional<NcclStack> stack;
  if (program &&
      (is_launcher || is_python_name(*program) || is_python_name(shebang_program(*program)))) {
    const PythonEnvironment python = python_environment_of(*program, environment);
    const bool has_mpi = !python.find("mpi4py").empty() || !python.find("horovod").empty();
    if (has_mpi && !excludes_mpi && beside == BesideMpi::No) return std::nullopt;
    stack = stack_of_python(python, is_launcher ? NcclSource::Launcher : NcclSource::Python,
                            environment);
  } else if (program) {
    // What is preloaded says nothing of the program.
    Variables plain = environment;
    const bool preloads = plain.erase("LD_PRELOAD") != 0;
    const std::vector<LinkedLibrary> linked = linked_libraries(*program, plain);
    if ((links_mpi(linked) && beside == BesideMpi::No) || !links_nccl(linked)) return std::nullopt;
    stack = stack_among(preloads ? linked_libraries(*program, environment) : linked,
                        NcclSource::Application);
  }
  if (!stack && excludes_mpi) stack = NcclStack{NcclFamily::Nccl, NcclSource::Launcher, {}, {}};
  return stack;
}

// NCCL trims nothing: with a space before the '=' it is another name.
Variables parse_nccl_file(std::string_view text) {
  Variables values;
  for (const std::string_view line : split_lines(text)) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos || line.find_first_of("# \t") < equals) continue;
    values.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
  return values;
}

}  // namespace

bool is_training_launcher(const Path& command) {
  return is_one_of(command.filename().native(), {"torchrun", "deepspeed", "accelerate"});
}

bool links_mpi(const std::vector<LinkedLibrary>& linked) {
  return std::any_of(linked.begin(), linked.end(),
                     [](const LinkedLibrary& one) { return is_mpi_library_name(one.name); });
}

bool links_nccl(const std::vector<LinkedLibrary>& linked) {
  return std::any_of(linked.begin(), linked.end(),
                     [](const LinkedLibrary& one) { return is_nccl_library_name(one.name); });
}

std::optional<NcclStack> find_nccl(const std::string& command, const Variables& environment,
                                   BesideMpi beside) {
  std::optional<NcclStack> stack = stack_of_command(command, environment, beside);
  if (!stack) return stack;
  const std::string plugin =
      stack->family == NcclFamily::Rccl ? "librccl-net.so" : "libnccl-net.so";
  stack->net_plugin = describe_binary(
      library_named(linked_libraries(installed_loader(), environment, {plugin}), plugin));
  // The library's own run path often leads to its folder.
  if (stack->net_plugin.path.empty() && !stack->library.path.empty())
    stack->net_plugin = describe_binary(Path(stack->library.path).parent_path() / plugin);
  return stack;
}

std::string gpus_of_step(const Variables& environment) {
  const bool is_batch_script = environment.count("SLURM_STEP_ID") == 0;
  return value_of(environment, is_batch_script ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
}

std::vector<SettingsFile> read_nccl_files(NcclFamily family, const Path& root,
                                          const Variables& environment) {
  constexpr std::size_t kLargestNcclFileBytes = 1 << 20;
  const std::string name = family == NcclFamily::Rccl ? "rccl.conf" : "nccl.conf";
  const Path named = value_of(environment, "NCCL_CONF_FILE");
  std::vector<SettingsFile> files;
  for (const Path& path :
       {Path("/etc") / name,
        named.empty() ? Path(value_of(environment, "HOME") + "/." + name) : named}) {
    const Path whole = std::filesystem::absolute(path).lexically_normal();
    const Path file = root / whole.relative_path();
    if (!is_plain_file(file)) continue;
    const std::string text = read_start(file, kLargestNcclFileBytes);
    files.push_back({SettingsKind::Nccl, whole,
                     with_secrets_withheld(parse_nccl_file(text), environment),
                     contains(text, "\r\n")});
  }
  return files;
}

}  // namespace fabric_diag
