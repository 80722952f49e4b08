// site_year FOLDER JOBS SEED: see `history`. It runs as root, to give each record to its user.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <random>

#include "history/intake.hpp"
#include "history/promotion.hpp"
#include "history/survey.hpp"
#include "model/config.hpp"
#include "report/history/render.hpp"
#include "store/codec.hpp"
#include "store/spool.hpp"
#include "support/ranges.hpp"

namespace fabric_diag::history {
namespace {

constexpr int kNodes = 5000;
constexpr int kNodesPerLeaf = 40;
constexpr int kUsers = 500;
constexpr Time kNewYear = 1'893'456'000;
constexpr Time kYear = 365 * kDay;
constexpr double kSoundMBps = 46'000;
constexpr double kNoise = 0.02;
constexpr double kCongestedJobs = 0.02;  // which run at 70% throughout
constexpr double kJobsThatBlameWrongly = 0.001;
constexpr Time kRepairSeconds = 3 * kDay;
constexpr Time kFirmwareDay = 300;  // from which all runs 12% slower
constexpr int kAgeingEvery = 500;   // such a node loses 12% in the middle of the year

std::string node_name(int node) { return fmt::format("cn{:04}", node); }
std::string leaf_name(int node) { return fmt::format("leaf{}", node / kNodesPerLeaf); }

struct Fault {
  int node = 0;
  bool is_of_uplinks = false;
  double shows = 1;  // in this share of the jobs
  Time start = 0;
  int jobs = 0;  // that have used it since, until it was listed
  Time listed = 0;
  bool is_repaired = false;

