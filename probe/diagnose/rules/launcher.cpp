// launcher-mismatch, and PMIx ends that cannot agree, as far as they show before a launch
#include "diagnose/rules/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/rules/rules.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool configured_with(const StackFacts& facts, std::initializer_list<std::string_view> options) {
  return std::any_of(options.begin(), options.end(),
                     [&](std::string_view option) { return contains(facts.configure, option); });
}

PmiSupport open_mpi_pmi(const StackFacts& facts) {
  if (facts.version[0] >= 5) return {{"pmix"}, true};
  if (facts.components.empty()) return {{"pmix", "pmi2"}, false};
  // Slurm's PMI-1 library needs no plugin, so it works under any.
  if (facts.has_component("pmix", "s1") || facts.has_component("pmix", "cray")) return {};
  PmiSupport support{{}, true};
  const auto clients = facts.components.find("pmix");
  for (const std::string& name : clients == facts.components.end() ? Lines() : clients->second) {
    const bool pmix = starts_with(name, "pmix") || starts_with(name, "ext");
    if (pmix && support.types.empty()) support.types.emplace_back("pmix");
  }
  if (facts.has_component("pmix", "s2")) support.types.emplace_back("pmi2");
  return support;
}

PmiSupport mpich_pmi(const StackFacts& facts) {
  if (facts.configure.empty()) return {{"pmi2", "pmix"}, false};
  if (configured_with(facts, {"pmi=slurm", "pmilib=slurm", "pm=slurm", "pmi=cray"})) return {};
  if (configured_with(facts, {"pmi=pmix", "pmilib=pmix"})) return {{"pmix"}, false};
  if (configured_with(facts, {"--with-pmix"})) return {{"pmix", "pmi2"}, false};
  return {{"pmi2"}, true};
}

PmiSupport intel_pmi(const NodeSnapshot& node) {
  const std::string library = value_of(node.environment, "I_MPI_PMI_LIBRARY");
  if (contains(library, "libpmix") || value_of(node.environment, "I_MPI_PMI") == "pmix") {
    return {{"pmix"}, false};
  }
  if (contains(library, "libpmi2")) return {{"pmi2"}, true};
  return library.empty() ? PmiSupport{{"pmi2"}, false} : PmiSupport();
}

Findings srun_mismatch(const Case& job, const NodeCase& one) {
  const std::string offered = pmi_offered(job.evidence.step, one.node);
  const PmiSupport support = pmi_support(one);
  if (!is_one_of(offered, {"none", "pmi2", "pmix"})) return {};
  if (is_one_of(offered, support.types) || (!support.certain && support.types.empty())) return {};
  return {make_finding(
      FindingId::LauncherMismatch, support.certain ? Severity::Fault : Severity::Warning,
      Layer::Launcher,
      fmt::format("`srun --mpi={}` cannot start the application's {}", offered,
                  name_of(one.node.mpi.family)),
      {fmt::format("this build speaks {}; each task would abort, or run alone as rank 0 of 1",
                   support.types.empty() ? "none of Slurm's PMIs" : join(support.types, " or "))},
      launch_advice(job, one))};
}

// Whether the mpirun that started the step is Open MPI's; empty when that cannot be told.
std::optional<bool> launched_by_open_mpi(const StepInfo& step, const MpiStack& mpi) {
  if (!step.launcher_daemon.empty()) return !contains(step.launcher_daemon, "hydra");
  // Where both lie in one folder, as mpirun and mpirun.mpich do, the user may have typed either.
  const auto folder = [](const std::string& path) { return path.substr(0, path.rfind('/')); };
  const bool both_at_hand =
      !mpi.own_launcher.empty() && folder(mpi.own_launcher) == folder(mpi.launcher.path);
  if (mpi.launcher_family == MpiFamily::Unknown || both_at_hand) return std::nullopt;
  return mpi.launcher_family == MpiFamily::OpenMpi;
}

