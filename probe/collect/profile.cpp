#include "collect/profile.hpp"

#include <array>
#include <cctype>

#include "collect/gpu_support.hpp"
#include "collect/mpi_install.hpp"
#include "collect/secrets.hpp"
#include "collect/snapshot.hpp"
#include "collect/sysfs.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using Arguments = std::vector<std::string>;

// A tool with the task's session variables could use up the rank's one PMI session.
Variables tool_environment(const Variables& task_environment) {
  Variables environment;
  for (const auto& [name, value] : task_environment) {
    if (!is_identity_variable(name) && !is_secret_name(name)) environment.emplace(name, value);
  }
  return environment;
}

bool has_own_copy_of(const Path& library, const Path& tool) {
  const std::string file = library.filename();
  const std::string stem = file.substr(0, file.find('.')) + ".so";
  const Path prefix = Path(real_path(tool)).parent_path().parent_path();
  return prefix == "/usr" || path_exists(prefix / "lib" / stem) ||
         path_exists(prefix / "lib64" / stem);
}

// The tool on PATH, which may be a site's wrapper, unless it would describe another installation's
// library: then the one installed with `library`. "" if there is neither.
std::string tool_of(const Path& library, const std::string& name, const Variables& environment) {
  const Path on_path = find_program(name, environment).value_or(Path());
  if (library.empty() || (!on_path.empty() && !has_own_copy_of(library, on_path))) return on_path;
  return find_program(install_prefix_of(library) / "bin" / name, environment).value_or(on_path);
}

std::string fi_info_of(const MpiStack& mpi, const Variables& environment) {
  if (mpi.family == MpiFamily::IntelMpi) {
    // It brings its own libfabric, in a place that depends on the release.
    for (const char* folder : {"bin/libfabric", "opt/mpi/libfabric/bin", "libfabric/bin"}) {
      const Path tool = install_prefix_of(mpi.library.path) / folder / "fi_info";
      if (path_exists(tool)) return tool;
    }
  }
  const auto linked = mpi_dependencies(mpi.library.path, environment, {"mca_mtl_ofi.so"});
  return tool_of(real_path(library_named(linked, "libfabric.so")), "fi_info", environment);
}

struct Question {
  std::string name;
  Arguments arguments;  // the first is "" when there is no such program
};

std::vector<Question> tool_questions(const MpiStack& mpi, const Variables& environment) {
  const auto beside = [&](const Path& library, const char* name) {
    return tool_of(library, name, environment);
  };
  // Another MPI's tool would describe a library that the job does not use.
  const auto of_mpi = [&](bool applies, const char* name) {
    return applies || mpi.family == MpiFamily::Unknown ? beside(mpi.library.path, name) : "";
  };
  const bool open_mpi = mpi.family == MpiFamily::OpenMpi;
  const bool intel = mpi.family == MpiFamily::IntelMpi;
  return {{"ompi_info", {of_mpi(open_mpi, "ompi_info")}},
          {"ucx_info", {beside(mpi.ucx.path, "ucx_info"), "-d"}},
          {"ucx_info-version", {beside(mpi.ucx.path, "ucx_info"), "-v"}},
          {"fi_info", {fi_info_of(mpi, environment)}},
          {"ibv_devinfo", {beside({}, "ibv_devinfo"), "-v"}},
          {"mpichversion", {of_mpi(!open_mpi && !intel, "mpichversion")}},
          {"impi_info", {of_mpi(intel, "impi_info")}}};
}

enum VersionQuestion { kMpiVersion, kPmixVersion, kLauncherVersion, kCompileLine, kLinkLine };

// In the order of VersionQuestion.
std::vector<Arguments> version_questions(const MpiStack& mpi) {
  const auto load = [](const char* mode, const Binary& library) {
    return Arguments{library.path.empty() ? "" : installed_loader().string(), mode, library.path};
  };
  Arguments compile = {mpi.compiler, "-compile_info"};
  Arguments link = {mpi.compiler, "-link_info"};
  if (mpi.family == MpiFamily::OpenMpi) {
    compile = {mpi.compiler, "--showme", "-c", "app.cpp"};
    link = {mpi.compiler, "--showme"};
  } else if (Path(mpi.compiler).filename() == "CC") {
    compile = {mpi.compiler, "--cray-print-opts=cflags"};
    link = {mpi.compiler, "--cray-print-opts=libs"};
  }
  return {load("mpi-version", mpi.library), load("pmix-version", mpi.pmix),
          Arguments{mpi.launcher.path, "--version"}, compile, link};
}