  std::string name() const {
    return is_of_uplinks ? "uplinks of " + leaf_name(node) : node_name(node);
  }
};

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class Year {
 public:
  Year(const Path& folder, unsigned seed)
      : spool_(folder / "spool"), database_(folder / "history.db"), random_(seed) {
    ::mkdir(spool_.c_str(), 0);
    ::chmod(spool_.c_str(), 01733);
    for (int node = 0; node < kNodes; ++node) site_nodes_.insert(node_name(node));
    for (int i = 0; i < 50; ++i) {
      faults_.push_back({100 + 97 * i, i >= 45, i < 15 ? between(0.4, 0.8) : 1,
                         kNewYear + static_cast<Time>(between(7, 350) * kDay)});
    }
  }

  void live(std::int64_t jobs, const Path& tenth) {
    for (std::int64_t job = 0; job < jobs; ++job) {
      const Time before = std::exchange(now_, kNewYear + kYear * job / jobs);
      if (now_ / kDay != before / kDay) end_day();
      // A timer would run every few minutes. Here it runs each day, and after each job that
      // matters.
      if (run_job(job)) take_and_promote();
      if (job != jobs / 10) continue;
      take_and_promote();
      std::filesystem::copy_file(database_.file(), tenth);
    }
    end_day();
  }

  void print(const Path& tenth) {
    fmt::print("{} records: {:.0f} a second of CPU time, {:.0f} of the clock's (target: 5,000)\n",
               records_, static_cast<double>(records_) / intake_cpu_,
               static_cast<double>(records_) / intake_seconds_);
    fmt::print("database: {:.0f} MB (target: 2,000)\n",
               std::filesystem::file_size(database_.file()) / 1e6);
    std::vector<double> whole;
    std::vector<double> part;
    for (int turn = 0; turn < 9; ++turn) {
      whole.push_back(ranking_seconds(database_.file(), now_));
      part.push_back(ranking_seconds(tenth, kNewYear + kYear / 10));
    }
    fmt::print("ranking, against a tenth: {:.3f} / {:.3f} s = {:.2f} (target: 2)\n",
               median_of(whole), median_of(part), median_of(whole) / median_of(part));
    int in_time = 0;
    for (const Fault& fault : faults_) {
      if (fault.listed != 0 && fault.jobs <= 10) {
        ++in_time;
        continue;
      }
      fmt::print("  late: {}, which shows in {:.0f}% of the jobs, after {}\n", fault.name(),
                 100 * fault.shows, fault.jobs);
    }
    fmt::print("faults that are suspects within ten jobs: {} of 50 (target: 48)\n", in_time);
    fmt::print("healthy parts that were ever suspects: {} (target: 1), after {} wrong blames\n",
               innocents_.size(), wrong_blames_);
    for (const std::string& name : innocents_) fmt::print("  innocent: {}\n", name);
    print_drops();
  }

 private:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  bool happens(double chance) { return between(0, 1) < chance; }

  // A run of neighbours, or two.
  std::vector<int> allocation() {
    constexpr std::array kEdges = {2, 3, 5, 9, 17, 65, 513};
    const int bin = std::discrete_distribution({30, 25, 20, 13, 11, 1})(random_);
    const auto size = static_cast<std::size_t>(between(kEdges.at(bin), kEdges.at(bin + 1)));
    std::set<int> nodes;
    for (int next = 0; nodes.size() < size; ++next) {
      if (nodes.empty() || (nodes.size() == size / 2 && happens(0.5)))
        next = static_cast<int>(between(0, kNodes));
      nodes.insert(next % kNodes);
    }
    return {nodes.begin(), nodes.end()};
  }

  SiteRecord sound_record(const std::vector<int>& nodes) {
    const bool is_upgraded = now_ >= kNewYear + kFirmwareDay * kDay;
    const double level =
        kSoundMBps * (is_upgraded ? 0.88 : 1) * (happens(kCongestedJobs) ? 0.7 : 1);
    const auto figure = [&] {
      return std::round(level * std::normal_distribution(1.0, kNoise)(random_));
    };
    SiteRecord record;
    record.step = "0";
    record.time = now_;
    record.mpi_family = "Open MPI";
    record.mpi_version = "Open MPI 5.0.7";
    record.transport = "ucx rc_mlx5 on mlx5_0:1";
    record.modules = {"gcc/13.2", "ucx/1.17", "openmpi/5.0.7",
                      fmt::format("app/{}", random_() % 200)};
    NodesAlike& group = record.groups.emplace_back();
    group = {"", "9c1f04be7a55d3e0", "5.14.0-427.el9.x86_64", nodes.size() <= 128, {}, {}};
    LikeAdapters& adapter = group.adapters.emplace_back();
    adapter = {
        "mlx5_0:1", "MT4129 MT_0000000838", is_upgraded ? "28.42.1000" : "28.39.1002", true, {}, {},
        {}};
    std::vector<std::string> names;
    std::map<std::string, std::vector<std::string>> leaves;
    for (const int node : nodes) {
      const bool has_aged = node % kAgeingEvery == 0 && now_ > kNewYear + kYear / 2;
      names.push_back(node_name(node));
      leaves[leaf_name(node)].push_back(names.back());
      group.MBps.push_back(std::round(figure() * (has_aged ? 0.88 : 1)));
      if (!group.detailed) continue;
      adapter.guids.push_back(fmt::format("0c42:a103:00aa:{:04x}", node));
      adapter.errors["link_downed"].push_back(node % 3);
    }
    group.nodes = fold_hosts(names);
    for (const auto& [leaf, members] : leaves) {
      record.leaves[leaf] = fold_hosts(members);
      if (leaves.size() > 1) record.cables["uplinks of " + leaf] = figure();
    }
    return record;
  }

  // Of two nodes, a job cannot tell which. Half of those faults show both ways, and it sees
  // nothing.
  void make_slow(SiteRecord& record, std::size_t place, int node) {
    NodesAlike& group = record.groups.front();
    group.MBps[place] = std::round(group.MBps[place] / 2);
    RecordedFinding finding{"slow-node",
                            Severity::Fault,
                            Accused::EachNode,
                            node_name(node),
                            "",
                            {},
                            {},
                            "traffic from it runs at 23,000 MB/s; comparable pairs at 46,000 MB/s"};
    if (group.MBps.size() == 2) {
      group.MBps[1 - place] = group.MBps[place];
      finding = {"slow-pair", Severity::Fault, Accused::EitherEnd, group.nodes, "", {},
                 {},          finding.summary};
    }
    if (group.MBps.size() > 2 || node % 2 == 0) record.findings.push_back(finding);
  }

  // True if it used a fault that is not listed yet.
  bool run_job(std::int64_t job) {
    const std::vector<int> nodes = allocation();
    SiteRecord record = sound_record(nodes);
    record.job = std::to_string(job);
    bool matters = false;
    for (Fault& fault : faults_) {
      if (now_ < fault.start || fault.is_repaired) continue;
      const std::size_t place = std::find(nodes.begin(), nodes.end(), fault.node) - nodes.begin();
      if (fault.is_of_uplinks ? record.cables.count(fault.name()) == 0 : place == nodes.size())
        continue;
      fault.jobs += fault.listed == 0 ? 1 : 0;
      matters = matters || fault.listed == 0;
      if (!fault.is_of_uplinks) {
        if (happens(fault.shows)) make_slow(record, place, fault.node);
        continue;
      }
      record.cables[fault.name()] /= 2;
      // It takes other switches to compare with.
      if (record.leaves.size() > 2)
        record.findings.push_back(
            {"slow-switch", Severity::Fault, Accused::Nobody, "", "", {fault.name()}, {}, ""});
    }
    if (happens(kJobsThatBlameWrongly)) {
      const std::size_t place = random_() % nodes.size();
      make_slow(record, place, nodes[place]);
      ++wrong_blames_;
    }
    if (record.modules.back() == "app/7")
      record.findings.push_back(
          {"transport-fallback", Severity::Fault, Accused::Nobody, "", "", {}, {"UCX_TLS"}, ""});
    // A few users have most of the jobs.
    const auto user = static_cast<uid_t>(999 + std::pow(kUsers, between(0, 1)));
    leave(record, user);
    if (happens(0.05)) {
      record.step = "1";
      leave(record, user);
    }
    return matters;
  }

  void leave(SiteRecord& record, uid_t user) {
    record.written_us = ++records_;
    const Path path = spool_ / record_file_name(record);
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT, 0600));
    if (!write_all(file.get(), encode(record)) || ::fchown(file.get(), user, user) != 0)
      throw_errno("write", path);
  }

