#include "prolog/node_check.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "collect/network.hpp"
#include "collect/pci.hpp"
#include "collect/rdma.hpp"
#include "collect/slingshot.hpp"
#include "collect/snapshot.hpp"
#include "collect/system.hpp"
#include "diagnose/node_checks.hpp"
#include "diagnose/wording.hpp"
#include "prolog/active_probe.hpp"
#include "prolog/check_output.hpp"
#include "prolog/node_rules.hpp"
#include "prolog/slurmd.hpp"
#include "prolog/trust.hpp"
#include "store/codec.hpp"
#include "store/spool.hpp"
#include "support/text.hpp"
#include "workflows/recording.hpp"

namespace fabric_diag {
namespace {

// Root may write where jobs may not.
bool anyone_can_write(const Path& folder) {
  struct stat status {};
  return ::stat(folder.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0;
}

// The file is the boot id on one line, then the counters.
void compare_counters(NodeCheck& check, const Path& file, const Path& root) {
  const std::string boot = read_attribute(root / "proc/sys/kernel/random/boot_id") + "\n";
  const std::string saved = read_trusted(file).value_or("");
  if (::geteuid() == 0 || ::access(file.parent_path().c_str(), W_OK) == 0) {
    write_trusted(file, boot + encode(check.counters));
  }
  if (!starts_with(saved, boot)) {
    check.remarks.emplace_back(
        "no error counters were kept since it started, so none are compared");
    return;
  }
  const auto earlier = decode<CounterSample>(saved.substr(boot.size()), file);
  append(check.findings, check_error_counters(check.node.name, earlier, check.counters));
}

Verdict verdict_on_node(const NodeCheck& check) {
  const Severity worst = check.findings.empty() ? Severity::Note : check.findings.front().severity;
  if (worst == Severity::Fault) return Verdict::Fault;
  if (!check.node.problems.empty()) return Verdict::Incomplete;
  return worst == Severity::Warning ? Verdict::Warning : Verdict::Ok;
}

SiteRecord record_of_check(const NodeCheck& check) {
  SiteRecord record = record_of(check_report(check));
  record.kind = RecordKind::Check;
  record.job = fmt::format("{}-{}-{}", record.time, check.node.name, ::getpid());
  return record;
}

}  // namespace

std::string this_node_name() {
  // slurmd sets this itself, and a job can add only variables that start with SPANK_.
  if (const char* const name = std::getenv("SLURMD_NODENAME"); name != nullptr && *name != '\0') {
    return name;
  }
  const std::string host = read_attribute("/proc/sys/kernel/hostname");
  return host.substr(0, host.find('.'));
}

NodeSnapshot read_this_node(const std::string& name, const Path& root) {
  NodeSnapshot node;
  node.name = name;
  node.interfaces = read_interfaces(root, live_addresses());
  node.rdma_devices = read_verbs_devices(root);
  append(node.rdma_devices, read_slingshot_devices(root));
  node.idle_adapters = find_idle_adapters(root, list_pci_functions(root), node.rdma_devices);
  node.shared_memory = read_shared_memory(root);
  node.shared_memory.writable = node.shared_memory.writable && anyone_can_write(root / "dev/shm");
  if (const auto slurmd = find_slurmd()) {
    node.limits.memlock_bytes =
        memlock_in(read_attribute(root / "proc" / std::to_string(*slurmd) / "limits"));
  }
  return node;
}

NodeCheck check_this_node(const std::string& name, const Config& config, const Leash& leash,
                          const Path& root) {
  const PrologConfig& prolog = config.prolog;
  const Baseline baseline = load_baseline(prolog);
  const GroupBaseline* const group = group_of(baseline, name);
  NodeCheck check;
  check.node = read_this_node(name, root);
  check.counters = sample_counters(root);
  check.findings = judge_node(check.node, group, config.expect);
  if (group == nullptr)
    check.remarks.emplace_back("no baseline covers it, so drift is not checked");
  if (check.node.limits.memlock_bytes.origin != LimitOrigin::Slurmd) {
    check.remarks.emplace_back("no slurmd was found, so its memlock limit is not checked");
  }

  const auto attempt = [&](const char* what, const auto& part) {
    try {
      part();
    } catch (const std::exception& error) {
      check.node.problems.push_back(fmt::format("{}: {}", what, error.what()));
    }
  };
  attempt("error counters",
          [&] { compare_counters(check, Path(prolog.state_dir) / "counters", root); });
  if (prolog.active_probe.enabled) {
    leash.allow(prolog.active_probe.deadline_seconds + kActiveProbeGraceSeconds +
                prolog.watchdog_seconds);
    attempt("active probe", [&] { run_active_probe(prolog, check); });
  }
  check.findings = tidied(std::move(check.findings), config);
  check.verdict = verdict_on_node(check);
  if (!prolog.prometheus_file.empty()) {
    attempt("Prometheus file", [&] {
      const ReadableByAll mask;
      write_atomically(prolog.prometheus_file, prometheus_text(check, std::time(nullptr)), 0644);
    });
    check.verdict = verdict_on_node(check);
  }
  leave_record(config.history.spool, [&] { return record_of_check(check); });
  return check;
}

}  // namespace fabric_diag
