#include "prolog/own_job.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>

#include "prolog/trust.hpp"
#include "report/printable.hpp"
#include "step/interruption.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/checked_config.hpp"
#include "workflows/publishing.hpp"
#include "workflows/step_watch.hpp"

namespace fabric_diag {
namespace {

// It prints its environment between NULs, and ends when its input does.
constexpr const char* kHolder = R"(printf '\0' && env -0 && printf '\0' && read -r _; exit 0)";
constexpr std::string_view kEnvironmentEnd("\0\0", 2);
constexpr double kReleaseSeconds = 15;
// Nodes may have to boot, and their Prolog to run, after they are granted.
constexpr double kReadySeconds = 60;

std::vector<std::string> salloc_words(const JobWanted& wanted) {
  std::vector<std::string> words{"salloc",
                                 "--quiet",
                                 "--job-name=" + wanted.name,
                                 "--partition=" + wanted.partition,
                                 "--nodelist=" + fold_hosts(wanted.nodes),
                                 fmt::format("--nodes={}", wanted.nodes.size()),
                                 fmt::format("--time={}", wanted.minutes),
                                 fmt::format("--immediate={}", wanted.wait_seconds)};
  if (wanted.exclusive) words.emplace_back("--exclusive");
  if (wanted.yields) words.emplace_back("--nice=2147483645");  // the most that Slurm takes
  if (!wanted.reservation.empty()) words.push_back("--reservation=" + wanted.reservation);
  words.insert(words.end(), {"/bin/sh", "-c", kHolder});
  return words;
}

}  // namespace

OwnJob::OwnJob(const Cluster& cluster, const JobWanted& wanted) {
  Pipe input;
  Pipe output;
  salloc_ = std::make_unique<Child>(
      cluster.command(salloc_words(wanted)),
      ChildSetup{input.read_end.get(), output.write_end.get(), output.write_end.get()});
  output.write_end.close();
  hold_ = std::move(input.write_end);
  output_ = std::move(output.read_end);

  std::string said;
  const Deadline deadline = Deadline::in(wanted.wait_seconds + kReadySeconds);
  for (pollfd watched{output_.get(), POLLIN, 0}; !contains(said, kEnvironmentEnd);) {
    const bool ended = ::poll(&watched, 1, 200) > 0 && !read_some(output_.get(), said);
    if (!ended && !interrupted() && !deadline.passed()) continue;
    salloc_->signal(SIGTERM);  // which withdraws the request
    salloc_->wait(Deadline::in(kReleaseSeconds));
    throw std::runtime_error(fmt::format("cannot allocate {}: {}", fold_hosts(wanted.nodes),
                                         interrupted() ? "interrupted"
                                         : ended       ? printable_line(trim(said))
                                                       : "the nodes did not become ready"));
  }
  std::vector<const char*> entries;
  for (const char* entry = said.c_str() + said.find('\0') + 1; *entry != '\0';
       entry += std::string_view(entry).size() + 1) {
    entries.push_back(entry);
  }
  entries.push_back(nullptr);
  environment_ = variables_from(entries.data());
}

OwnJob::~OwnJob() {
  hold_.close();
  salloc_->wait(Deadline::in(kReleaseSeconds));
}

Config load_config_for_own_jobs(const std::string& named) {
  load_trusted_config(named);
  Config config = load_checked_config(named);
  config.policy = {};
  return config;
}

OwnProbe probe_own_job(const OwnJob& job, const AllocationOptions& options, const Config& config) {
  Variables environment = job.environment();
  environment.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"}, {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}});
  const PlannedRun planned = plan_in_allocation(options, config, environment);
  const JobFolder folder = JobFolder::create(reports_parent(planned.step), planned.step.job);
  const std::string step = probe_in_allocation(planned, folder);
  Report report = judge(folder.load_evidence(step));
  publish(folder, report, ForHistory::No);
  const std::string& problem = folder.files().problem();
  if (!problem.empty()) return {std::move(report), "none: " + problem, {}};
  return {std::move(report),
          (folder.public_step(step) / "report.html").lexically_normal(),
          {folder.public_folder(), folder.private_folder()}};
}

std::string common_partition(const NodeStates& states, const Nodes& nodes) {
  for (const std::string& partition : states.at(nodes.at(0)).partitions) {
    const auto is_in_it = [&](const std::string& node) {
      return is_one_of(partition, states.at(node).partitions);
    };
    if (std::all_of(nodes.begin(), nodes.end(), is_in_it)) return partition;
  }
  throw std::runtime_error(fmt::format("no partition holds all of {}", fold_hosts(nodes)));
}

}  // namespace fabric_diag
