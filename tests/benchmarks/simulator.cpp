// Runs the real controller and judge on seeded fabrics. See `simulate`.

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "made_up_fabric.hpp"
#include "measure/site_map.hpp"
#include "routed_fabric.hpp"
#include "store/subnet/map_file.hpp"
#include "support/child.hpp"
#include "support/ranges.hpp"

namespace {
double passed_seconds = 0;
}

// The product's deadlines read this one instead of the C library's. It counts CPU time, so that
// other work on this machine changes no result.
extern "C" int clock_gettime(clockid_t /*clock*/,
                             timespec* time) {  // NOLINT(readability-inconsistent-*)
  const auto result =
      static_cast<int>(::syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, time));
  const long nanoseconds = time->tv_nsec + std::lround(passed_seconds * 1e9);
  *time = {time->tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  return result;
}

namespace fabric_diag {

void pass_time(double seconds) { passed_seconds += seconds; }
double real_seconds() { return monotonic_seconds() - passed_seconds; }

namespace {

// What the default budget leaves after a start of MPI.
constexpr double kMeasuringSeconds = 24;

// From lines of src,dst,latency,bandwidth. Its faults are left out.
Noise noise_in(const char* file) {
  std::vector<float> latencies;
  std::vector<float> bandwidths;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const Lines cells = split(line, ", \r");
    if (cells.size() != 4 || !parse_number(cells[3])) continue;
    latencies.push_back(std::stof(cells[2]));
    bandwidths.push_back(std::stof(cells[3]));
  }
  if (bandwidths.empty()) throw std::runtime_error(fmt::format("{} has no timings", file));
  const double latency = quantile(latencies, 0.5);
  const double bandwidth = quantile(bandwidths, 0.5);
  Noise noise;
  for (const float one : latencies) {
    if (one < kPoorLatencyFactor * latency) noise.latencies.push_back(one / latency);
  }
  for (const float one : bandwidths) {
    if (one > kPoorBandwidthShare * bandwidth) noise.bandwidths.push_back(one / bandwidth);
  }
  return noise;
}

Fabric fabric_of(unsigned seed, Fault fault) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  Fabric fabric;
  fabric.fault = fault;
  // A single pair shows only where all are measured.
  fabric.nodes =
      static_cast<int>(16 * std::pow(fault == Fault::SlowPair ? 25 : 125, between(0, 1)));
  fabric.per_leaf = std::min(fabric.nodes / 4, static_cast<int>(between(16, 49)));
  fabric.taper = 1 << random() % 3;
  fabric.is_known_to_slurm = fault == Fault::SlowSwitch || random() % 3 != 0;
  const int in_full_leaves = fabric.nodes / fabric.per_leaf * fabric.per_leaf;
  fabric.culprit = static_cast<int>(between(0, in_full_leaves));
  fabric.partner = (fabric.culprit + static_cast<int>(between(1, fabric.nodes))) % fabric.nodes;
  fabric.share = between(0.1, 0.7);
  fabric.period_seconds = between(0.1, 2);
  return fabric;
}

Lines right_answer(const Fabric& fabric) {
  const auto name = [](int node) { return "n" + std::to_string(node); };
  Lines leaf;
  for (int place = 0; place < fabric.per_leaf; ++place)
    leaf.push_back(name(fabric.leaf_of(fabric.culprit) * fabric.per_leaf + place));
  switch (fabric.fault) {
    case Fault::None:
      return {};
    case Fault::SlowNode:
      return {"slow-node " + name(fabric.culprit)};
    case Fault::SlowPair:
      return {"slow-pair " + name(fabric.culprit) + "," + name(fabric.partner)};
    case Fault::SlowSwitch:
      return {"slow-switch " + join(leaf, ",")};
    case Fault::CutNode:
      return {"unreachable-node " + name(fabric.culprit)};
    case Fault::FlappingNode:
      return {"unstable-link " + name(fabric.culprit)};
  }
  return {};
}

struct Result {
  bool is_right = false;
  Coverage coverage;
  double seconds = 0;
  std::size_t bytes = 0;
};

