// A step's snapshots, from the nodes' files to the whole evidence.

#include <fcntl.h>

#include <map>

#include "store/codec.hpp"
#include "store/job_folder.hpp"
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
    auto node = job.find<NodeSnapshot>(snapshot_file(job.private_step(step), name));
    if (!node) continue;
    lists.put_back(*node);
    add_snapshot(nodes, std::move(*node));
  }
  return nodes;
}

// Called second, so that it finds any snapshot whose file a concurrent merge has just removed.
void add_merged_snapshots(const JobFolder& job, const std::string& step,
                          std::vector<NodeSnapshot>& nodes) {
  auto merged = job.find<std::vector<NodeSnapshot>>(job.private_step(step) / "nodes.json");
  if (!merged) return;
  std::set<std::string> newer;
  for (const NodeSnapshot& node : nodes) newer.insert(node.name);
  for (NodeSnapshot& node : *merged) {
    if (newer.count(node.name) == 0) nodes.push_back(std::move(node));
  }
}

std::vector<NodeSnapshot> with_bindings_of(const std::vector<NodeSnapshot>& outside,
                                           std::vector<NodeSnapshot> inside) {
  std::map<std::string_view, const NodeSnapshot*> by_name;
  for (const NodeSnapshot& node : outside) by_name[node.name] = &node;
  for (NodeSnapshot& node : inside) {
    if (by_name.count(node.name) != 0) node.tasks = by_name[node.name]->tasks;
  }
  return inside;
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
    if (auto found = job.find<Model>(job.shared_file(kind, node.*key))) {
      all.push_back(std::move(*found));
    }
  }
  return all;
}

}  // namespace

void JobFolder::save_snapshot(const StepInfo& step, NodeSnapshot node) const {
  NodeLists(step).leave_out(node);
  files_->make_folder(private_step(step.id) / "nodes", 0700);
  save(snapshot_file(private_step(step.id), node.name), node);
}

bool JobFolder::has_unmerged_snapshots(const std::string& step) const {
  // NFS remembers for up to a minute that a name was missing, unless its folder is opened.
  const auto opens = [](const Path& folder) {
    return Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get() >= 0;
  };
  const auto both_open = [opens, folder = private_step(step)] {
    return opens(folder) && opens(folder / "nodes");
  };
  // Off the disk, this process's own snapshot may be in memory.
  return files_->ask(both_open).value_or(false) || !files_->problem().empty();
}

bool JobFolder::tick_off_snapshots(const std::string& step,
                                   std::vector<std::string>& awaited) const {
  if (has_unmerged_snapshots(step)) {
    while (!awaited.empty() && files_->exists(snapshot_file(private_step(step), awaited.back()))) {
      awaited.pop_back();
    }
  }
  return awaited.empty();
}

std::vector<NodeSnapshot> JobFolder::merge_snapshots(const std::string& step) const {
  const Path folder = private_step(step);
  std::vector<NodeSnapshot> nodes = unmerged_snapshots(*this, step);
  const std::size_t files = nodes.size();
  add_merged_snapshots(*this, step, nodes);
  if (files > 0) save_merged_snapshots(step, nodes);
  for (std::size_t i = 0; i < files; ++i) files_->remove(snapshot_file(folder, nodes[i].name));
  files_->remove(folder / "nodes");
  return nodes;
}

void JobFolder::save_merged_snapshots(const std::string& step,
                                      const std::vector<NodeSnapshot>& nodes) const {
  save(private_step(step) / "nodes.json", nodes);
}

void JobFolder::save_container_snapshots(const std::string& step,
                                         const std::vector<NodeSnapshot>& nodes) const {
  save(private_step(step) / "container.json", nodes);
}

void JobFolder::save_inspection(const std::string& step, const Inspection& inspection) const {
  save(private_step(step) / "inspection.json", inspection);
}

void JobFolder::save_timeline(const std::string& step, const Timeline& timeline) const {
  save(private_step(step) / "timeline.json", timeline);
}

Evidence JobFolder::load_evidence(const std::string& step) const {
  Evidence evidence;
  evidence.step = load_step(step);
  evidence.probe = find<ProbeRun>(shared_file(Shared::Probe, evidence.step.probe_key));
  if (evidence.probe) {
    evidence.shape = find<ProbeRun>(shared_file(Shared::Probe, shape_key(evidence.step)));
    // A step that only repeated another has no report to hold the timings, so this one's does.
    if (evidence.step.probe_age_seconds &&
        !files_->exists(private_step(evidence.probe->step) / "step.json")) {
      evidence.probe->step = step;
    }
  }
  evidence.inspection = find<Inspection>(private_step(step) / "inspection.json");
  if (evidence.step.request.watch || evidence.inspection) {
    evidence.timeline = find<Timeline>(private_step(step) / "timeline.json");
  }
  std::vector<NodeSnapshot> nodes = unmerged_snapshots(*this, step);
  add_merged_snapshots(*this, step, nodes);
  if (evidence.step.container) {
    if (auto inside = find<std::vector<NodeSnapshot>>(private_step(step) / "container.json")) {
      nodes = with_bindings_of(nodes, std::move(*inside));
    }
  }
  evidence.nodes = in_step_order(evidence, std::move(nodes));
  evidence.topologies =
      load_shared<Topology>(*this, Shared::Topology, evidence, &NodeSnapshot::kind);
  evidence.profiles =
      load_shared<SoftwareProfile>(*this, Shared::Profile, evidence, &NodeSnapshot::profile);
  return evidence;
}

}  // namespace fabric_diag
