#include "prolog/active_probe.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <pwd.h>

#include <algorithm>

#include "collect/snapshot.hpp"
#include "diagnose/wording.hpp"
#include "mpi/protocol.hpp"
#include "prolog/trust.hpp"
#include "stack/hardware.hpp"
#include "step/node/rank_process.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// From best to worst. The worse of the two ranks' counts, because one's death makes the other hang.
enum class RankResult { Passed, Hung, Died, Corrupt };
FD_NAMES(RankResult, "passed", "hung", "died", "corrupt")

constexpr std::string_view kResultMark = "fabric-diag-rank ";
constexpr double kActiveWindowSeconds = 0.02;
// Each rank receives far more than this, and a quiet port's own chatter is far less.
constexpr std::uint64_t kLeastLoopedBytes = 256 << 10;

Variables active_environment(const ActiveProbeConfig& config, const Path& home) {
  Variables environment = config.environment;
  environment.insert({{"PATH", "/usr/local/bin:/usr/bin:/bin"},
                      {"HOME", home},
                      {"TMPDIR", home},
                      {"UCX_TLS", "^sm"},
                      {"OMPI_MCA_btl", "^vader,sm,smcuda"},
                      {"OMPI_MCA_mpi_yield_when_idle", "1"},
                      {"MPIR_CVAR_NOLOCAL", "1"},
                      {"I_MPI_FABRICS", "ofi"},
                      {"MV2_USE_SHARED_MEM", "0"},
                      {"PSM2_DEVICES", "self,hfi"}});
  return environment;
}

// The lines that the launcher and the ranks printed.
std::string launch_two_ranks(const Variables& environment, const Path& home, Deadline deadline) {
  if (::chdir(home.c_str()) != 0) throw_errno("enter", home);
  const MpiStack mpi = find_mpi("", environment);
  if (mpi.own_launcher.empty()) {
    throw std::runtime_error("there is no mpirun on the PATH of prolog.active_probe.environment");
  }
  std::string compiled;
  if (!prebuilt_probe_for(mpi)) {
    const ProbeBuild build = plan_probe_build(mpi, environment, home);
    if (build.command.empty()) throw std::runtime_error("the MPI has no C++ wrapper on PATH");
    build_probe(build, environment, deadline);
    compiled = build.binary;
  }
  std::vector<std::string> words{mpi.own_launcher, "-n", "2"};
  if (mpi.family == MpiFamily::OpenMpi) append(words, {"--oversubscribe", "--bind-to", "none"});
  append(words,
         {installed_command(), "check-rank", fmt::format("--seconds={}", deadline.seconds_left())});
  if (!compiled.empty()) words.push_back("--compiled=" + compiled);
  return capture({words, environment}, deadline.earlier_by(-kActiveProbeGraceSeconds / 2)).output;
}

std::string launch_unprivileged(const PrologConfig& config) {
  const ActiveProbeConfig& active = config.active_probe;
  const passwd* const user = ::geteuid() == 0 ? ::getpwnam(active.user.c_str()) : nullptr;
  if (::geteuid() == 0 && (user == nullptr || user->pw_uid == 0)) {
    throw std::runtime_error("prolog.active_probe.user must be a user other than root, not '" +
                             active.user + "'");
  }
  const uid_t uid = user != nullptr ? user->pw_uid : ::geteuid();
  const gid_t gid = user != nullptr ? user->pw_gid : ::getegid();
  Path home = value_of(current_environment(), "HOME");
  if (user != nullptr) {
    // It keeps the compiled probe. Root reads nothing in it.
    require_trusted(config.state_dir);
    home = Path(config.state_dir) / ("home-" + active.user);
    ::mkdir(home.c_str(), 0700);
    if (::lchown(home.c_str(), uid, gid) != 0) throw_errno("create", home);
  }
  const Deadline deadline = Deadline::in(active.deadline_seconds);
  const auto launch = [&](const Leash&) {
    become_user(uid, gid);
    return Outcome{0, launch_two_ranks(active_environment(active, home), home, deadline)};
  };
  return run_watched(active.deadline_seconds + kActiveProbeGraceSeconds, launch).text;
}

// The first line that says something, from among the launcher's rulers.
std::string first_words_in(std::string_view output) {
  for (const std::string_view line : split_lines(output)) {
    if (line.find_first_not_of("-=* \t") != std::string_view::npos) return shortened(trim(line));
  }
  return "nothing was printed";
}

// The library's own complaint comes after its chatter.
std::string complaint_in(std::string_view output) {
  for (const std::string_view line : split_lines(output)) {
    const std::string lower = to_lower(line);
    for (const char* word : {"error", "fail", "not found", "unable"}) {
      if (contains(lower, word)) return shortened(trim(line));
    }
  }
  return first_words_in(output);
}

