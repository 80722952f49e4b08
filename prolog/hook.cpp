#include "prolog/hook.hpp"

#include <fmt/core.h>
#include <syslog.h>

#include <csignal>

#include "prolog/check_output.hpp"
#include "prolog/drain.hpp"
#include "prolog/trust.hpp"
#include "report/printable.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr unsigned kSyslogSeconds = 1;

void to_syslog(int priority, const std::string& line) {
  ::openlog("fabric-diag", LOG_PID, LOG_DAEMON);
  ::syslog(priority, "%s", printable_line(line).c_str());
}

bool is_suspect(const std::string& node, const PrologConfig& config) {
  const Path path = suspects_path(config);
  const auto text = read_trusted(path);
  // No list is no suspects, but no folder is a file system that is not mounted.
  if (!text && !path_exists(path.parent_path())) throw_errno("read", path);
  const SuspectList list = parse_suspects(text.value_or(""), path);
  for (const std::string& problem : list.problems) to_syslog(LOG_WARNING, problem);
  return list.suspects(node, std::time(nullptr));
}

void log_check(const NodeCheck& check) {
  const std::string& node = check.node.name;
  if (check.verdict == Verdict::Ok) to_syslog(LOG_INFO, node + ": ok");
  for (const Finding& finding : check.findings) {
    if (finding.severity == Severity::Note) continue;  // they would be the same before every job
    to_syslog(finding.severity == Severity::Fault ? LOG_ERR : LOG_WARNING,
              fmt::format("{}: {} {} ({})", node, name_of(finding.severity), finding_line(finding),
                          join(finding.evidence, "; ")));
  }
  for (const std::string& problem : check.node.problems)
    to_syslog(LOG_WARNING, node + ": " + problem);
}

Outcome check_and_act(const HookOptions& options, const Leash& leash) {
  const Config config = load_trusted_config(options.config_file);
  const PrologConfig& prolog = config.prolog;
  if (!prolog.enabled) return {};
  leash.allow(prolog.watchdog_seconds);
  const std::string node = this_node_name();
  if (!options.every_node && prolog.nodes != PrologNodes::All && !is_suspect(node, prolog))
    return {};

  const NodeCheck check = check_this_node(node, config, leash);
  log_check(check);
  Outcome outcome{0, options.json ? check_json(check) : check_text(check)};
  if (check.verdict != Verdict::Fault || prolog.action != PrologAction::Drain) return outcome;

  const DrainResult result =
      drain_from_hook(node, drain_reason(check.findings.front()), prolog, leash);
  to_syslog(LOG_ERR, node + ": " + result.account);
  if (!options.json) outcome.text += "  " + printable_line(result.account) + "\n";
  if (result.drained) outcome.code = exit_code(Verdict::Fault);
  return outcome;
}

}  // namespace

int run_hook(const HookOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    // The configuration says how long the watchdog waits, but is itself read under it.
    const Outcome outcome = run_watched(PrologConfig().watchdog_seconds, [&](const Leash& leash) {
      return check_and_act(options, leash);
    });
    write_all(STDOUT_FILENO, outcome.text);
    return outcome.code;
  } catch (const std::exception& error) {
    log_failing_open(error.what());
    return 0;
  }
}

void log_failing_open(const std::string& cause) {
  const std::string line =
      fmt::format("{}: the check failed, so it drains nothing: {}", this_node_name(), cause);
  std::signal(SIGALRM, [](int /*signal*/) { ::_exit(0); });
  ::alarm(kSyslogSeconds);
  write_all(STDERR_FILENO, "fabric-diag: " + printable_line(line) + "\n");
  to_syslog(LOG_ERR, line);
  ::alarm(0);
}

}  // namespace fabric_diag