// The first word after `label` that starts with a digit, or with "v" and a digit.
std::string version_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return "";
  for (std::string word : split(text.substr(at + label.size()), " \t\n,")) {
    if (starts_with(word, "v")) word.erase(0, 1);
    if (!word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0) return word;
  }
  return "";
}

ToolRun tool_run(const Question& question, const Captured& captured) {
  ToolRun run;
  run.name = question.name;
  if (question.arguments[0].empty()) return run;
  run.command = shell_line(question.arguments);
  run.status = captured.success() ? ToolStatus::Ok
               : captured.status  ? ToolStatus::Failed
                                  : ToolStatus::TimedOut;
  run.output = captured.output;
  run.truncated = captured.truncated;
  return run;
}

// Side by side. Questions for a missing program get an empty, unsuccessful answer.
std::vector<Captured> ask_all(const std::vector<Arguments>& questions, const Variables& environment,
                              Deadline deadline) {
  const Variables for_tools = tool_environment(environment);
  std::vector<Command> commands;
  for (const Arguments& arguments : questions) {
    if (!arguments[0].empty()) commands.push_back({arguments, for_tools});
  }
  const std::vector<Captured> results = capture_all(commands, deadline);
  auto next = results.begin();
  std::vector<Captured> answers;
  for (const Arguments& arguments : questions) {
    Captured& answer = answers.emplace_back(arguments[0].empty() ? Captured() : *next++);
    answer.output = without_secrets(std::move(answer.output), environment);
  }
  return answers;
}

void fill_profile(SoftwareProfile& profile, const MpiStack& mpi, const Variables& environment,
                  Deadline deadline) {
  std::vector<Arguments> questions = version_questions(mpi);
  const std::size_t first_tool = questions.size();
  const std::vector<Question> tools = tool_questions(mpi, environment);
  for (const Question& tool : tools) questions.push_back(tool.arguments);
  const std::vector<Captured> answers = ask_all(questions, environment, deadline);

  const auto answer = [&](VersionQuestion question) {
    return std::string(answers[question].success() ? trim(answers[question].output) : "");
  };
  profile.mpi_description = answer(kMpiVersion);
  profile.mpi_version = short_version(profile.mpi_description);
  profile.pmix_version = short_version(answer(kPmixVersion));
  profile.launcher_version = short_version(answer(kLauncherVersion));
  profile.compile_line = answer(kCompileLine);
  profile.link_line = answer(kLinkLine);
  for (std::size_t i = 0; i < tools.size(); ++i) {
    profile.tools.push_back(tool_run(tools[i], answers[first_tool + i]));
  }
  profile.gpu = gpu_support_of(mpi.family, profile, environment);
}

// The other tools would describe an MPI that the job does not use.
ToolRun ask_verbs(const Variables& environment, Deadline deadline) {
  const Question verbs{"ibv_devinfo", {tool_of({}, "ibv_devinfo", environment), "-v"}};
  return tool_run(verbs, ask_all({verbs.arguments}, environment, deadline).front());
}

}  // namespace

std::string short_version(std::string_view description) {
  // Descendants of MPICH mention it too, so they come first.
  constexpr std::array<std::pair<const char*, const char*>, 9> kProducts = {
      {{"Open MPI", "Open MPI"},
       {"OpenRTE", "Open MPI"},
       {"Intel(R) MPI", "Intel MPI"},
       {"CRAY MPICH", "Cray MPICH"},
       {"MVAPICH2", "MVAPICH2"},
       {"MVAPICH", "MVAPICH"},
       {"HYDRA", "Hydra"},
       {"MPICH", "MPICH"},
       {"PMIx", "PMIx"}}};
  for (const auto& [label, product] : kProducts) {
    const std::string version = version_after(description, label);
    if (!version.empty()) return std::string(product) + " " + version;
  }
  return std::string(trim(description.substr(0, description.find('\n'))));
}

SoftwareProfile collect_profile(const NodeSnapshot& node, const Variables& environment,
                                Deadline deadline) {
  SoftwareProfile profile;
  profile.key = node.profile;
  try {
    if (node.nccl) {
      profile.tools = {ask_verbs(environment, deadline)};
    } else {
      fill_profile(profile, node.mpi, environment, deadline);
    }
  } catch (const std::exception& error) {
    profile.tools.push_back({"tools", "", ToolStatus::Failed, error.what()});
  }
  return profile;
}

}  // namespace fabric_diag