RankResult worst_result_in(const std::string& output) {
  std::vector<RankResult> results;
  for (const std::string_view line : split_lines(output)) {
    if (!starts_with(line, kResultMark)) continue;
    if (const auto result = enum_named<RankResult>(line.substr(kResultMark.size()))) {
      results.push_back(*result);
    }
  }
  const auto worst = std::max_element(results.begin(), results.end());
  if (results.empty() || (*worst == RankResult::Passed && results.size() < 2)) {
    throw std::runtime_error("the launcher did not run both ranks: " + first_words_in(output));
  }
  return *worst;
}

std::string passed_remark(const NodeCheck& check) {
  std::vector<std::string> used;
  for (const auto& [port, now] : sample_counters("/").rdma_ports) {
    const auto before = check.counters.rdma_ports.find(port);
    if (before != check.counters.rdma_ports.end() &&
        now.sent >= before->second.sent + kLeastLoopedBytes) {
      used.push_back(port);
    }
  }
  return used.empty() ? "MPI started and passed messages, but no RDMA port counted them"
                      : "MPI started and passed messages through " + join(used, ", ");
}

Finding active_finding(RankResult result, const std::string& output, const NodeCheck& check,
                       const ActiveProbeConfig& config) {
  const std::string advice = "run an MPI program there as " + config.user;
  if (result == RankResult::Corrupt) {
    return make_finding(FindingId::DataCorruption, Severity::Fault, Layer::Device,
                        "messages between two local ranks arrived changed", {},
                        "test the adapter and the memory");
  }
  // A job that keeps the node busy or fills /dev/shm must not get it drained.
  if (result == RankResult::Hung) {
    return make_finding(
        FindingId::StartupHang, Severity::Warning, Layer::Mpi,
        fmt::format("MPI passed no messages within {:g} s", config.deadline_seconds), {}, advice);
  }
  const bool shm_is_full =
      std::any_of(check.findings.begin(), check.findings.end(),
                  [](const Finding& finding) { return finding.id == FindingId::ShmUnusable; });
  return make_finding(FindingId::StartupFailure, shm_is_full ? Severity::Warning : Severity::Fault,
                      Layer::Mpi, "MPI failed between two local ranks", {complaint_in(output)},
                      advice);
}

// Plays the controller for one rank. Both ranks get the same order.
RankResult drive_rank(RankProcess& rank, Deadline deadline, std::string& printed) {
  Order order;
  order.sequence = 1;
  order.experiment = experiment::Transfer{0, kActiveWindowSeconds};
  order.patience_seconds = deadline.seconds_left();
  order.schedule.listed = {{0, 1}};
  rank.instruct(protocol_line(verb::kMeasure, order));
  bool started = false;
  while (!deadline.passed() && rank.control() >= 0) {
    std::array<pollfd, 2> watched{{{rank.control(), POLLIN, 0}, {rank.output(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), deadline.poll_milliseconds());
    if (watched[1].revents != 0) printed += rank.read_output();
    if (watched[0].revents == 0) continue;
    for (const std::string& line : split(rank.read_control(), "\n")) {
      started = started || line == verb::kStarting;
      if (!starts_with(line, verb::kReply)) continue;
      const auto reply = protocol_message<Reply>(std::string(line));
      if (reply.readings.empty()) throw std::runtime_error("the ranks did not form one world");
      if (reply.readings[0].corrupt) return RankResult::Corrupt;
      return reply.readings[0].progress == Progress::Complete ? RankResult::Passed
                                                              : RankResult::Hung;
    }
  }
  if (rank.control() >= 0) return RankResult::Hung;
  if (!started) throw std::runtime_error("the probe did not load: " + first_words_in(printed));
  return RankResult::Died;
}

}  // namespace

void run_active_probe(const PrologConfig& config, NodeCheck& check) {
  const std::string output = launch_unprivileged(config);
  const RankResult result = worst_result_in(output);
  if (result == RankResult::Passed) return check.remarks.push_back(passed_remark(check));
  check.findings.push_back(
      blaming(check.node.name, active_finding(result, output, check, config.active_probe)));
}

void run_active_probe_rank(const std::string& compiled, double seconds) {
  const Deadline deadline = Deadline::in(seconds);
  AgentOptions options;
  options.compiled = compiled;
  NodeSnapshot node;
  node.mpi = find_mpi("", current_environment());
  RankProcess rank(rank_command(options, node, current_environment(), {1, 0}));
  std::string printed;
  const RankResult result = drive_rank(rank, deadline, printed);
  write_all(STDOUT_FILENO, fmt::format("{}\n{}{}\n", result == RankResult::Passed ? "" : printed,
                                       kResultMark, name_of(result)));
  if (result != RankResult::Passed) return;
  rank.instruct(verb::kFinish);
  // The result stands, so an MPI_Finalize that hangs must not hold up the prolog.
  const Deadline leaving = deadline.or_in(2);
  for (pollfd ended{rank.control(), POLLIN, 0};
       rank.control() >= 0 && ::poll(&ended, 1, leaving.poll_milliseconds()) > 0;) {
    rank.read_control();
  }
}

}  // namespace fabric_diag
