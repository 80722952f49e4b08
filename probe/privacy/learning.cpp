#include "privacy/learning.hpp"

#include "privacy/matchers.hpp"
#include "privacy/variables.hpp"
#include "privacy/vocabulary.hpp"
#include "privacy/word_filter.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fabric_diag::privacy {
namespace {

std::vector<const NodeSnapshot*> all_snapshots(const Evidence& evidence) {
  std::vector<const NodeSnapshot*> snapshots;
  snapshots.reserve(evidence.nodes.size());
  for (const NodeSnapshot& node : evidence.nodes) snapshots.push_back(&node);
  if (evidence.probe) {
    for (const NodeSnapshot& node : evidence.probe->nodes) snapshots.push_back(&node);
  }
  return snapshots;
}

void learn_modules(const std::vector<const NodeSnapshot*>& snapshots, AliasBook& book) {
  const std::vector<std::string>* previous = nullptr;
  for (const NodeSnapshot* node : snapshots) {
    if (previous != nullptr && *previous == node->modules) continue;
    previous = &node->modules;
    for (const std::string& module : node->modules) {
      for (const std::string& part : split(module, "/")) {
        const std::vector<std::string> pieces = split(part, "-_.+");
        const auto is_known = [](const auto& piece) {
          return is_public_word(piece, Words::Software);
        };
        if (!std::all_of(pieces.begin(), pieces.end(), is_known)) continue;
        book.keep(part);
        for (const std::string& piece : pieces) book.keep(piece);
      }
    }
  }
}

void avoid_real_names(const Evidence& evidence, const std::vector<const NodeSnapshot*>& snapshots,
                      AliasBook& book) {
  const JobIdentity& job = evidence.step.job;
  for (const std::string& name :
       {job.name, job.user, job.account, job.partition, job.cluster, job.submit_host}) {
    book.avoid(name);
  }
  for (const std::string& path : {job.home, job.work_dir, evidence.step.program}) {
    for (const std::string& part : split(path, "/")) book.avoid(part);
  }
  for (const NodeSnapshot* node : snapshots) {
    book.avoid(node->system.hostname);
    for (const std::string& name : node->switches) book.avoid(name);
    for (const NetInterface& interface : node->interfaces) book.avoid(interface.name);
  }
}

void learn_nodes(const Evidence& evidence, const std::vector<const NodeSnapshot*>& snapshots,
                 AliasBook& book) {
  std::vector<std::string> names = evidence.step.job.nodes;
  names.insert(names.end(), evidence.step.nodes.begin(), evidence.step.nodes.end());
  if (evidence.probe) {
    for (const Endpoint& end : evidence.probe->timings.endpoints) names.push_back(end.host);
  }
  for (const NodeSnapshot* node : snapshots) names.push_back(node->name);
  for (const std::string& name : names) book.avoid(name);
  for (const std::string& name : names) book.name(AliasKind::Node, name);
  for (const std::string& name : names) learn_host_spellings(name, book);

  for (const NodeSnapshot* node : snapshots) {
    const std::string& hostname = node->system.hostname;
    const Alias* entry = book.find_host(node->name);
    if (entry == nullptr || starts_with(hostname, "localhost")) continue;
    book.add_host_name(*entry, hostname);
    learn_host_spellings(hostname, book);
  }
}

void learn_job(const StepInfo& step, AliasBook& book) {
  const JobIdentity& job = step.job;
  book.host(job.submit_host);
  learn_host_spellings(job.submit_host, book);
  book.name(AliasKind::User, job.user);
  book.name(AliasKind::Account, job.account);
  book.name(AliasKind::Cluster, job.cluster);
  for (const std::string& name : split(job.partition, ",")) book.name(AliasKind::Partition, name);
  alias_variable("SLURM_JOB_NAME", job.name, book);
  const Path program = step.program;
  if (!is_common_program(program.filename().string())) {
    book.name(AliasKind::Program, program.filename().string());
  }
  for (const std::string& folder :
       {job.home, job.work_dir, step.request.dir, program.parent_path().string() + "/"}) {
    learn_folders(folder, book);
  }
}

void learn_interface_name(const std::string& name, AliasBook& book) {
  bool identifying = !is_generic_device(name);
  for (std::size_t at = 0; at < name.size() && !identifying; ++at) {
    identifying = static_cast<bool>(match_known_name(name, at, book));
  }
  if (identifying) book.name(AliasKind::Interface, name);
}

void learn_devices(const NodeSnapshot& node, AliasBook& book) {
  for (const NetInterface& interface : node.interfaces) {
    for (const std::string& address : interface.addresses) learn_address(address, book);
    learn_address(interface.mac, book);
    learn_interface_name(interface.name, book);
  }
  for (const std::string& address : node.system.hostname_addresses) learn_address(address, book);
  for (const auto* devices : {&node.rdma_devices, &node.denied_devices}) {
    for (const RdmaDevice& device : *devices) {
      learn_address(device.node_guid, book);
      learn_address(device.system_guid, book);
      learn_interface_name(device.name, book);
      for (const RdmaPort& port : device.ports) {
        for (const Gid& gid : port.gids) learn_address(gid.value, book);
      }
    }
  }
}

void learn_wiring(const Wiring& wiring, AliasBook& book) {
  for (const WiredSwitch& one : wiring.switches) book.avoid(one.switch_name);
  for (const WiredSwitch& one : wiring.switches) book.name(AliasKind::Switch, one.switch_name);
}

void learn_variables(const std::vector<const NodeSnapshot*>& snapshots, AliasBook& book) {
  // Every node has the job's host list, and expanding each copy would be quadratic.
  std::unordered_set<std::string> seen;
  for (const NodeSnapshot* node : snapshots) {
    for (const auto& [name, value] : node->environment) {
      if (variable_class(name) >= 0 && !contains(value, "/") &&
          seen.insert(name + "=" + value).second) {
        alias_variable(name, value, book);
      }
    }
  }
}

}  // namespace

bool is_common_program(std::string_view file_name) {
  return starts_with(file_name, "fabric-diag") ||
         is_among(file_name, {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "mpirun",
                              "mpiexec", "singularity", "apptainer"});
}

void learn_evidence(const Evidence& evidence, AliasBook& book) {
  const std::vector<const NodeSnapshot*> snapshots = all_snapshots(evidence);
  book.set_job_id(evidence.step.job.id);
  learn_modules(snapshots, book);
  avoid_real_names(evidence, snapshots, book);
  learn_nodes(evidence, snapshots, book);
  learn_job(evidence.step, book);
  for (const NodeSnapshot* node : snapshots) {
    for (const std::string& name : node->switches) book.name(AliasKind::Switch, name);
    book.name(AliasKind::Switch, node->unit.unit_name);
  }
  if (evidence.probe) {
    for (const Endpoint& end : evidence.probe->timings.endpoints) {
      for (const std::string& name : end.switches) book.name(AliasKind::Switch, name);
      book.name(AliasKind::Switch, end.unit.unit_name);
    }
    learn_wiring(evidence.probe->timings.wiring, book);
    for (const RailRun& rail : evidence.probe->rails) learn_wiring(rail.timings.wiring, book);
  }
  learn_variables(snapshots, book);
  for (const NodeSnapshot* node : snapshots) learn_devices(*node, book);
}

}  // namespace fabric_diag::privacy
