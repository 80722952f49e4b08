#include <fmt/core.h>

#include "cli/commands.hpp"
#include "diagnose/subnet/map_review.hpp"
#include "model/diagnosis.hpp"
#include "report/printable.hpp"
#include "store/subnet/map_file.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/mapping.hpp"

namespace fabric_diag {
namespace {

struct MapOptions {
  std::string output;
  Lines dumps;
  std::string device;
};

void print_map_summary(const FabricMap& map, const std::string& file) {
  std::size_t switches = 0;
  bool has_routes = false;
  for (const MapDevice& device : map.devices) {
    switches += device.is_switch ? 1 : 0;
    has_routes = has_routes || !device.routes.empty();
  }
  fmt::print("saved {} {}, {} and {} in {}\n", switches, switches == 1 ? "switch" : "switches",
             counted(map.devices.size() - switches, "adapter"), counted(map.links.size(), "cable"),
             file);
  if (!has_routes)
    fmt::print("jobs cannot use it without routes: add the output of dump_fts with --from\n");
}

int save_subnet(const MapOptions& options, const std::string& config_file) {
  const std::string file =
      options.output.empty() ? load_checked_config(config_file).fabric.map : options.output;
  if (file.empty()) throw std::runtime_error("give --output, or set fabric.map");
  // What is there and is no map is not ours to replace.
  const bool has_previous = path_exists(file) && !std::filesystem::is_empty(file);
  const FabricMap previous = has_previous ? load_map(file) : FabricMap();
  const FabricMap map =
      options.dumps.empty() ? map_live_subnet(options.device) : map_from_dumps(options.dumps);
  save_map(file, map);

  print_map_summary(map, file);
  const Findings findings = review_map(map, previous);
  for (const Finding& finding : findings) {
    fmt::print("{:<13}  {} ({})\n", name_of(finding.id), printable_line(finding.summary),
               finding.evidence.front());
  }
  return exit_code(findings.empty() ? Verdict::Ok : Verdict::Warning);
}

}  // namespace

void declare_map(CommandLine& root) {
  const auto options = std::make_shared<MapOptions>();
  CommandLine command = root.subcommand("map", "Save an InfiniBand subnet's cables and routes");
  command.option("-o,--output", options->output, "The file to write; by default fabric.map");
  command.option("--from", options->dumps,
                 "Read saved output of ibnetdiscover, dump_fts, ibqueryerrors or OpenSM instead");
  command.option("--device", options->device, "The port to read the subnet through, as mlx5_0:1");
  command.on_run([options](const std::string& config) { return save_subnet(*options, config); });
}

}  // namespace fabric_diag
