#include "diagnose/folding.hpp"

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "diagnose/culprits.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using Id = FindingId;

bool id_is(const Finding& finding, std::initializer_list<Id> ids) {
  return std::find(ids.begin(), ids.end(), finding.id) != ids.end();
}

std::size_t nodes_in_common(const Finding& a, const Finding& b) {
  const std::set<std::string_view> theirs(a.nodes.begin(), a.nodes.end());
  return std::count_if(b.nodes.begin(), b.nodes.end(),
                       [&](const std::string& node) { return theirs.count(node) != 0; });
}

// One end is enough to spoil a pair; any other symptom must lie wholly on the cause's nodes.
bool reaches(const Finding& cause, const Finding& symptom) {
  const bool of_pair = id_is(symptom, {Id::SlowPair, Id::UnreachablePair, Id::DataCorruption});
  return nodes_in_common(cause, symptom) >= (of_pair ? 1 : symptom.nodes.size());
}

// Those of the symptom's own rail, if it has one.
bool carried_the_bytes(const Finding& cause, const Finding& symptom, const Case& job) {
  const Lines devices = symptom.device.empty() ? job.transport.devices : Lines{symptom.device};
  return devices.empty() || std::any_of(devices.begin(), devices.end(), [&](const auto& device) {
           return device == cause.device || starts_with(device, cause.device + ":");
         });
}

// From the nodes' calls to each other; what timings show is at the device's layer.
bool is_network_break(const Finding& finding) {
  return finding.id == Id::UnreachableNode && finding.layer == Layer::Transport;
}

// Ranks and pairs fail wherever they try the broken node or interface, so the place says little.
bool follows_from_break(const Finding& cause, const Finding& symptom, const Case& job) {
  if (!symptom.device.empty() && symptom.device != cause.device) return false;
  const bool everywhere = cause.avoid.empty();
  switch (symptom.id) {
    case Id::UnreachablePair:
    case Id::UnreachableNode:
    case Id::SlowNode:
    case Id::SlowPair:
      return everywhere || reaches(cause, symptom);
    case Id::RankLost:
      return everywhere || symptom.layer == Layer::Transport || reaches(cause, symptom);
    case Id::StartupFailure:
    case Id::StartupHang:
      return symptom.avoid.empty() || reaches(cause, symptom) ||
             !ranks_where(culprits_of(*job.probe), lost_contact).empty();
    default:
      return false;
  }
}

// Of an interface that MPI uses, between the finding's nodes and the rest.
bool mtu_differs(const Finding& mismatch, const Case& job) {
  std::map<std::string, std::set<int>> all;
  std::set<std::string> theirs;
  for (const NodeCase& one : job.nodes) {
    const Lines used = one.devices_in_use();
    for (const NetInterface* interface : addressed_interfaces(one.node)) {
      all[interface->name].insert(interface->mtu);
      const bool matters = !one.over_tcp() || used.empty() || is_one_of(interface->name, used);
      if (matters && is_one_of(one.node.name, mismatch.nodes)) theirs.insert(interface->name);
    }
  }
  return std::any_of(theirs.begin(), theirs.end(),
                     [&](const std::string& name) { return all[name].size() > 1; });
}

bool explains_startup(const Finding& cause, const Finding& symptom, const Case& job) {
  if (job.probe == nullptr) return false;
  if (is_symptom_of(job.message, cause.id)) return true;
  if (job.probe->outcome == ProbeOutcome::Measured) return false;
  if (cause.id == Id::LauncherMismatch) return symptom.id != Id::ProbeNotRun;
  if (job.message) return false;
  // A fault, so the node has no port left.
  if (cause.id == Id::PortDown) return cause.severity == Severity::Fault && reaches(cause, symptom);
  if (id_is(cause, {Id::BadTransportSetting, Id::MemlockLow})) {
    return cause.severity == Severity::Fault;
  }
  const auto any_rank = [&](auto wanted) {
    return std::any_of(job.probe->ranks.begin(), job.probe->ranks.end(), wanted);
  };
  if (cause.id == Id::ShmUnusable) {
    return any_rank([](const RankRecord& rank) {
      return rank.end == RankEnd::Signalled && rank.code == SIGBUS;
    });
  }
  // A library that cannot open another socket may wait for ever, without a word.
  const bool lacks_sockets = cause.id == Id::NofileLow && reaches(cause, symptom);
  return (lacks_sockets || id_is(cause, {Id::DuplicateAddress, Id::LoopbackHostname})) &&
         any_rank([](const RankRecord& rank) { return rank.phase == Phase::FirstMessage; });
}

bool explains_silence(const Finding& cause, const Finding& symptom, const Case& job) {
  if (!reaches(cause, symptom)) return false;
  if (cause.id == Id::NodeMismatch) {
    const auto& pairs = job.probe->timings.pairs;
    return mtu_differs(cause, job) &&
           std::any_of(pairs.begin(), pairs.end(),
                       [](const PairTiming& pair) { return pair.status == PairStatus::Stalled; });
  }
  if (cause.id == Id::BadTransportSetting) return cause.severity == Severity::Fault;
  if (cause.id == Id::PortDown) return carried_the_bytes(cause, symptom, job);
  // At the transport's layer, the rank was lost to the silence and did not cause it.
  if (cause.id == Id::RankLost)
    return cause.layer != Layer::Transport && !is_network_break(symptom);
  return cause.id == Id::DuplicateAddress;
}

