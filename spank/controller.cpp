#include "spank/controller.hpp"

#include <slurm/slurm.h>
#include <slurm/slurmdb.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>

// Weak, so that a later release which lacks one can still load the plugin.
#pragma weak slurm_load_job
#pragma weak slurm_free_job_info_msg
#pragma weak slurm_job_step_layout_get
#pragma weak slurm_job_step_layout_free
#pragma weak slurm_get_job_steps
#pragma weak slurm_free_job_step_info_response_msg

// srun's copy of slurm.conf.
extern "C" slurm_conf_t slurm_conf __attribute__((weak));
extern "C" slurmdb_cluster_rec_t* working_cluster_rec __attribute__((weak));

namespace fabric_diag {
namespace {

template <class Reply>
using Owned = std::unique_ptr<Reply, void (*)(Reply*)>;

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

[[noreturn]] void throw_slurm_error(const std::string& question) {
  throw std::runtime_error("cannot ask Slurm for " + question + ": " + slurm_strerror(errno));
}

slurm_step_id_t id_of(std::uint32_t job, std::uint32_t step = NO_VAL) {
  slurm_step_id_t id{};
  id.job_id = job;
  id.step_id = step;
  id.step_het_comp = NO_VAL;
  return id;
}

// All that differs between Slurm's releases.
constexpr std::uint16_t kShown = SHOW_ALL | SHOW_LOCAL;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
int load_job(job_info_msg_t** reply, std::uint32_t job) {
  return slurm_load_job(reply, id_of(job), kShown);
}
#else
int load_job(job_info_msg_t** reply, std::uint32_t job) {
  return slurm_load_job(reply, job, kShown);
}
#endif

int load_step(job_step_info_response_msg_t** reply, slurm_step_id_t id) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  return slurm_get_job_steps(&id, reply, kShown);
#else
  return slurm_get_job_steps(0, id.job_id, id.step_id, reply, kShown);
#endif
}

// The reply holds a whole array, or all components, when this job heads them.
Owned<job_info_msg_t> load_jobs(std::uint32_t job) {
  job_info_msg_t* reply = nullptr;
  if (load_job(&reply, job) != SLURM_SUCCESS) throw_slurm_error("the job");
  return {reply, slurm_free_job_info_msg};
}

const job_info_t& job_in(const job_info_msg_t& jobs, std::uint32_t job) {
  for (std::uint32_t i = 0; i < jobs.record_count; ++i) {
    if (jobs.job_array[i].job_id == job) return jobs.job_array[i];
  }
  throw std::runtime_error("Slurm does not know job " + std::to_string(job));
}

std::uint64_t node_megabytes(const job_info_t& job) {
  if (job.pn_min_memory >= NO_VAL64) return 0;
  if ((job.pn_min_memory & MEM_PER_CPU) == 0) return job.pn_min_memory;
  return (job.pn_min_memory & ~MEM_PER_CPU) * job.num_cpus / std::max(job.num_nodes, 1U);
}

std::optional<StepFacts> facts_of(const job_info_t& job, std::uint32_t step) {
  slurm_step_id_t id = id_of(job.job_id, step);
  const Owned<slurm_step_layout_t> layout(slurm_job_step_layout_get(&id),
                                          slurm_job_step_layout_free);
  if (!layout) return std::nullopt;
  return StepFacts{job.job_id,
                   text_of(layout->node_list),
                   layout->node_cnt,
                   layout->task_cnt,
                   text_of(job.nodes),
                   text_of(job.name),
                   text_of(job.account),
                   text_of(job.partition),
                   text_of(job.alloc_node),
                   text_of(job.work_dir),
                   job.restart_cnt,
                   node_megabytes(job),
                   job.het_job_id,
                   job.het_job_offset};
}

std::vector<StepFacts> load_parts(std::uint32_t job, std::uint32_t step, bool all_components) {
  Owned<job_info_msg_t> jobs = load_jobs(job);
  const std::uint32_t leader = all_components ? job_in(*jobs, job).het_job_id : 0;
  if (leader != 0 && leader != job) jobs = load_jobs(leader);
  std::vector<StepFacts> parts;
  for (std::uint32_t i = 0; i < jobs->record_count; ++i) {
    const job_info_t& one = jobs->job_array[i];
    if (leader == 0 && one.job_id != job) continue;
    if (auto facts = facts_of(one, step)) parts.push_back(std::move(*facts));
  }
  if (parts.empty()) throw_slurm_error("the step's nodes");
  return parts;
}

double load_age_seconds(std::uint32_t job, std::uint32_t step) {
  job_step_info_response_msg_t* reply = nullptr;
  if (load_step(&reply, id_of(job, step)) != SLURM_SUCCESS) throw_slurm_error("the step's age");
  const Owned<job_step_info_response_msg_t> steps(reply, slurm_free_job_step_info_response_msg);
  time_t age = 0;
  for (std::uint32_t i = 0; i < steps->job_step_count; ++i) {
    const job_step_info_t& one = steps->job_steps[i];
    // With a step manager, the reply holds all the job's steps.
    if (one.step_id.job_id == job && one.step_id.step_id == step) age = std::max(age, one.run_time);
  }
  return static_cast<double>(age);
}

// Slurm's calls retry for minutes, and the application's launch needs no controller.
template <class Question>
auto ask_by(Deadline deadline, Question question) {
  std::packaged_task<decltype(question())()> task([question] {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
    return question();
  });
  auto answer = task.get_future();
  std::thread(std::move(task)).detach();
  if (answer.wait_for(std::chrono::duration<double>(deadline.seconds_left())) !=
      std::future_status::ready) {
    throw std::runtime_error("Slurm's controller did not answer in time");
  }
  return answer.get();
}

}  // namespace

