#include <algorithm>
#include <set>

#include "report/html_parts.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct PathStop {
  Layer layer = Layer::None;
  std::string title;
  std::string name;  // "": not known
  std::vector<std::string> details;
};

std::vector<std::string> words_of_layer(const Transport& transport, Layer layer) {
  std::vector<std::string> words;
  for (const LibraryWord& word : transport.library) {
    if (word.layer == layer) words.push_back(word.name + " " + word.value);
  }
  return words;
}

PathStop application_stop(const StepInfo& step) {
  const std::string program = step.program.substr(step.program.rfind('/') + 1);
  const bool is_script = program.empty() && step.kind == StepKind::Batch;
  return {Layer::Application,
          "Application",
          step.kind == StepKind::Run ? "the probe alone"
          : is_script                ? "batch script"
                                     : program,
          {step.tasks > 0 ? counted(static_cast<std::uint64_t>(step.tasks), "task") : ""}};
}

PathStop launcher_stop(const Evidence& evidence) {
  const StepInfo& step = evidence.step;
  std::string name = step.kind == StepKind::Mpirun  ? "mpirun"
                     : step.kind == StepKind::Batch ? "sbatch"
                                                    : "srun" + framed(" --mpi=", step.mpi_type);
  if (step.kind == StepKind::Run && evidence.probe) name = evidence.probe->launch_method;
  if (step.kind == StepKind::Inspect && evidence.inspection) {
    const std::string& inspected = evidence.inspection->step;
    name = inspected == "batch" ? "sbatch" : parse_unsigned(inspected) ? "srun" : inspected;
  }
  return {Layer::Launcher, "Launcher", name, {}};
}

PathStop transport_stop(const Transport& transport) {
  PathStop stop{Layer::Transport, "Transport", "", {}};
  for (const LibraryWord& word : transport.library) {
    if (word.layer != Layer::Transport) continue;
    if (stop.name.empty()) {
      stop.name = word.value;
      stop.details.push_back(word.name);
    } else if (word.name == stop.details.front()) {
      stop.name += ", " + word.value;
    } else {
      stop.details.push_back(word.name + " " + word.value);
    }
  }
  const bool wire_known = !transport.routes.empty() && transport.routes[0].wire != Wire::Unknown;
  if (stop.name.empty() && wire_known) stop.name = name_of(transport.routes[0].wire);
  return stop;
}

PathStop device_stop(const Transport& transport) {
  PathStop stop{Layer::Device, "Device", join(transport.devices, ", "), {}};
  for (const Route& route : transport.routes) {
    if (route.wire == Wire::SharedMemory && stop.name.empty()) stop.name = "none: one node";
    stop.details.push_back(
        (transport.routes.size() > 1 ? few_hosts_or_count(route.nodes) + ": " : "") +
        std::string(name_of(route.wire)));
  }
  if (stop.name.empty()) stop.details.clear();
  return stop;
}

Html html_stop(const PathStop& stop, const Report& report) {
  constexpr std::size_t kMostDetails = 3;
  constexpr std::size_t kLongestDetail = 60;
  Severity worst = Severity::Note;
  std::vector<std::string> ids;
  for (const Finding& finding : report.diagnosis.findings) {
    if (finding.layer != stop.layer || finding.severity == Severity::Note) continue;
    worst = std::max(worst, finding.severity);
    if (!is_one_of(name_of(finding.id), ids)) ids.emplace_back(name_of(finding.id));
  }
  Html details;
  for (std::size_t i = 0; i < std::min(stop.details.size(), kMostDetails); ++i) {
    details += html_if_any("<small>{}</small>", clipped(stop.details[i], kLongestDetail));
  }
  std::string blame = ids.empty() ? "" : ids.front();
  if (ids.size() > 1) blame += fmt::format(" +{}", ids.size() - 1);
  const bool needs_traffic = stop.layer >= Layer::Transport && !has_timings(report.evidence);
  const std::string classes = join_filled(
      {stop.name.empty() ? "unknown" : "", ids.empty() ? "" : framed("broken ", name_of(worst))},
      " ");
  return html("<li class=\"{}\"><span class=layer>{}</span><b>{}</b>{}{}</li>\n", classes,
              stop.title,
              !stop.name.empty() ? clipped(stop.name, kLongestDetail)
              : needs_traffic    ? "not measured"
                                 : "unknown",
              details, html_if_any("<span class=blame>&#x25b2; {}</span>", blame));
}

}  // namespace

Html html_path(const Report& report) {
  const Evidence& evidence = report.evidence;
  if (evidence.step.kind == StepKind::Table) return {};
  const Transport& transport = report.diagnosis.transport;
  const PathStop mpi{Layer::Mpi, node_with_nccl(evidence.nodes) != nullptr ? "Library" : "MPI",
                     mpi_in_use(evidence), words_of_layer(transport, Layer::Mpi)};
  Html stops;
  for (const PathStop& stop : {application_stop(evidence.step), launcher_stop(evidence), mpi,
                               transport_stop(transport), device_stop(transport)}) {
    stops += html_stop(stop, report);
  }
  return html("<ol class=path aria-label=\"The path the bytes took\">\n{}</ol>\n", stops);
}

}  // namespace fabric_diag
