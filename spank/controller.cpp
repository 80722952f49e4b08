#include "spank/controller.hpp"

#include <slurm/slurm.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace fabric_diag {
namespace {

template <class Reply>
using Owned = std::unique_ptr<Reply, void (*)(Reply*)>;

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

[[noreturn]] void throw_slurm_error(const std::string& question) {
  throw std::runtime_error("cannot ask Slurm for " + question + ": " + slurm_strerror(errno));
}

}  // namespace

StepFacts ask_about_step(std::uint32_t job, std::uint32_t step) {
  slurm_step_id_t id{};
  id.job_id = job;
  id.step_id = step;
  id.step_het_comp = NO_VAL;
  const Owned<slurm_step_layout_t> layout(slurm_job_step_layout_get(&id),
                                          slurm_job_step_layout_free);
  if (!layout) throw_slurm_error("the step's nodes");

  job_info_msg_t* reply = nullptr;
  if (slurm_load_job(&reply, job, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
    throw_slurm_error("the job");
  const Owned<job_info_msg_t> jobs(reply, slurm_free_job_info_msg);
  // The reply holds a whole array, or all components, when this job heads them.
  for (std::uint32_t i = 0; i < jobs->record_count; ++i) {
    const job_info_t& info = jobs->job_array[i];
    if (info.job_id != job) continue;
    return {text_of(layout->node_list), text_of(info.nodes),     text_of(info.name),
            text_of(info.account),      text_of(info.partition), text_of(info.alloc_node),
            text_of(info.work_dir),     info.restart_cnt};
  }
  throw std::runtime_error("Slurm does not know job " + std::to_string(job));
}

double credential_lifetime_seconds() {
  constexpr double kSlurmDefault = 120;
  constexpr const char* kKey = "cred_expire=";
  slurm_conf_t* reply = nullptr;
  if (slurm_load_ctl_conf(0, &reply) != SLURM_SUCCESS) return kSlurmDefault;
  const Owned<slurm_conf_t> conf(reply, slurm_free_ctl_conf);
  const char* setting = conf->authinfo == nullptr ? nullptr : std::strstr(conf->authinfo, kKey);
  const int seconds = setting == nullptr ? 0 : std::atoi(setting + std::strlen(kKey));
  return seconds > 0 ? seconds : kSlurmDefault;
}

}  // namespace fabric_diag