std::vector<StepFacts> ask_about_step(std::uint32_t job, std::uint32_t step, bool all_components,
                                      Deadline deadline) {
  return ask_by(deadline, [=] { return load_parts(job, step, all_components); });
}

std::string ask_for_work_dir(std::uint32_t job) {
  return text_of(job_in(*load_jobs(job), job).work_dir);
}

double ask_for_step_age(std::uint32_t job, std::uint32_t step, Deadline deadline) {
  const double asked = monotonic_seconds();
  const double age = ask_by(deadline, [=] { return load_age_seconds(job, step); });
  return age + monotonic_seconds() - asked;
}

std::string other_cluster() {
  const bool is_set = &working_cluster_rec != nullptr && working_cluster_rec != nullptr;
  return is_set ? text_of(working_cluster_rec->name) : "";
}

bool site_has_task_prolog() {
  return &slurm_conf != nullptr && !text_of(slurm_conf.task_prolog).empty();
}

bool site_may_have_gpus() {
  return &slurm_conf == nullptr ||
         text_of(slurm_conf.gres_plugins).find("gpu") != std::string::npos;
}

std::string srun_port_range() {
  const std::uint16_t* const range = &slurm_conf == nullptr ? nullptr : slurm_conf.srun_port_range;
  return range == nullptr || range[0] == 0
             ? ""
             : std::to_string(range[0]) + "-" + std::to_string(range[1]);
}

double credential_lifetime_seconds() {
  constexpr double kSlurmDefault = 120;
  constexpr const char* kKey = "cred_expire=";
  const char* const settings = &slurm_conf == nullptr ? nullptr : slurm_conf.authinfo;
  const char* const setting = settings == nullptr ? nullptr : std::strstr(settings, kKey);
  const int seconds = setting == nullptr ? 0 : std::atoi(setting + std::strlen(kKey));
  return seconds > 0 ? seconds : kSlurmDefault;
}

bool site_schedules_memory() {
  constexpr unsigned int kMemory = 0x10;  // CR_MEMORY, and later SELECT_MEMORY
  return &slurm_conf == nullptr || (slurm_conf.select_type_param & kMemory) != 0;
}

}  // namespace fabric_diag
