#include "prolog/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "prolog/slurmd.hpp"
#include "report/printable.hpp"
#include "slurm/commands.hpp"
#include "support/processes.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kShellCommandSeconds = 30;
constexpr std::size_t kLargestListingBytes = 64 << 20;
constexpr std::string_view kVerifyReservation = "fabric-diag-verify-";
constexpr const char* kSystemPath = "/usr/bin:/bin:/usr/local/bin";

// Those of a job that the administrator happens to be in, and filters for sinfo.
constexpr std::array kForeignVariables = {"SLURM_JOB*",   "SLURM_STEP*",       "SLURM_NODELIST",
                                          "SLURM_NNODES", "SLURM_HET*",        "SLURM_CLUSTERS",
                                          "SINFO_*",      "SALLOC_RESERVATION"};

std::string take_column(std::string_view& line) {
  const std::string_view column = line.substr(0, line.find('|'));
  line.remove_prefix(std::min(line.size(), column.size() + 1));
  return std::string(column);
}

bool has_any(const NodeState& node, const std::vector<std::string>& flags) {
  return std::any_of(node.flags.begin(), node.flags.end(),
                     [&](const std::string& flag) { return is_one_of(flag, flags); });
}

}  // namespace

bool NodeState::idle() const {
  return has_any(*this, {"idle"}) &&
         std::all_of(flags.begin(), flags.end(), [](const std::string& flag) {
           return is_one_of(flag, {"idle", "cloud", "dynamic_norm", "dynamic_future"});
         });
}

bool NodeState::in_service() const { return in_service_but_for_drain() && !drained(); }

// Other flags only make a job wait: blocked, planned, completing, those of power saving, and
// probably any that a later Slurm adds.
bool NodeState::in_service_but_for_drain() const {
  const bool is_silent = has_any(*this, {"not_responding"}) &&
                         !has_any(*this, {"powering_up", "powering_down", "powered_down"});
  return has_any(*this, {"idle", "mixed", "allocated"}) && !is_silent &&
         !has_any(*this, {"fail", "invalid_reg", "maintenance", "external", "reboot_requested",
                          "reboot_issued"});
}

bool NodeState::reserved() const { return has_any(*this, {"reserved"}); }

bool NodeState::drained() const { return has_any(*this, {"drain"}); }

bool NodeState::drained_by_us() const { return drained() && starts_with(reason, kReasonMark); }

NodeStates parse_node_states(std::string_view listing) {
  NodeStates states;
  for (std::string_view line : split_lines(listing)) {
    if (!contains(line, "|")) continue;
    std::string partition = take_column(line);
    const bool is_default = ends_with(partition, "*");
    if (is_default) partition.pop_back();
    const Nodes nodes = expand_hosts(take_column(line));
    const std::string state = take_column(line);
    const std::vector<std::string> flags = split(take_column(line), "+");
    for (const std::string& name : nodes) {
      NodeState& node = states[name];
      node.state = state;
      node.flags = flags;
      node.reason = line == "none" ? "" : line;
      node.partitions.insert(is_default ? node.partitions.begin() : node.partitions.end(),
                             partition);
    }
  }
  return states;
}

void require_known_nodes(const NodeStates& states, const Nodes& nodes) {
  for (const std::string& node : nodes) {
    if (states.count(node) == 0) throw std::runtime_error("Slurm has no node called " + node);
  }
}

Cluster Cluster::from_shell(const PrologConfig& config) {
  Variables environment;
  for (const auto& variable : environment_for_own_step(current_environment())) {
    if (!name_matches_any(variable.first, kForeignVariables)) environment.insert(variable);
  }
  environment.emplace("PATH", kSystemPath);
  if (!config.slurm_bin_dir.empty()) environment["PATH"].insert(0, config.slurm_bin_dir + ":");
  return {environment, kShellCommandSeconds};
}

Cluster Cluster::from_hook(const PrologConfig& config) {
  std::string folders = config.slurm_bin_dir;
  std::string slurm_conf = value_of(current_environment(), "SLURM_CONF");
  if (const auto slurmd = find_slurmd()) {
    std::error_code ignored;
    const Path program =
        std::filesystem::read_symlink(fmt::format("/proc/{}/exe", *slurmd), ignored);
    if (!program.empty()) folders += ":" + (program.parent_path().parent_path() / "bin").string();
    // A HealthCheckProgram is not given it.
    if (slurm_conf.empty()) slurm_conf = value_of(environment_of(*slurmd), "SLURM_CONF");
  }
  Variables environment{{"PATH", folders + ":" + kSystemPath}};
  if (!slurm_conf.empty()) environment["SLURM_CONF"] = slurm_conf;
  return {environment, config.watchdog_seconds};
}

Command Cluster::command(std::vector<std::string> words) const {
  const auto program = find_program(words.at(0), environment_);
  if (!program) {
    throw std::runtime_error(fmt::format("cannot find {}: set prolog.slurm_bin_dir", words[0]));
  }
  words[0] = *program;
  return {std::move(words), environment_};
}

std::string Cluster::ask(std::vector<std::string> words) const {
  const std::string line = shell_line(words);
  Captured result =
      capture(command(std::move(words)), Deadline::in(seconds_), kLargestListingBytes);
  if (result.success()) return std::move(result.output);
  throw std::runtime_error(
      fmt::format("`{}` {}", clipped(line, 200),
                  result.status ? "failed: " + printable_line(clipped(trim(result.output), 300))
                                : fmt::format("gave no answer in {:g} s", seconds_)));
}

NodeStates Cluster::node_states() const {
  return parse_node_states(
      ask({"sinfo", "--all", "--local", "--noheader",
           "--Format=Partition:0|,NodeList:0|,StateLong:0|,StateComplete:0|,Reason:0"}));
}

void Cluster::drain(const std::string& node, const std::string& reason) const {
  ask({"scontrol", "update", "NodeName=" + node, "State=DRAIN", "Reason=" + reason});
}

void Cluster::undrain(const std::string& node) const {
  ask({"scontrol", "update", "NodeName=" + node, "State=UNDRAIN"});
}

std::string Cluster::reserve_for_verify(const Nodes& nodes, int minutes) const {
  std::string name = fmt::format("{}{}-{}", kVerifyReservation, std::time(nullptr), ::getpid());
  ask({"scontrol", "create", "reservation", "ReservationName=" + name, "Users=root",
       "StartTime=now", fmt::format("Duration={}", minutes), "Flags=IGNORE_JOBS",
       "Nodes=" + fold_hosts(nodes)});
  return name;
}

void Cluster::release(const std::string& reservation) const {
  ask({"scontrol", "delete", "ReservationName=" + reservation});
}

bool Cluster::is_being_verified(const std::string& node) const {
  constexpr std::string_view kNodesKey = "Nodes=";
  for (const std::string& line :
       split(ask({"scontrol", "--oneliner", "show", "reservation"}), "\n")) {
    if (!starts_with(line, fmt::format("ReservationName={}", kVerifyReservation)) ||
        !contains(line, " State=ACTIVE")) {
      continue;
    }
    for (const std::string& word : split(line, " ")) {
      if (starts_with(word, kNodesKey) &&
          is_one_of(node, expand_hosts(word.substr(kNodesKey.size())))) {
        return true;
      }
    }
  }
  // A patrol has no reservation.
  return !trim(ask({"squeue", "--all", "--noheader", "--format=%i", "--user=root",
                    "--nodelist=" + node, "--states=RUNNING,CONFIGURING",
                    fmt::format("--name={}", kVerifyJob)}))
              .empty();
}

}  // namespace fabric_diag
