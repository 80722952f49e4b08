// sample_reports FOLDER NAME...: writes made-up reports, each to FOLDER/step-NAME, and an index.
#include <iostream>

#include "report/render.hpp"
#include "report/synthetic_reports.hpp"
#include "support/files.hpp"

namespace fabric_diag {
namespace {

Report with_nccl(Report report) {
  for (NodeSnapshot& node : report.evidence.nodes) {
    node.mpi = {};
    node.nccl = {NcclFamily::Nccl, NcclSource::Launcher, {"/opt/lib/libnccl.so.2", "", ""}, {}};
  }
  if (auto& probe = report.evidence.probe)
    probe->allreduce = {AllreduceStatus::Works, 31, 32 << 20, 11000};
  report.diagnosis.transport.gpus = {{"GPU 0", "", 12, 11800}, {"GPU 1", "the budget ran out"}};
  return report;
}

Report sample_named(const std::string& name) {
  using namespace synthetic;
  if (name == "healthy") return healthy(16);
  if (name == "faulty") return faulty(16);
  if (name == "switch") return slow_switch();
  if (name == "cable") return slow_cable(4, 4, 4);
  if (name == "cables") return slow_cable(50, 20, 20);
  if (name == "hung") return hung();
  if (name == "watched") return watched(6);
  if (name == "watched-many") return watched(500);
  if (name == "two") return healthy(2);
  if (name == "nccl") return with_nccl(healthy(4));
  if (name == "env") return snapshot_only(4);
  if (name == "table") return saved_table(8);
  if (name == "awkward") return awkward_text();
  if (name == "medium") return faulty(300);
  if (name == "large") return faulty(1024);
  if (name == "sparse") return faulty(10000, 100);
  throw std::invalid_argument("no sample is called " + name);
}

void write_samples(const Path& folder, const std::vector<std::string>& names) {
  std::vector<IndexEntry> entries;
  for (const std::string& name : names) {
    const Report report = sample_named(name);
    const Path step = folder / ("step-" + name);
    std::filesystem::create_directories(step);
    for (const PublicFile& file : public_files(report)) {
      write_atomically(step / file.name, file.content);
    }
    write_atomically(step / "verdict", render_verdict(report, {false, step / "report.html"}));
    entries.emplace_back(index_entry(report)).step = name;
  }
  write_atomically(folder / "index.html", render_index(entries));
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw std::invalid_argument("usage: sample_reports FOLDER NAME...");
    fabric_diag::write_samples(argv[1], {argv + 2, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
