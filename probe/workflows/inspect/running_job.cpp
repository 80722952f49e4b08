#include "workflows/inspect/running_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "slurm/commands.hpp"
#include "step/plan.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kControllerSeconds = 30;

[[noreturn]] void throw_unknown_job(const std::string& id) {
  throw std::runtime_error(fmt::format("Slurm knows no job {}: it has finished, or never was", id));
}

// As squeue prints it.
std::string listed_id(const Variables& record) {
  const auto field = [&](const char* key) { return value_of(record, key); };
  if (record.count("HetJobOffset") != 0) return field("HetJobId") + "+" + field("HetJobOffset");
  if (record.count("ArrayTaskId") != 0) return field("ArrayJobId") + "_" + field("ArrayTaskId");
  return field("JobId");
}

const Variables& record_named(const std::vector<Variables>& records, const std::string& id) {
  // An array's id is also the job id of its last task, which is seldom the one meant.
  if (records.size() > 1 && value_of(records.front(), "ArrayJobId") == id) {
    throw std::runtime_error(
        fmt::format("job {0} is an array: name one of its tasks as squeue does, such as {0}_{1}",
                    id, parse_unsigned(value_of(records.back(), "ArrayTaskId")).value_or(1)));
  }
  for (const Variables& record : records) {
    if (listed_id(record) == id || value_of(record, "JobId") == id) return record;
  }
  // The tasks of an array that have yet to start share one record.
  if (records.size() == 1 && value_of(records.front(), "JobState") == "PENDING") {
    return records.front();
  }
  throw_unknown_job(id);
}

void check_inspectable(const Variables& record, const std::string& id, uid_t user) {
  const std::string owner = value_of(record, "UserId");
  if (!ends_with(owner, fmt::format("({})", user))) {
    throw std::runtime_error(
        fmt::format("job {} belongs to another user, {}; only its owner and root can inspect it",
                    id, owner.substr(0, owner.find('('))));
  }
  const std::string state = value_of(record, "JobState");
  if (state == "RUNNING") return;
  const bool waits = is_one_of(state, {"PENDING", "CONFIGURING", "SUSPENDED", "STOPPED"});
  throw std::runtime_error(
      waits ? fmt::format("job {} is not running: it is {}", id, to_lower(state))
            : fmt::format("job {} is not running: it has finished ({})", id, to_lower(state)));
}

std::string checked_job_id(const std::string& name) {
  std::string id = name.substr(0, name.find('.'));
  const std::size_t mark = id.find_first_of("_+");
  const bool valid = id.find_first_not_of("0123456789_+") == std::string::npos &&
                     parse_unsigned(id.substr(0, mark)).value_or(0) > 0 &&
                     (mark == std::string::npos || parse_unsigned(id.substr(mark + 1)));
  if (!valid) {
    throw std::runtime_error(fmt::format(
        "'{}' is not a job id; give one as squeue prints it, such as 4711, 4711_3 or 4711+1",
        name));
  }
  return id;
}

std::string ask_about_job(std::vector<std::string> words, const std::string& id,
                          const Variables& environment) {
  const auto program = find_program(words.front(), environment);
  if (!program) throw std::runtime_error("there is no " + words.front() + " on PATH");
  words.front() = *program;
  Captured answer =
      capture({words, environment}, Deadline::in(kControllerSeconds), kLargestFileBytes);
  if (!answer.success() && !contains(answer.output, "Invalid job id") &&
      !contains(answer.output, "not found")) {
    throw std::runtime_error(fmt::format("cannot ask Slurm about job {}: {}", id,
                                         answer.status ? trim(answer.output) : "no answer"));
  }
  return std::move(answer.output);
}

