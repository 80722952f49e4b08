#include "prolog/blame.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "launch/publishing.hpp"
#include "prolog/watchdog.hpp"
#include "report/printable.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kReportSeconds = 60;
constexpr rlim_t kReportMemoryBytes = rlim_t{4} << 30;

void become_owner_of(const Path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) throw_errno("read", path);
  if (status.st_uid != 0) become_user(status.st_uid, status.st_gid);
}

// Lines of "FINDING NODE". The public report has aliases, so the private evidence is judged again.
std::string list_blamed(const Path& folder) {
  const rlimit memory{kReportMemoryBytes, kReportMemoryBytes};
  ::setrlimit(RLIMIT_DATA, &memory);
  become_owner_of(folder);
  const JobFolder job = JobFolder::open(folder);
  const std::string named = step_id_in(folder);
  std::string lines;
  for (const std::string& step : named.empty() ? job.steps() : std::vector{named}) {
    Evidence evidence = job.load_evidence(step);
    evidence.step.config.signatures_file.clear();
    const Report report = judge(std::move(evidence));
    for (const Finding& finding : report.diagnosis.findings) {
      for (const std::string& node : blamed_by(finding, report.evidence.step.nodes.size())) {
        if (node_names(node) != Nodes{node}) {
          throw std::runtime_error(fmt::format("'{}' cannot be a node's name", node));
        }
        lines += fmt::format("{} {}\n", name_of(finding.id), node);
      }
    }
  }
  return lines;
}

}  // namespace

Nodes blamed_by(const Finding& finding, std::size_t step_nodes) {
  if (finding.severity == Severity::Note || finding.avoid.empty()) return {};
  if (step_nodes > 1 && finding.avoid.size() >= step_nodes) return {};
  const bool is_pair = finding.id == FindingId::SlowPair ||
                       finding.id == FindingId::UnreachablePair ||
                       finding.id == FindingId::DataCorruption;
  return is_pair ? finding.nodes : finding.avoid;
}

std::map<std::string, FindingId> blamed_in_report(const Path& folder) {
  try {
    const Outcome listed = run_watched(kReportSeconds, [&](const Leash&) {
      return Outcome{0, list_blamed(folder)};
    });
    std::map<std::string, FindingId> blamed;
    for (const std::string& line : split(listed.text, "\n")) {
      const std::vector<std::string> words = split(line, " ");
      blamed.emplace(node_names(words.at(1)).at(0), enum_named<FindingId>(words.at(0)).value());
    }
    return blamed;
  } catch (const std::exception& error) {
    throw std::runtime_error(printable_line(fmt::format(
        "cannot use the report in {}: {}", folder.string(), clipped(error.what(), 400))));
  }
}

}  // namespace fabric_diag
