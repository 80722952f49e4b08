#include <fmt/core.h>

#include "cli/commands.hpp"
#include "report/render.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/publishing.hpp"
#include "workflows/watch/run_watch.hpp"

namespace fabric_diag {
namespace {

struct ReportOptions {
  std::string folder;
  bool json = false;
  bool html = false;
  bool real_names = false;
};

int render_again(const ReportOptions& options, const std::string& config_file) {
  if (options.json && options.html) throw std::runtime_error("choose either --json or --html");
  const JobFolder folder = JobFolder::open(options.folder);
  const std::string step = step_named_by(folder, options.folder);
  if (const std::string named = step_id_in(options.folder); !named.empty() && named != step) {
    fmt::print(stderr, "fabric-diag: step {} was like step {}, so this is the report in {}\n",
               named, step, folder.public_step(step).string());
  }
  refresh_timeline(folder, step);
  Evidence evidence = folder.load_evidence(step);
  if (!config_file.empty()) evidence.step.config = load_checked_config(config_file);
  Report shown = judge(std::move(evidence));
  if (!options.real_names) shown = publish(folder, std::move(shown), ForHistory::No);
  const auto render = options.json ? render_json : (options.html ? render_html : render_text);
  fmt::print("{}", render(shown));
  return exit_code(shown.diagnosis.verdict);
}

}  // namespace

void declare_report(CommandLine& root) {
  const auto options = std::make_shared<ReportOptions>();
  CommandLine command =
      root.subcommand("report", "Render a step's report again, even while the job runs or hangs");
  command.flag("--json", options->json, "Print report.json instead of report.txt");
  command.flag("--html", options->html, "Print report.html instead of report.txt");
  command.flag("--real-names", options->real_names,
               "Print the owner's view, which is not safe to publish; no file is changed");
  command.required("DIR", options->folder, "A step's folder, or a job's for its last step");
  command.on_run([options](const std::string& config) { return render_again(*options, config); });
}

}  // namespace fabric_diag
