// week FOLDER: watches a made-up job of 1,000 nodes for a week, and says what that stores. Its
// samples are noisy and healthy until the last hour, in which a node lags and then all hang.
#include <fmt/core.h>

#include <random>

#include "diagnose/running/activity.hpp"
#include "made_up_run.hpp"
#include "report/synthetic_reports.hpp"
#include "workflows/publishing.hpp"

namespace fabric_diag {
namespace {

constexpr int kNodes = 1000;
constexpr int kRanksPerNode = 128;
constexpr int kSamplesPerHour = 360;

// As a healthy link at any load has it: a queue for the share of the time that it is busy.
void add_noise(NodeSample& sample, float load, std::mt19937& random) {
  std::uniform_real_distribution<float> unit;
  sample.working = sample.typical.working = 0.6F + 0.3F * unit(random);
  sample.typical.polling = 1 - sample.typical.working;
  sample.busiest = sample.typical;
  SendQueue& queue = sample.links.queue;
  sample.links.tcp_sent = sample.links.tcp_received = queue.sent = load * queue.nominal;
  int filled = 0;
  for (int look = 0; look < queue.looks; ++look) filled += unit(random) < load ? 1 : 0;
  queue.filled = static_cast<float>(filled) / static_cast<float>(queue.looks);
  if (unit(random) < 1e-3)
    sample.links.changes = {{"mlx5_0:1", false, 0, 200, 200, {{"symbol_error", 1}}}};
  if (unit(random) < 1e-3) sample.links.losses = {{queue.busiest_peer, 3, 100'000, false}};
}

Inspection everyone_polls(const std::vector<std::string>& nodes) {
  Inspection inspection;
  inspection.window_seconds = 1;
  inspection.still_seconds = 300;
  int number = 0;
  for (const std::string& name : nodes) {
    NodeWatch& node = inspection.nodes.emplace_back(NodeWatch{name});
    for (int i = 0; i < kRanksPerNode; ++i) {
      WatchedRank& rank =
          node.ranks.emplace_back(WatchedRank{"0", number++, kNodes * kRanksPerNode, 123456, true});
      rank.usage = {0.998765, 0, 1, 0, 12, 0, 0};
      rank.samples = {200, 200, 0};
    }
    fold_polling_ranks(node, inspection.window_seconds);
  }
  return inspection;
}

void watch_for_a_week(const Path& parent) {
  const Evidence evidence = synthetic::snapshot_only(kNodes).evidence;
  StepInfo step = evidence.step;
  step.request = parse_request("watch");
  MadeUpRun run({step.nodes});
  std::mt19937 random(1);
  const std::clock_t began = std::clock();
  for (int phase = 0; phase < 167 * 12; ++phase) {
    const float load = std::uniform_real_distribution<float>(0.01F, 1)(random);
    run.play(kSamplesPerHour / 12,
             [&](int, NodeSample& sample) { add_noise(sample, load, random); });
  }
  fmt::print("events in 167 healthy hours: {} (target: 0)\n",
             run.chronicle.timeline().episodes.size());
  run.play(kSamplesPerHour - 30, [](int node, NodeSample& sample) {
    if (node != 7) sample.typical = sample.busiest = {node - 1, 0.1F, 0.9F, 0, Rest::Timer};
  });
  run.play(30, [](int, NodeSample& sample) { sample.progressed = false; })
      .chronicle.confirm_standstill();
  fmt::print("making and judging the samples: {:.3f}% of a core\n",
             100.0 * static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC / (168 * 3600));

  const JobFolder folder = JobFolder::create(parent, step.job);
  folder.save_step(step);
  folder.save_merged_snapshots(step.id, evidence.nodes);
  folder.save_timeline(step.id, run.chronicle.timeline());
  folder.save_inspection(step.id, everyone_polls(step.nodes));
  for (const Finding& finding :
       publish(folder, judge(folder.load_evidence(step.id))).diagnosis.findings) {
    if (finding.began) fmt::print("  {}: {}\n", name_of(finding.id), finding.summary);
  }
  std::uintmax_t bytes = 0;
  for (const Path& top : {folder.public_folder(), folder.private_folder()}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(top))
      bytes += entry.is_regular_file() ? entry.file_size() : 0;
  }
  fmt::print("stored: {:.1f} MB (target: 100)\n", static_cast<double>(bytes) / 1e6);
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: week FOLDER");
    fabric_diag::watch_for_a_week(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