// The user may be inside another allocation, whose variables srun would read as options.
Variables without_other_job(Variables environment) {
  for (auto entry = environment.begin(); entry != environment.end();) {
    const std::string& name = entry->first;
    const bool of_job = (starts_with(name, "SLURM_") || starts_with(name, "SRUN_")) &&
                        !name_matches_any(name, kWaysToSlurm);
    entry = of_job ? environment.erase(entry) : ++entry;
  }
  return environment_for_own_step(std::move(environment));
}

}  // namespace

RunningJob running_job_in(std::string_view shown, const std::string& name, uid_t user) {
  const std::string id = checked_job_id(name);
  const std::vector<Variables> records = records_in(shown, "JobId");
  const Variables& record = record_named(records, id);
  check_inspectable(record, id, user);

  const auto field = [&](const char* key) {
    const std::string value = value_of(record, key);
    return value == "(null)" ? "" : value;
  };
  const auto up_to = [](char end, const std::string& text) {
    return text.substr(0, text.find(end));
  };
  RunningJob job{{},
                 field("HetJobId"),
                 field("HetJobOffset"),
                 name.substr(std::min(name.size(), id.size() + 1)),
                 devices_for(record, {}, "")};
  JobIdentity& identity = job.identity;
  identity.id = field("JobId");
  identity.restarts = static_cast<int>(parse_unsigned(field("Restarts")).value_or(0));
  identity.name = field("JobName");
  identity.user = up_to('(', field("UserId"));
  identity.account = field("Account");
  identity.partition = field("Partition");
  identity.submit_host = up_to(':', field("AllocNode:Sid"));
  identity.work_dir = field("WorkDir");
  identity.nodes = expand_hosts(field("NodeList"));
  return job;
}

JobOwner find_owner(const std::string& name, const Variables& environment) {
  const std::string id = checked_job_id(name);
  Variables unfiltered;
  for (const auto& entry : environment) {
    if (!starts_with(entry.first, "SQUEUE_")) unfiltered.insert(entry);
  }
  const std::string listed =
      ask_about_job({"squeue", "--noheader", "--all", "--states=all", "--format=%U %G",
                     "--jobs=" + id.substr(0, id.find_first_of("_+"))},
                    id, unfiltered);
  for (const std::string_view line : split_lines(listed)) {
    const std::vector<std::string> words = split(line, " ");
    const auto user = words.size() == 2 ? parse_unsigned(words[0]) : std::nullopt;
    const auto group = user ? parse_unsigned(words[1]) : std::nullopt;
    if (user && group) return JobOwner{static_cast<uid_t>(*user), static_cast<gid_t>(*group)};
  }
  throw_unknown_job(id);
}

RunningJob find_running_job(const std::string& name, const Variables& environment) {
  const std::string id = checked_job_id(name);
  RunningJob job = running_job_in(ask_about_job({"scontrol", "show", "job", id}, id, environment),
                                  name, ::getuid());
  job.identity.home = value_of(environment, "HOME");
  return job;
}

// The probe's srun line, with another task.
Command command_in_job(const RunningJob& job, const std::vector<std::string>& nodes,
                       const std::string& subcommand) {
  ProbePlan plan;
  plan.job_id = job.first_component.empty() ? job.identity.id : job.first_component;
  plan.nodes = nodes;
  plan.devices = job.devices;
  plan.tasks = static_cast<int>(plan.nodes.size());
  plan.environment = without_other_job(current_environment());
  plan.srun = find_program("srun", plan.environment).value_or("");
  if (plan.srun.empty()) throw std::runtime_error("there is no srun on PATH");
  Command command = launch_commands(plan, {"none", "", false}, AgentJob::Survey).step;
  std::vector<std::string>& words = command.arguments;
  words.erase(std::find(words.begin(), words.end(), installed_command().string()), words.end());
  if (!job.component.empty()) words.push_back("--het-group=" + job.component);
  words.insert(words.end(),
               {"--chdir=/", installed_command(), subcommand, "--job=" + job.identity.id});
  if (!job.first_component.empty()) words.push_back("--job=" + job.first_component);
  return command;
}

}  // namespace fabric_diag