Result simulate(const Fabric& fabric, const Noise& noise, unsigned seed) {
  const double start = monotonic_seconds();
  SimulatedFabric ranks(fabric, noise, seed);
  PlayedProbe played(ranks, fabric.placement());
  played.probe.stalls().watch(start);
  const TimingJudgement judgement = played.run(kMeasuringSeconds);
  const Lines found = accusations(judgement.findings);
  const bool is_right = found == right_answer(fabric) && !(found.empty() && judgement.undecided);
  if (!is_right) {
    fmt::print(
        stderr, "seed {}: {} at {:.2f}; {} nodes, {} a leaf, taper {}, {}; {:.1f} s: {}{:.90}\n",
        seed, name_of(fabric.fault), fabric.share, fabric.nodes, fabric.per_leaf, fabric.taper,
        fabric.is_known_to_slurm ? "known" : "unknown", monotonic_seconds() - start,
        judgement.undecided ? judgement.findings.at(found.size()).summary : "", join(found, "; "));
  }
  return {is_right, judgement.coverage, monotonic_seconds() - start, ranks.bytes_through_srun()};
}

void simulate_largest(const Noise& noise) {
  const Result result = simulate({10000, 40, 2, true, Fault::SlowNode, 7777}, noise, 1);
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print(
      "10,000 nodes: the slow one was {}, {} covered, in {:.1f} s (target: 10); {} MB through srun "
      "(50), {} MB of memory (500)\n",
      result.is_right ? "named" : "MISSED", result.coverage.nodes_measured, result.seconds,
      result.bytes / 1'000'000, usage.ru_maxrss / 1000);
}

void simulate_many(const Noise& noise, unsigned count) {
  constexpr unsigned kFaults = enum_names(Fault{}).size() - 1;
  unsigned right = 0;
  unsigned alarms = 0;
  const auto first =
      static_cast<unsigned>(parse_unsigned(value_of(current_environment(), "SEED")).value_or(0));
  for (unsigned seed = first; seed < first + count; ++seed) {
    const auto fault = static_cast<Fault>(1 + seed % kFaults);
    right += simulate(fabric_of(seed, fault), noise, seed).is_right ? 1 : 0;
    alarms += simulate(fabric_of(seed, Fault::None), noise, seed).is_right ? 0 : 1;
  }
  fmt::print("faulty: exactly right on {} of {} (target: 99%); healthy: {} not ok (1 in 1,000)\n",
             right, count, alarms);
}

// On a random share of the map's nodes; all of them for a `share` of 1.
TimingTable job_on(const FabricMap& map, double share, std::mt19937& random) {
  Lines hosts;
  for (const MapDevice& device : map.devices) {
    if (!device.is_switch) hosts.push_back(split(device.description, " ").front());
  }
  std::shuffle(hosts.begin(), hosts.end(), random);
  hosts.resize(std::clamp<std::size_t>(std::lround(share * hosts.size()), 16, hosts.size()));
  std::sort(hosts.begin(), hosts.end(), host_before);
  TimingTable job;
  for (const std::string& host : hosts)
    job.endpoints.push_back({static_cast<int>(job.endpoints.size()), host, {}, ""});
  wire_table(job, map);
  if (!job.wiring.misfit.empty()) throw std::runtime_error(job.wiring.misfit);
  return job;
}

std::string port_name(const std::string& name, int port) {
  return fmt::format("{}:{}", name, port);
}

// Returns their names.
std::set<std::string> plant_faults(const TimingTable& job, RoutedFabric& ranks,
                                   std::mt19937& random) {
  std::set<std::string> planted;
  for (unsigned left = 1 + random() % 3; left > 0; --left) {
    const double share = std::uniform_real_distribution(0.1, 0.5)(random);
    if (random() % 3 == 0) {
      const std::size_t node = random() % job.endpoints.size();
      ranks.node_shares[node] = share;
      planted.insert(job.endpoints[node].host);
    } else {
      const std::size_t index = random() % job.wiring.cables.size();
      const Cable& cable = job.wiring.cables[index];
      ranks.cable_shares[index] = share;
      planted.insert(port_name(job.wiring.switches[cable.from].switch_name, cable.from_port));
    }
  }
  return planted;
}

