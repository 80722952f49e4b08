#include <fmt/core.h>

#include "cli/commands.hpp"
#include "measure/site_map.hpp"
#include "report/render.hpp"
#include "store/subnet/map_file.hpp"
#include "store/tables/table_file.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/publishing.hpp"

namespace fabric_diag {
namespace {

struct AnalyzeOptions {
  std::string file;
  std::string map;
  bool json = false;
  bool html = false;
};

int analyze_table(const AnalyzeOptions& options, const std::string& config_file) {
  if (options.json && options.html) throw std::runtime_error("choose either --json or --html");
  Evidence evidence;
  evidence.step.kind = StepKind::Table;
  evidence.step.request.mode = Mode::Probe;
  evidence.step.config = load_checked_config(config_file);
  ProbeRun& run = evidence.probe.emplace();
  run.outcome = ProbeOutcome::Measured;
  run.timings = load_timing_table(options.file == "-" ? "/dev/stdin" : options.file);
  if (options.map.empty()) {
    SiteMap(evidence.step.config.fabric.map).wire(run.timings);
  } else {
    wire_table(run.timings, load_map(options.map));
  }
  const Report report = judge(std::move(evidence));
  const auto render = options.json ? render_json : (options.html ? render_html : render_text);
  fmt::print("{}", render(report));
  return exit_code(report.diagnosis.verdict);
}

}  // namespace

void declare_analyze(CommandLine& root) {
  const auto options = std::make_shared<AnalyzeOptions>();
  CommandLine command = root.subcommand("analyze", "Judge a saved table of pair timings");
  command.flag("--json", options->json, "Print the report as JSON");
  command.flag("--html", options->html, "Print the report as a page with heat maps");
  command.option("--map", options->map, "Judge over the routes of this map; by default fabric.map");
  command.required("FILE", options->file,
                   "The probe's TSV, the output of mpiGraph or of mpi_latencystress -c, or a "
                   "src,dst,latency,bandwidth table; - for standard input");
  command.on_run([options](const std::string& config) { return analyze_table(*options, config); });
}

}  // namespace fabric_diag
