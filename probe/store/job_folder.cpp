#include "store/job_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "store/codec.hpp"
#include "store/later_steps.hpp"
#include "support/ownership.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::string_view kStepPrefix = "step-";
constexpr std::string_view kPrivateSuffix = ".private";

// Without a trailing slash or dot. A file of a report stands for its folder.
Path plain_folder(const Path& path) {
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  return real.has_filename() && !std::filesystem::is_regular_file(real) ? real : real.parent_path();
}

Path snapshot_file(const Path& step, const std::string& node) {
  return step / "nodes" / (node + ".json");
}

std::vector<NodeSnapshot> unmerged_snapshots(const JobFolder& job, const std::string& step) {
  std::vector<NodeSnapshot> nodes;
  if (!job.has_unmerged_snapshots(step)) return nodes;
  for (const std::string& name : job.load_step(step).nodes) {
    const Path file = snapshot_file(job.private_step(step), name);
    if (const auto text = try_read_file(file))
      add_snapshot(nodes, decode<NodeSnapshot>(*text, file));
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

std::string step_id_in(const Path& folder) {
  const std::string name = plain_folder(folder).filename();
  return starts_with(name, kStepPrefix) ? name.substr(kStepPrefix.size()) : "";
}

std::string step_named_by(const JobFolder& job, const Path& folder) {
  if (const std::string id = step_id_in(folder); !id.empty()) {
    const std::string earlier = step_repeated_by(job, id);
    return earlier.empty() ? id : earlier;
  }
  const std::vector<std::string> steps = job.steps();
  if (steps.empty()) throw std::runtime_error(folder.string() + " holds no step");
  return steps.back();
}

Path JobFolder::path_for(const Path& parent, const JobIdentity& job) {
  return std::filesystem::absolute(parent) /
         fmt::format(job.restarts > 0 ? "fabric-diag-{}-r{}" : "fabric-diag-{}", job.id,
                     job.restarts);
}

JobFolder JobFolder::create(const Path& parent, const JobIdentity& job) {
  make_folders(parent);
  JobFolder folder(path_for(parent, job));
  make_own_folder(folder.public_, 0755);
  make_own_folder(folder.private_folder(), 0700);
  for (const std::string_view shared : enum_names(Shared{})) {
    make_own_folder(folder.private_folder() / shared, 0700);
  }
  return folder;
}

JobFolder JobFolder::open(const Path& folder) {
  refuse_planted_links(folder);
  std::string name = plain_folder(folder);
  if (!step_id_in(name).empty()) name = Path(name).parent_path();
  if (ends_with(name, kPrivateSuffix)) name.resize(name.size() - kPrivateSuffix.size());
  JobFolder job(name);
  if (::access(job.private_folder().c_str(), R_OK | X_OK) != 0) {
    throw_errno(fmt::format("find the evidence for {} in", folder.string()), job.private_folder());
  }
  // Evidence names programs to run and files to read, so nobody else's is used, even by root.
  make_own_folder(job.private_folder(), 0700);
  return job;
}

Path JobFolder::shared_file(Shared kind, const std::string& key) const {
  return private_folder() / name_of(kind) / (key + ".json");
}

std::vector<std::string> JobFolder::steps() const {
  std::vector<std::string> ids;
  for (const std::string& name : list_folder(private_folder())) {
    if (starts_with(name, kStepPrefix) && path_exists(private_folder() / name / "step.json")) {
      ids.push_back(name.substr(kStepPrefix.size()));
    }
  }
  std::sort(ids.begin(), ids.end(), [](const std::string& a, const std::string& b) {
    return (a == "batch") != (b == "batch") ? a == "batch" : host_before(a, b);
  });
  return ids;
}

void JobFolder::save_step(const StepInfo& step) const {
  make_own_folder(public_step(step.id), 0755);
  make_own_folder(private_step(step.id), 0700);
  save(private_step(step.id) / "step.json", step);
}

StepInfo JobFolder::load_step(const std::string& id) const {
  return load<StepInfo>(private_step(id) / "step.json");
}

void JobFolder::remove_step(const std::string& id) const {
  for (const char* name : {"step.json", "nodes.json"}) ::unlink((private_step(id) / name).c_str());
  ::rmdir(private_step(id).c_str());
  ::rmdir(public_step(id).c_str());
}

bool JobFolder::claim_shared(Shared kind, const std::string& key, double stale_seconds) const {
  if (path_exists(shared_file(kind, key))) return false;
  const Path marker = shared_file(kind, key).replace_extension(".claim");
  std::error_code missing;
  const auto made = std::filesystem::last_write_time(marker, missing);
  if (!missing &&
      decltype(made)::clock::now() - made > std::chrono::duration<double>(stale_seconds)) {
    release_shared(kind, key);
  }
  return claim(marker);
}

void JobFolder::release_shared(Shared kind, const std::string& key) const {
  ::unlink(shared_file(kind, key).replace_extension(".claim").c_str());
}

bool JobFolder::claim_tool_record(const std::string& step, Shared kind,
                                  const std::string& key) const {
  const auto turn = [&](std::size_t number) {
    return private_folder() / name_of(Shared::Profile) /
           fmt::format("step-{}.{}.turn", step, number);
  };
  if (path_exists(shared_file(kind, key)) || path_exists(turn(kMostToolRecords)) ||
      !claim_shared(kind, key)) {
    return false;
  }
  for (std::size_t number = 1; number <= kMostToolRecords; ++number) {
    if (claim(turn(number))) return true;
  }
  release_shared(kind, key);
  return false;
}

std::set<Path> JobFolder::tool_records(const std::vector<NodeSnapshot>& nodes) const {
  std::set<Path> files;
  for (const NodeSnapshot& node : nodes) {
    files.insert(
        {shared_file(Shared::Topology, node.kind), shared_file(Shared::Profile, node.profile)});
  }
  return files;
}

void JobFolder::save_snapshot(const std::string& step, const NodeSnapshot& node) const {
  make_own_folder(private_step(step) / "nodes", 0700);
  save(snapshot_file(private_step(step), node.name), node);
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
  if (files > 0) save(folder / "nodes.json", nodes);
  for (std::size_t i = 0; i < files; ++i) ::unlink(snapshot_file(folder, nodes[i].name).c_str());
  ::rmdir((folder / "nodes").c_str());
  return nodes;
}

std::vector<NodeSnapshot> JobFolder::load_snapshots(const std::string& step) const {
  std::vector<NodeSnapshot> nodes = unmerged_snapshots(*this, step);
  add_merged_snapshots(private_step(step), nodes);
  return nodes;
}

void JobFolder::save_inspection(const std::string& step, const Inspection& inspection,
                                const std::vector<NodeSnapshot>& nodes) const {
  save(private_step(step) / "nodes.json", nodes);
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
  evidence.nodes = in_step_order(evidence, load_snapshots(step));
  evidence.topologies =
      load_shared<Topology>(*this, Shared::Topology, evidence, &NodeSnapshot::kind);
  evidence.profiles =
      load_shared<SoftwareProfile>(*this, Shared::Profile, evidence, &NodeSnapshot::profile);
  return evidence;
}

AliasTable JobFolder::load_aliases() const {
  const Path file = private_folder() / "aliases.json";
  return path_exists(file) ? load<AliasTable>(file) : AliasTable{};
}

void JobFolder::save_aliases(const AliasTable& aliases) const {
  save(private_folder() / "aliases.json", aliases);
}

Descriptor JobFolder::lock(Deadline deadline) const {
  const Path path = private_folder() / "lock";
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) throw_errno("create", path);
  // Some parallel file systems have no locks. A report without one beats no report.
  while (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         !deadline.passed()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return file;
}

}  // namespace fabric_diag
