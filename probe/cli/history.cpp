#include <fmt/core.h>

#include "cli/commands.hpp"
#include "model/diagnosis.hpp"
#include "prolog/site_history.hpp"
#include "prolog/trust.hpp"
#include "report/history/phrases.hpp"
#include "report/history/render.hpp"
#include "report/printable.hpp"
#include "step/terminal.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct HistoryOptions {
  std::vector<std::string> nodes;
  bool json = false;
  bool quiet = false;
  std::string page_file;
  std::string prometheus_file;
};

// The history is most wanted when the cluster is in trouble.
NodeStates states_if_slurm_answers(const Config& config) {
  try {
    return Cluster::from_shell(config.prolog).node_states();
  } catch (const std::exception& error) {
    tell_user(
        fmt::format("fabric-diag: without Slurm's list of nodes, none is promoted, and those that "
                    "no record names are missing: {}\n",
                    printable_line(error.what())));
    return {};
  }
}

int run_history(HistoryOptions options, const std::string& config_file) {
  const Config config = load_trusted_config(config_file);
  const Nodes nodes = node_names(join(options.nodes, ","));
  if (nodes.empty() && options.page_file.empty()) options.page_file = config.history.page_file;
  if (nodes.empty() && options.prometheus_file.empty())
    options.prometheus_file = config.history.prometheus_file;
  if (!nodes.empty() && !options.prometheus_file.empty())
    throw std::runtime_error("the metrics are of the whole site: name no nodes with --prometheus");

  SiteHistory site(config);
  const NodeStates states = states_if_slurm_answers(config);
  site.update(states);
  const history::SiteView view =
      site.answer({{nodes.begin(), nodes.end()}, !options.page_file.empty(), {}, {}}, states);
  if (options.json) {
    fmt::print("{}", site_json(view));
  } else if (!options.quiet) {
    fmt::print("{}", nodes.empty() ? site_text(view) : story_text(view));
  } else if (!view.promoted.empty() || view.intake.set_aside + view.intake.left > 0) {
    for (const std::string& line : intake_phrases(view)) fmt::print("{}\n", printable_line(line));
  }
  if (!options.page_file.empty()) write_atomically(options.page_file, site_page(view), 0644);
  if (!options.prometheus_file.empty()) {
    const ReadableByAll mask;
    write_atomically(options.prometheus_file, site_metrics(view), 0644);
  }
  return site.had_trouble() ? exit_code(Verdict::Incomplete) : 0;
}

}  // namespace

void declare_history(CommandLine& root) {
  const auto options = std::make_shared<HistoryOptions>();
  CommandLine command = root.subcommand("history", "Rank the site's parts by all jobs' evidence");
  command.option("NODES", options->nodes, "Tell the story of these nodes instead");
  command.flag("--json", options->json, "Print JSON instead of text");
  command.option("--html", options->page_file, "Also write this page");
  command.option("--prometheus", options->prometheus_file, "Also write this Prometheus textfile");
  command.flag("--quiet", options->quiet, "Print only what is promoted, set aside or left");
  command.on_run([options](const std::string& config) { return run_history(*options, config); });
}

}  // namespace fabric_diag