Findings mpirun_mismatch(const Case& job, const NodeCase& one) {
  const MpiStack& mpi = one.node.mpi;
  const auto by_open_mpi = launched_by_open_mpi(job.evidence.step, mpi);
  if (mpi.family == MpiFamily::Unknown || !by_open_mpi) return {};
  const auto mismatch = [&](Severity severity, std::string_view theirs, std::string_view ours) {
    return Findings{make_finding(
        FindingId::LauncherMismatch, severity, Layer::Launcher,
        fmt::format("mpirun is {}, but the application links {}", theirs, ours),
        {"each process of " + mpi.library.path + " would abort, or run alone as rank 0 of 1"},
        mpi.own_launcher.empty() ? "load the MPI module that the application was built with"
                                 : "start it with " + mpi.own_launcher)};
  };
  // MPICH and its descendants all speak to each other's Hydra.
  const bool open_mpi = mpi.family == MpiFamily::OpenMpi;
  if (open_mpi != *by_open_mpi) {
    return mismatch(Severity::Fault, open_mpi ? "MPICH's Hydra" : "Open MPI's",
                    name_of(mpi.family));
  }
  const SoftwareProfile* profile = profile_of(job.evidence, one.node);
  if (!open_mpi || mpi.launcher_family != mpi.family || profile == nullptr) return {};
  const int theirs = version_in(profile->launcher_version)[0];
  const int ours = one.facts->version[0];
  if (theirs == 0 || ours == 0 || theirs == ours) return {};
  return mismatch(Severity::Warning, fmt::format("Open MPI {}'s", theirs),
                  fmt::format("Open MPI {}", ours));
}

}  // namespace

PmiSupport pmi_support(const NodeCase& one) {
  switch (one.node.mpi.family) {
    case MpiFamily::OpenMpi:
      return open_mpi_pmi(*one.facts);
    case MpiFamily::Mpich:
      return mpich_pmi(*one.facts);
    case MpiFamily::IntelMpi:
      return intel_pmi(one.node);
    default:
      return {};
  }
}

std::string pmi_offered(const StepInfo& step, const NodeSnapshot& node) {
  if (!step.mpi_type.empty()) return starts_with(step.mpi_type, "pmix") ? "pmix" : step.mpi_type;
  if (node.tasks.empty()) return "";
  const auto is_set = [&](const char* name) { return node.environment.count(name) != 0; };
  if (is_set("PMIX_RANK")) return "pmix";
  if (is_set("PMI_FD")) return "pmi2";
  return is_set("PMI_RANK") || is_set("PMI_CONTROL_PORT") ? "" : "none";
}

std::string launch_advice(const Case& job, const NodeCase& one) {
  const StepInfo& step = job.evidence.step;
  for (const std::string& type : pmi_support(one).types) {
    const bool available =
        step.mpi_types_offered.empty() || is_one_of(type, step.mpi_types_offered);
    if (available && type != pmi_offered(step, one.node)) {
      return fmt::format("start it with `srun --mpi={}`", type);
    }
  }
  return "start it with the mpirun of the MPI that it was built with";
}

Findings judge_launcher(const Case& job) {
  const StepInfo& step = job.evidence.step;
  return on_each_node(job, [&](const NodeCase& one) -> Findings {
    if (one.node.mpi.source != MpiSource::Application) return {};
    if (step.kind == StepKind::Mpirun) return mpirun_mismatch(job, one);
    const bool shown_to_work = job.mpi_worked && job.probe->launched_like_application;
    if (step.kind != StepKind::Srun || step.tasks < 2 || shown_to_work) return {};
    return srun_mismatch(job, one);
  });
}

Findings judge_pmix_security(const Case& job) {
  // A probe that ran has the last word, whichever way.
  if (job.probe != nullptr && job.probe->outcome != ProbeOutcome::NotRun) return {};
  return on_each_node(job, [](const NodeCase& one) -> Findings {
    const Setting client = variable_setting(one.node, "PMIX_MCA_psec");
    const Setting server = variable_setting(one.node, "PMIX_SECURITY_MODE");
    const Lines modes = server.names();
    const auto accepted = [&](const std::string& mode) { return client.allows(mode); };
    if (modes.empty() || std::any_of(modes.begin(), modes.end(), accepted)) return {};
    return {make_finding(FindingId::StartupFailure, Severity::Warning, Layer::Launcher,
                         "the PMIx client and Slurm's server share no security mode",
                         {fmt::format("{}, but the server offers {}", client.text(), server.value)},
                         client.change_to(modes.front()))};
  });
}

}  // namespace fabric_diag
