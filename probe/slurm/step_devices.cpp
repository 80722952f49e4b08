#include "slurm/step_devices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "slurm/commands.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

enum class Per { Node, Socket, Task, Whole };

struct GresRequest {
  std::string name;  // with its type: "gpu:a100"
  std::string count;
  Per per = Per::Node;

  bool is_gpu() const { return name == "gpu" || starts_with(name, "gpu:"); }
};

// Releases write "gres:gpu:a100:2", "gres/gpu:2" or "gres/gpu=2", and may leave a count of 1 out.
std::vector<GresRequest> requests_in(const Variables& record) {
  constexpr std::array<std::pair<const char*, Per>, 5> kFields = {{{"TresPerNode", Per::Node},
                                                                   {"TresPerSocket", Per::Socket},
                                                                   {"TresPerTask", Per::Task},
                                                                   {"TresPerJob", Per::Whole},
                                                                   {"TresPerStep", Per::Whole}}};
  constexpr std::size_t kPrefixBytes = std::string_view("gres/").size();
  std::vector<GresRequest> requests;
  for (const auto& [field, per] : kFields) {
    for (const std::string& entry : split(value_of(record, field), ",")) {
      if (!starts_with(entry, "gres/") && !starts_with(entry, "gres:")) continue;
      std::vector<std::string> parts = split(entry.substr(kPrefixBytes), ":=");
      std::string count = "1";
      // A type may begin with a digit too, as 1g.5gb does.
      if (parts.size() > 1 &&
          parse_unsigned(parts.back().substr(0, parts.back().find_last_not_of("KMGTPkmgtp") + 1))) {
        count = parts.back();
        parts.pop_back();
      }
      if (!parts.empty() && count != "0") requests.push_back({join(parts, ":"), count, per});
    }
  }
  return requests;
}

// Every node of a step has at least one share of what it asks for, so this says if it has no more.
bool is_same_on_each_node(const GresRequest& request, const Variables& step) {
  const std::string nodes = value_of(step, "Nodes");
  return request.per == Per::Node || (request.per == Per::Whole && request.count == nodes) ||
         (request.per == Per::Task && value_of(step, "Tasks") == nodes);
}

// `sole_step` made the requests, and no other step holds a device; null if they are the job's.
StepDevices devices_like(const std::vector<GresRequest>& requests, const Variables* sole_step) {
  StepDevices devices;
  std::map<std::string, std::string> counts;
  for (const GresRequest& request : requests) {
    if (request.is_gpu() && (sole_step == nullptr || !is_same_on_each_node(request, *sole_step))) {
      devices.all_gpus = true;
    } else {
      counts.emplace(request.name, request.per == Per::Whole ? "1" : request.count);
    }
  }
  std::vector<std::string> entries;
  for (const auto& [name, count] : counts) {
    if (!devices.all_gpus || !GresRequest{name, count}.is_gpu()) {
      entries.push_back(fmt::format("{}:{}", name, count));
    }
  }
  devices.gres = requests.empty() ? "none" : join(entries, ",");
  return devices;
}

// 7.0, 7_3.0, or in a step of several components 7.0+1.
bool is_step(const Variables& record, const std::string& step) {
  const std::string id = value_of(record, "StepId");
  const std::string number = id.substr(id.find('.') + 1);
  return number.substr(0, number.find('+')) == step;
}

}  // namespace

bool StepDevices::has_gpus() const { return all_gpus || contains("," + gres, ",gpu:"); }

bool StepDevices::shares_gpus() const {
  return contains("," + gres, ",shard:") || contains("," + gres, ",mps:");
}

// Slurm does not count a step's GPUs by socket. It takes the option to mean that a node must have
// one, and then gives the step all that the job has there. No other option allows uneven nodes.
std::vector<std::string> StepDevices::srun_options() const {
  std::vector<std::string> options;
  if (all_gpus) options.emplace_back("--gpus-per-socket=1");
  if (!gres.empty()) options.push_back("--gres=" + gres);
  return options;
}

void StepDevices::export_to(Variables& environment) const {
  if (!all_gpus && gres.empty()) return;
  drop_device_requests(environment);
  if (all_gpus) environment["SLURM_GPUS_PER_SOCKET"] = "1";
  if (!gres.empty()) environment["SLURM_GRES"] = gres;
}

StepDevices devices_for(const Variables& job, const std::vector<Variables>& steps,
                        const std::string& step) {
  const auto is_application = [&](const Variables& record) { return is_step(record, step); };
  const auto is_rival = [&](const Variables& record) {
    return !is_application(record) && !is_step(record, "batch") && !is_step(record, "extern") &&
           !is_step(record, "interactive") && !requests_in(record).empty();
  };
  const std::vector<GresRequest> of_job = requests_in(job);
  // The id of an array's last task also lists the other tasks' steps.
  if (std::count_if(steps.begin(), steps.end(), is_application) != 1) {
    return of_job.empty() ? StepDevices() : devices_like(of_job, nullptr);
  }
  const Variables& application = *std::find_if(steps.begin(), steps.end(), is_application);
  const std::vector<GresRequest> own = requests_in(application);
  if (own.empty() && of_job.empty()) return {};
  if (own.empty() || std::none_of(steps.begin(), steps.end(), is_rival)) {
    return devices_like(own, &application);
  }
  StepDevices shared = devices_like(of_job.empty() ? own : of_job, nullptr);
  shared.are_in_use = true;
  return shared;
}

StepDevices ask_for_devices(const std::string& job_id, const std::string& step,
                            const Variables& environment, Deadline deadline) {
  const Variables job = job_record(job_id, environment, deadline);
  const std::string steps =
      step.empty() ? "" : scontrol_output({"show", "step", job_id}, environment, deadline);
  return devices_for(job, records_in(steps, "StepId"), step);
}

}  // namespace fabric_diag