  void take_and_promote() {
    intake_seconds_ -= monotonic_seconds();
    intake_cpu_ -= processor_seconds();
    const Intake intake = take_in(spool_, database_, now_);
    database_.thin(now_, HistoryConfig().detail_days);
    intake_seconds_ += monotonic_seconds();
    intake_cpu_ += processor_seconds();
    if (intake.set_aside + intake.left > 0) throw std::runtime_error("a record was refused");

    std::vector<Part> listed = nodes_to_promote(database_, site_nodes_, {}, now_);
    for (const Part& node : listed) mark_promoted(database_, node, now_);
    for (Part& cable : database_.parts("kind = 'cable' AND state = 'suspect'"))
      listed.push_back(std::move(cable));
    for (const Part& part : listed) {
      if (Fault* const fault = fault_of(part); fault != nullptr && fault->listed == 0)
        fault->listed = now_;
    }
  }

  Fault* fault_of(const Part& part) {
    for (Fault& fault : faults_) {
      const bool has_lasted = part.evidence.last_enough >= fault.start &&
                              (!fault.is_repaired || part.evidence.since <= fault.listed);
      if (fault.name() == part.name && has_lasted) return &fault;
    }
    return nullptr;
  }

  void end_day() {
    take_and_promote();
    // Also one that a later job has cleared before the day's end, as a timer would have seen it.
    for (const Part& part : database_.parts("+kind != 'adapter' AND last_enough > 0")) {
      if (fault_of(part) == nullptr) innocents_.insert(part.name);
    }
    for (Fault& fault : faults_)
      fault.is_repaired = fault.listed != 0 && now_ - fault.listed > kRepairSeconds;
  }

  double ranking_seconds(const Path& file, Time now) const {
    const double start = processor_seconds();
    Database database(file);
    if (site_text(survey(database, {{}, false, site_nodes_, {}}, now)).empty())
      throw std::logic_error("no text");
    return processor_seconds() - start;
  }

  void print_drops() {
    const SiteView view = survey(database_, {{}, true, site_nodes_, {}}, now_);
    std::array<int, 2> slower{};
    for (const Part& part : view.parts) {
      const bool has_aged =
          part.kind == PartKind::Node && std::stoi(part.name.substr(2)) % kAgeingEvery == 0;
      slower.at(has_aged ? 0 : 1) += part.drop.slower_since != 0 ? 1 : 0;
    }
    fmt::print("slower than their past: {} of {} nodes that aged, and {} others\n", slower[0],
               kNodes / kAgeingEvery, slower[1]);
    const Fabric& fabric = view.fabrics.at(0);
    fmt::print("the fabric is slower since day {} (planted: {}), when {} changed\n",
               (fabric.drop.slower_since - kNewYear) / kDay, kFirmwareDay,
               fabric.changes.empty() ? "nothing" : fabric.changes.front().what);
    fmt::print("the costliest setting is {}, with {} (planted: app/7)\n",
               view.settings.at(0).count.setting, view.settings.at(0).modules.at(0).module);
    fmt::print("page: {:.1f} MB\n", static_cast<double>(site_page(view).size()) / 1e6);
  }

  Path spool_;
  Database database_;
  std::mt19937 random_;
  std::set<std::string> site_nodes_;
  std::vector<Fault> faults_;
  Time now_ = kNewYear;
  std::int64_t records_ = 0;
  int wrong_blames_ = 0;
  double intake_seconds_ = 0;
  double intake_cpu_ = 0;
  std::set<std::string> innocents_;
};

}  // namespace
}  // namespace fabric_diag::history

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: site_year FOLDER JOBS SEED");
    const fabric_diag::Path folder = argv[1];
    fabric_diag::history::Year year(folder, std::stoul(argv[3]));
    year.live(std::stoll(argv[2]), folder / "tenth.db");
    year.print(folder / "tenth.db");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
