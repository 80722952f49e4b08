// A job's two folders, and the evidence kept in the private one:
//
//   fabric-diag-JOB.private/
//     aliases.json  index.json
//     topologies/KEY.json  profiles/KEY.json   each made once per job
//     probes/step-ID.json        by the step that ran it; KEY.latest names the one to reuse
//     likenesses/KEY.json        the first step with that likeness
//     step-ID/step.json
//     step-ID/nodes/NAME.json    one for each node, until they are merged into step-ID/nodes.json
//     step-ID/container.json     snapshots from inside it, to which the nodes' own add bindings
//     step-ID/inspection.json    of `inspect`, or of a watched step's last standstill
//     step-ID/timeline.json
//     step-ID/contact.json       while the step is watched
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/aliases.hpp"
#include "model/evidence.hpp"
#include "store/codec.hpp"
#include "store/job_files.hpp"

namespace fabric_diag {

// Evidence that steps and nodes share.
enum class Shared { Topology, Profile, Probe, Likeness };
FD_NAMES(Shared, "topologies", "profiles", "probes", "likenesses")

class JobFolder {
 public:
  static Path path_for(const Path& parent, const JobIdentity& job);
  // Makes both folders under `parent`. If it cannot or should not, files().problem() says why.
  static JobFolder create(const Path& parent, const JobIdentity& job);
  // From a job's folder or a step's, public or private. Throws if there is no private evidence.
  static JobFolder open(const Path& folder);
  // The same on a node, where a task waits: it does not throw, but is like create().
  static JobFolder join(const Path& public_folder);

  JobFiles& files() const { return *files_; }
  template <class Model>
  void save(const Path& file, const Model& model) const {
    files_->write(file, encode(model), 0600);
  }
  template <class Model>
  std::optional<Model> find(const Path& file) const {
    const auto text = files_->read(file);
    return text ? std::optional(decode<Model>(*text, file)) : std::nullopt;
  }

  const Path& public_folder() const { return public_; }
  Path private_folder() const { return public_.string() + ".private"; }
  Path public_step(const std::string& id) const { return public_ / ("step-" + id); }
  Path private_step(const std::string& id) const { return private_folder() / ("step-" + id); }
  Path shared_file(Shared kind, const std::string& key) const;

  // "batch" first, then by number.
  std::vector<std::string> steps() const;

  void save_step(const StepInfo& step) const;
  StepInfo load_step(const std::string& id) const;
  // For a step whose snapshots are merged, and which has no report.
  void remove_step(const std::string& id) const;

  // True for the one process in the job that is to produce this evidence. A claim that is
  // older than `stale_seconds` was made by a process that has died.
  bool claim_shared(Shared kind, const std::string& key, double stale_seconds = 60) const;
  void release_shared(Shared kind, const std::string& key) const;

  // For a topology or a profile, of which a step's nodes make at most kMostToolRecords.
  bool claim_tool_record(const std::string& step, Shared kind, const std::string& key) const;
  std::set<Path> tool_records(const std::vector<NodeSnapshot>& nodes) const;

  // These open files by the nodes' names. Listing a folder that thousands of nodes are writing to
  // is hard on a parallel file system.
  void save_snapshot(const StepInfo& step, NodeSnapshot node) const;
  bool has_unmerged_snapshots(const std::string& step) const;
  // Takes names off the end of `awaited` while their snapshots are in. True when none is left.
  bool tick_off_snapshots(const std::string& step, std::vector<std::string>& awaited) const;
  // Replaces the nodes' files with one, and returns what that holds.
  std::vector<NodeSnapshot> merge_snapshots(const std::string& step) const;

  void save_merged_snapshots(const std::string& step, const std::vector<NodeSnapshot>& nodes) const;
  void save_container_snapshots(const std::string& step,
                                const std::vector<NodeSnapshot>& nodes) const;

  void save_inspection(const std::string& step, const Inspection& inspection) const;
  void save_timeline(const std::string& step, const Timeline& timeline) const;
  Path contact_file(const std::string& step) const { return private_step(step) / "contact.json"; }

  // Whatever has been recorded so far.
  Evidence load_evidence(const std::string& step) const;

  AliasTable load_aliases() const;
  void save_aliases(const AliasTable& aliases) const;
  // Held while a report is published, so that concurrent steps agree on the aliases.
  std::shared_ptr<void> lock(Deadline deadline) const;

 private:
  JobFolder(Path public_folder, std::optional<Patience> patience)
      : public_(std::move(public_folder)),
        files_(std::make_shared<JobFiles>(public_, std::move(patience))) {}
  Path public_;
  std::shared_ptr<JobFiles> files_;
};

// The job's public folder, for the path of a step's private one.
Path job_folder_of(const Path& private_step);

// Where the request puts the job's folders.
Path reports_parent(const StepInfo& step);

// The id in a path that ends in step-ID; "" for any other path.
std::string step_id_in(const Path& folder);

// The step that `folder` is or repeats, or else the job's last. Throws if there is none.
std::string step_named_by(const JobFolder& job, const Path& folder);

}  // namespace fabric_diag