// The parts that a finding says may be at fault.
Lines parts_in(const Finding& finding) {
  if (finding.id == FindingId::SlowNode) return finding.nodes;
  if (!finding.blames(Culprit::Cable) || finding.traffic->cable.links.empty())
    return {"a " + finding.summary};
  Lines parts = finding.traffic->cable.rival_nodes;
  for (const NamedCable& link : finding.traffic->cable.links)
    parts.push_back(port_name(link.from_switch, link.from_port));
  return parts;
}

void simulate_routed(const Noise& noise, unsigned count, const std::string& file) {
  const FabricMap map = load_map(file);
  unsigned named = 0;
  unsigned exact = 0;
  unsigned innocent = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    std::mt19937 random(seed);
    const TimingTable job =
        job_on(map, std::pow(30, std::uniform_real_distribution(-1.0, 0.1)(random)), random);
    RoutedFabric ranks(job, noise, seed);
    const std::set<std::string> planted = plant_faults(job, ranks, random);
    PlayedProbe played(ranks, job.endpoints);
    played.probe.wire([&](TimingTable& table) { table.wiring = job.wiring; });
    std::set<std::string> missing = planted;
    Lines said;
    bool is_exact = true;
    bool is_wrong = false;
    for (const Finding& finding : played.run(kMeasuringSeconds).findings) {
      if (finding.severity == Severity::Note) continue;
      const Lines parts = parts_in(finding);
      said.push_back(join(parts, "|"));
      is_exact = is_exact && parts.size() == 1;
      is_wrong = is_wrong || std::none_of(parts.begin(), parts.end(),
                                          [&](const auto& part) { return planted.count(part); });
      for (const std::string& part : parts) missing.erase(part);
    }
    named += missing.empty() ? 1 : 0;
    exact += missing.empty() && is_exact && !is_wrong ? 1 : 0;
    innocent += is_wrong ? 1 : 0;
    if (missing.empty() && !is_wrong) continue;
    fmt::print(stderr, "seed {}: {} nodes, planted {}; said {:.200}\n", seed, job.endpoints.size(),
               join({planted.begin(), planted.end()}, " "), join(said, ", "));
  }
  fmt::print(
      "{}: all named in {} of {} (target: 95%), with no other that fits in {}; an innocent part in "
      "{} (1%)\n",
      Path(file).filename().string(), named, count, exact, innocent);
}

// On all of the map's nodes, with no fault.
void weigh_map(const Noise& noise, const std::string& file) {
  std::mt19937 random;
  const TimingTable job = job_on(load_map(file), 1, random);
  for (const bool has_map : {false, true}) {
    const double start = monotonic_seconds();
    const double real_start = real_seconds();
    RoutedFabric ranks(job, noise, 1);
    PlayedProbe played(ranks, job.endpoints);
    if (has_map) played.probe.wire([&](TimingTable& table) { SiteMap(file).wire(table); });
    const double planning = real_seconds() - real_start;
    const TimingJudgement judgement = played.run(kMeasuringSeconds);
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    fmt::print(
        "{} nodes {} the map: {:.1f} s, {:.2f} of them to read it and plan; {} MB through srun, {} "
        "MB of memory; {} warnings\n",
        job.endpoints.size(), has_map ? "with" : "without", monotonic_seconds() - start, planning,
        ranks.bytes_through_srun() / 1'000'000, usage.ru_maxrss / 1000,
        accusations(judgement.findings).size());
  }
}

}  // namespace
}  // namespace fabric_diag

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: simulator TIMINGS FABRICS [MAP]...");
  const fabric_diag::Noise noise = fabric_diag::noise_in(argv[1]);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (argc == 3) {
    fabric_diag::simulate_largest(noise);
    fabric_diag::simulate_many(noise, std::stoul(argv[2]));
  } else {
    fabric_diag::weigh_map(noise, argv[argc - 1]);
  }
  for (int map = 3; map < argc; ++map)
    fabric_diag::simulate_routed(noise, std::stoul(argv[2]), argv[map]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
