// A step's snapshots, from the nodes' files to the whole evidence.

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "store/codec.hpp"
#include "store/job_folder.hpp"
#include "support/ownership.hpp"
#include "support/ranges.hpp"

namespace fabric_diag {
namespace {

Path snapshot_file(const Path& step, const std::string& node) {
  return step / "nodes" / (node + ".json");
}

// A scattered allocation's list grows with it, so in every node's file the lists would add up to
// the square of the nodes. step.json has them already.
class NodeLists {
 public:
  explicit NodeLists(const StepInfo& step)
      : job_(fold_hosts(step.job.nodes)), step_(fold_hosts(step.nodes)) {}

  void leave_out(NodeSnapshot& node) const {
    replace(node, job_, kOfJob);
    replace(node, step_, kOfStep);
  }
  void put_back(NodeSnapshot& node) const {
    replace(node, kOfJob, job_);
    replace(node, kOfStep, step_);
  }

 private:
  static constexpr const char* kOfJob = "<job>";
  static constexpr const char* kOfStep = "<step>";

  static void replace(NodeSnapshot& node, std::string_view from, std::string_view to) {
    for (const char* name : {"SLURM_NODELIST", "SLURM_JOB_NODELIST", "SLURM_STEP_NODELIST"}) {
      const auto found = node.environment.find(name);
      if (found != node.environment.end() && found->second == from) node.environment[name] = to;
    }
  }

  std::string job_;
  std::string step_;
};

std::vector<NodeSnapshot> unmerged_snapshots(const JobFolder& job, const std::string& step) {
  std::vector<NodeSnapshot> nodes;
  if (!job.has_unmerged_snapshots(step)) return nodes;
  const StepInfo info = job.load_step(step);
  const NodeLists lists(info);
  for (const std::string& name : info.nodes) {
    const Path file = snapshot_file(job.private_step(step), name);
    const auto text = try_read_file(file);
    if (!text) continue;
    auto node = decode<NodeSnapshot>(*text, file);
    lists.put_back(node);
    add_snapshot(nodes, std::move(node));
  }
  return nodes;
}

// Called second, so that it finds any snapshot whose file a concurrent merge has just removed.
void add_merged_snapshots(const Path& step, std::vector<NodeSnapshot>& nodes) {
  if (!path_exists(step / "nodes.json")) return;
  std::set<std::string> newer;
  for (const NodeSnapshot& node : nodes) newer.insert(node.name);
  for (NodeSnapshot& node : load<std::vector<NodeSnapshot>>(step / "nodes.json")) {
    if (newer.count(node.name) == 0) nodes.push_back(std::move(node));
  }
}

std::vector<NodeSnapshot> in_step_order(const Evidence& evidence, std::vector<NodeSnapshot> own) {
  std::map<std::string, const NodeSnapshot*> from_probe;
  if (evidence.probe) {
    for (const NodeSnapshot& node : evidence.probe->nodes) from_probe[node.name] = &node;
  }
  std::map<std::string, NodeSnapshot*> from_application;
  for (NodeSnapshot& node : own) from_application[node.name] = &node;

  std::vector<NodeSnapshot> nodes;
  nodes.reserve(evidence.step.nodes.size());
  for (const std::string& name : evidence.step.nodes) {
    if (const auto found = from_application.extract(name)) {
      nodes.push_back(std::move(*found.mapped()));
    } else if (from_probe.count(name) != 0) {
      nodes.push_back(*from_probe[name]);
    }
  }
  return nodes;
}

template <class Model>
std::vector<Model> load_shared(const JobFolder& job, Shared kind, const Evidence& evidence,
                               std::string NodeSnapshot::*key) {
  std::vector<Model> all;
  std::set<std::string> seen;
  for (const NodeSnapshot& node : evidence.nodes) {
    if (!seen.insert(node.*key).second) continue;
    const Path file = job.shared_file(kind, node.*key);
    if (path_exists(file)) all.push_back(load<Model>(file));
  }
  return all;
}

}  // namespace

void JobFolder::save_snapshot(const StepInfo& step, NodeSnapshot node) const {
  NodeLists(step).leave_out(node);
  make_own_folder(private_step(step.id) / "nodes", 0700);
  save(snapshot_file(private_step(step.id), node.name), node);
}

bool JobFolder::has_unmerged_snapshots(const std::string& step) const {
  // NFS remembers for up to a minute that a name was missing, unless its folder is opened.
  const auto opens = [](const Path& folder) {
    return Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get() >= 0;
  };
  return opens(private_step(step)) && opens(private_step(step) / "nodes");
}

bool JobFolder::tick_off_snapshots(const std::string& step,
                                   std::vector<std::string>& awaited) const {
  if (has_unmerged_snapshots(step)) {
    while (!awaited.empty() && path_exists(snapshot_file(private_step(step), awaited.back()))) {
      awaited.pop_back();
    }
  }
  return awaited.empty();
}

std::vector<NodeSnapshot> JobFolder::merge_snapshots(const std::string& step) const {
  const Path folder = private_step(step);
  std::vector<NodeSnapshot> nodes = unmerged_snapshots(*this, step);
  const std::size_t files = nodes.size();
  add_merged_snapshots(folder, nodes);
  if (files > 0) save_merged_snapshots(step, nodes);
  for (std::size_t i = 0; i < files; ++i) ::unlink(snapshot_file(folder, nodes[i].name).c_str());
  ::rmdir((folder / "nodes").c_str());
  return nodes;
}

void JobFolder::save_merged_snapshots(const std::string& step,
                                      const std::vector<NodeSnapshot>& nodes) const {
  save(private_step(step) / "nodes.json", nodes);
}

void JobFolder::save_inspection(const std::string& step, const Inspection& inspection) const {
  save(private_step(step) / "inspection.json", inspection);
}

Evidence JobFolder::load_evidence(const std::string& step) const {
  Evidence evidence;
  evidence.step = load_step(step);
  const Path probe = shared_file(Shared::Probe, evidence.step.probe_key);
  if (path_exists(probe)) evidence.probe = load<ProbeRun>(probe);
  const Path shape = shared_file(Shared::Probe, shape_key(evidence.step));
  if (evidence.probe && path_exists(shape)) evidence.shape = load<ProbeRun>(shape);
  const Path inspection = private_step(step) / "inspection.json";
  if (path_exists(inspection)) evidence.inspection = load<Inspection>(inspection);
  std::vector<NodeSnapshot> nodes = unmerged_snapshots(*this, step);
  add_merged_snapshots(private_step(step), nodes);
  evidence.nodes = in_step_order(evidence, std::move(nodes));
  evidence.topologies =
      load_shared<Topology>(*this, Shared::Topology, evidence, &NodeSnapshot::kind);
  evidence.profiles =
      load_shared<SoftwareProfile>(*this, Shared::Profile, evidence, &NodeSnapshot::profile);
  return evidence;
}

}  // namespace fabric_diag