bool explains_slowness(const Finding& cause, const Finding& symptom, const Case& job) {
  if (!reaches(cause, symptom)) return false;
  if (id_is(cause, {Id::LinkDegraded, Id::PcieDegraded, Id::LinkErrors, Id::PortDown})) {
    return carried_the_bytes(cause, symptom, job);
  }
  // A fallback of all nodes explains why all are slow, but not why one is slower still.
  return cause.id == Id::TransportFallback &&
         (symptom.id == Id::SlowFabric || cause.nodes.size() <= symptom.nodes.size());
}

bool explains_fallback(const Finding& cause, const Finding& symptom) {
  if (cause.id == Id::BadTransportSetting) {
    return !cause.setting.empty() && cause.setting == symptom.setting;
  }
  // Without a layer, nothing in the stack accounts for the fallback.
  return symptom.layer == Layer::None && id_is(cause, {Id::PortDown, Id::MemlockLow});
}

// Whatever needed the link while it was away has failed.
bool follows_from_stalls(const Finding& cause, const Finding& symptom, const Case& job) {
  if (cause.severity != Severity::Fault) return false;
  // Of a pair, one end is excluded at a guess, which must not replace evidence against the other.
  if (cause.blames(Culprit::Pair) && nodes_in_common(cause, symptom) < 2) return false;
  if (symptom.id == Id::LinkErrors) {
    return reaches(cause, symptom) && carried_the_bytes(symptom, cause, job);
  }
  if (symptom.id == Id::RankLost && symptom.layer == Layer::Transport) return true;
  const bool is_of_link =
      id_is(symptom, {Id::UnreachableNode, Id::UnreachablePair, Id::SlowNode, Id::SlowPair});
  return is_of_link && reaches(cause, symptom) &&
         (cause.device.empty() || symptom.device.empty() || cause.device == symptom.device);
}

bool explains(const Finding& cause, const Finding& symptom, const Case& job) {
  if (cause.id == Id::UnstableLink) return follows_from_stalls(cause, symptom, job);
  if (is_network_break(cause)) return follows_from_break(cause, symptom, job);
  switch (symptom.id) {
    case Id::StartupFailure:
    case Id::StartupHang:
      return explains_startup(cause, symptom, job);
    case Id::LauncherMismatch:  // what the probe met, under what the snapshot foretold
      return cause.id == symptom.id && &cause < &symptom && reaches(symptom, cause) &&
             job.probe != nullptr && job.probe->outcome == ProbeOutcome::WrongWorld;
    case Id::UnreachablePair:
    case Id::UnreachableNode:
      return explains_silence(cause, symptom, job);
    case Id::SlowNode:
    case Id::SlowPair:
    case Id::SlowLink:
    case Id::SlowFabric:
      return explains_slowness(cause, symptom, job);
    case Id::TransportFallback:
      return explains_fallback(cause, symptom);
    case Id::BadTransportSetting:  // on the other nodes the setting is right
      return cause.id == Id::PortDown && cause.device == symptom.device && reaches(cause, symptom);
    case Id::JobStuck:  // at the application's layer, some ranks are to blame and not the network
      return cause.id == Id::ConnectionStuck ||
             (symptom.layer == Layer::Transport &&
              id_is(cause, {Id::DuplicateAddress, Id::LoopbackHostname, Id::BadTransportSetting}));
    case Id::RankLost:
      if (symptom.layer == Layer::Transport &&
          id_is(cause, {Id::UnreachableNode, Id::UnreachablePair})) {
        return true;
      }
      return id_is(cause, {Id::ShmUnusable, Id::DuplicateAddress}) && reaches(cause, symptom);
    default:
      return false;
  }
}

void absorb(Finding& cause, const Finding& symptom) {
  constexpr std::size_t kMostEvidenceLines = 5;
  // A lost rank or a stall may be chance, until there is a cause for it.
  const bool confirmed = id_is(symptom, {Id::RankLost, Id::JobStuck});
  cause.severity = std::max(cause.severity, confirmed ? Severity::Fault : symptom.severity);
  if (cause.evidence.size() > kMostEvidenceLines) return;
  if (cause.evidence.size() == kMostEvidenceLines) {
    cause.evidence.emplace_back("and more of the same");
    return;
  }
  cause.evidence.push_back("as a result, " + symptom.summary);
  const bool quotes_library =
      id_is(symptom, {Id::StartupFailure, Id::StartupHang, Id::LauncherMismatch});
  if (quotes_library && !symptom.evidence.empty())
    cause.evidence.push_back(symptom.evidence.front());
}

}  // namespace

void fold_symptoms(Findings& findings, const Case& job) {
  // From the back: the rules are listed causes first, so a chain folds link by link.
  for (std::size_t i = findings.size(); i-- > 0;) {
    const Finding& symptom = findings[i];
    Finding* best = nullptr;
    for (Finding& cause : findings) {
      if (&cause == &symptom || cause.severity == Severity::Note) continue;
      const bool graver = best == nullptr || cause.severity > best->severity;
      if (graver && explains(cause, symptom, job)) best = &cause;
    }
    if (best == nullptr) continue;
    absorb(*best, symptom);
    findings.erase(findings.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace fabric_diag
