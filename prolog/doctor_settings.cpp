#include <fmt/core.h>

#include "history/intake.hpp"
#include "prolog/baseline.hpp"
#include "prolog/doctor.hpp"
#include "prolog/trust.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kSlurmsCredentialSeconds = 120;

bool has_setting(const Variables& settings, const std::string& name, std::string_view word) {
  return is_one_of(word, split(to_lower(value_of(settings, name)), ", "));
}

// Slurm 24.11 and later list several: Prolog[0], Prolog[1].
bool runs_a_script(const Variables& settings) {
  for (const char* name : {"Prolog", "Prolog[0]", "Epilog", "Epilog[0]", "HealthCheckProgram"}) {
    if (starts_with(value_of(settings, name), "/")) return true;
  }
  return false;
}

double prolog_seconds(const PrologConfig& config) {
  if (!config.enabled) return 0;
  const ActiveProbeConfig& active = config.active_probe;
  return config.watchdog_seconds + (active.enabled ? active.deadline_seconds : 0);
}

Observation observe_trusted(const std::string& subject, const Path& path,
                            const std::function<Observation()>& content) {
  try {
    const std::string objection = trust_in(path).objection;
    if (objection.empty()) return content();
    return {Verdict::Fault, subject,
            fmt::format("the checks will not use {}: {}", path.string(), objection)};
  } catch (const std::exception& error) {
    return {Verdict::Fault, subject, error.what()};
  }
}

Observation observe_list(const PrologConfig& config) {
  const std::string subject = "suspect list";
  if (config.suspects_file.empty()) {
    if (!config.enabled || config.nodes == PrologNodes::All)
      return {Verdict::Ok, subject, "none is configured"};
    return {Verdict::Fault, subject,
            "the prolog checks suspects, but prolog.suspects_file is not set"};
  }
  return observe_trusted(subject, config.suspects_file, [&]() -> Observation {
    if (!path_exists(config.suspects_file)) {
      return {Verdict::Warning, subject,
              config.suspects_file + " does not exist: create it, empty"};
    }
    const SuspectList list = load_suspects(config);
    if (!list.problems.empty()) return {Verdict::Warning, subject, join(list.problems, "; ")};
    return {Verdict::Ok, subject,
            config.suspects_file + " is well formed, and only root can change it"};
  });
}

Observation observe_baseline(const PrologConfig& config) {
  const Path path = baseline_path(config);
  return observe_trusted("baseline", path, [&]() -> Observation {
    const std::size_t groups = load_baseline(config).groups.size();
    if (groups == 0)
      return {Verdict::Ok, "baseline", "there is none; `check --save-baseline` writes one"};
    return {Verdict::Ok, "baseline",
            fmt::format("{} has {}", path.string(), counted(groups, "group"))};
  });
}

Observation observe_spool(const HistoryConfig& config) {
  const std::string subject = "history";
  if (config.spool.empty())
    return {Verdict::Ok, subject, "there is no spool, so nothing is recorded"};
  return observe_trusted(subject, config.spool, [&]() -> Observation {
    const std::string objection = history::objection_to_spool(config.spool);
    if (!objection.empty()) return {Verdict::Fault, subject, objection};
    const auto mode = std::filesystem::status(config.spool).permissions();
    if ((mode & std::filesystem::perms::others_write) == std::filesystem::perms::none)
      return {Verdict::Warning, subject, "not every user can add to " + config.spool};
    return {Verdict::Ok, subject, "users can add to " + config.spool + ", and not read it"};
  });
}

}  // namespace

Variables parse_slurm_settings(std::string_view listing) {
  Variables settings;
  for (const std::string_view line : split_lines(listing)) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view value = trim(line.substr(equals + 1));
    settings.emplace(trim(line.substr(0, equals)), value == "(null)" ? "" : value);
  }
  return settings;
}

Observation observe_credential(const Variables& settings, const Config& config) {
  constexpr std::string_view kKey = "cred_expire=";
  double lifetime = kSlurmsCredentialSeconds;
  for (const std::string& item : split(value_of(settings, "AuthInfo"), ",")) {
    if (starts_with(item, kKey))
      lifetime = parse_number(item.substr(kKey.size())).value_or(lifetime);
  }
  // The plugin spends at most half of it, and a Prolog spends from the other half.
  const double budget = config.policy.allowed_budget(Request().budget_seconds);
  const double needed = 2 * std::max(budget, prolog_seconds(config.prolog));
  if (lifetime >= needed) {
    return {Verdict::Ok, "credential",
            fmt::format("it lasts {:g} s, which leaves room for budgets up to {:g} s", lifetime,
                        config.policy.allowed_budget(lifetime / 2))};
  }
  return {Verdict::Warning, "credential",
          fmt::format("it lasts {:g} s, too short for a probe of {:g} s and the prolog: set "
                      "AuthInfo=cred_expire={:g} or more",
                      lifetime, budget, needed)};
}

Observations observe_prolog_settings(const Variables& settings, const PrologConfig& config) {
  if (!config.enabled) return {{Verdict::Ok, "prolog", "it is off"}};
  Observations seen;
  const auto warn = [&](const char* text) { seen.push_back({Verdict::Warning, "prolog", text}); };
  if (!runs_a_script(settings)) {
    warn("it is enabled, but slurm.conf has no Prolog, Epilog or HealthCheckProgram");
  }
  if (config.action == PrologAction::Drain) {
    if (!has_setting(settings, "SchedulerParameters", "nohold_on_prolog_fail")) {
      warn(
          "a job whose node is drained will be held, not run elsewhere: add "
          "nohold_on_prolog_fail to SchedulerParameters");
    }
    if (value_of(settings, "JobRequeue") == "0") {
      warn("with JobRequeue=0, a job whose node is drained ends unless it asked for --requeue");
    }
  }
  const bool has_prolog = settings.count("Prolog[0]") != 0 || !value_of(settings, "Prolog").empty();
  if (config.active_probe.enabled && has_prolog && !has_setting(settings, "PrologFlags", "alloc")) {
    warn("the active probe would count against srun's launch timeout: set PrologFlags=Alloc");
  }
  if (config.watchdog_seconds <= 0) warn("with a watchdog of 0 s, no check ever finishes");
  if (!seen.empty()) return seen;
  return {{Verdict::Ok, "prolog",
           fmt::format("it checks {} and {}",
                       config.nodes == PrologNodes::All ? "all nodes" : "suspects",
                       config.action == PrologAction::Drain ? "drains on a fault" : "only logs")}};
}

Observations observe_files(const std::string& config_file, const Config& config) {
  const std::string subject = "configuration";
  if (config_file.empty()) return {{Verdict::Ok, subject, "there is none, so the defaults apply"}};
  const auto parses = [&] {
    load_trusted_config(config_file);
    const auto mode = std::filesystem::status(config_file).permissions();
    if ((mode & std::filesystem::perms::others_read) == std::filesystem::perms::none) {
      return Observation{Verdict::Fault, subject, "users' jobs cannot read " + config_file};
    }
    return Observation{Verdict::Ok, subject, config_file + " parses"};
  };
  return {observe_trusted(subject, config_file, parses), observe_list(config.prolog),
          observe_baseline(config.prolog), observe_spool(config.history)};
}

}  // namespace fabric_diag
