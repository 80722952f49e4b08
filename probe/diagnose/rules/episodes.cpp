// What went wrong while a step ran: straggler, and the findings of links with the time they began.
#include <fmt/core.h>

#include <algorithm>

#include "diagnose/rules/rules.hpp"
#include "diagnose/watch/straggler_wording.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kCheckCable = "ask your site to check the cable and the switch port";

std::string rate_words(double bytes_per_second) {
  return readable_number(bytes_per_second / 1e6) + " MB/s";
}

void add_job_rate(const FlowFacts& flow, Finding& finding) {
  if (flow.job_rate >= 0.7F * flow.best_job_rate) return;
  finding.evidence.push_back(fmt::format("the job's traffic fell from {} to {}",
                                         rate_words(flow.best_job_rate),
                                         rate_words(flow.job_rate)));
}

Finding link_episode(FindingId id, std::string summary, Lines evidence,
                     std::string advice = kCheckCable) {
  return make_finding(id, Severity::Warning, Layer::Device, std::move(summary), std::move(evidence),
                      std::move(advice));
}

Finding loss_finding(const Episode& episode) {
  const FlowFacts& flow = episode.flow;
  const bool is_pair = episode.nodes.size() == 2;
  const std::string where =
      is_pair ? "between " + join(episode.nodes, " and ") : "to and from " + episode.nodes.at(0);
  Finding finding = link_episode(
      FindingId::UnstableLink,
      fmt::format("packets {} {}", where, flow.is_unanswered ? "get no answer" : "are being lost"),
      {fmt::format("TCP sent {} of {} again{}", flow.resent, counted(flow.sent, "packet"),
                   is_pair ? "" : ", with " + counted(flow.peers, "peer"))},
      is_pair ? "ask your site to check the links of both, and the route between them"
              : kCheckCable);
  add_job_rate(flow, finding);
  return finding;
}

Finding finding_of_link(const Episode& episode) {
  const DeviceChange& change = episode.change;
  const std::string device = change.device + " on " + host_text(episode.nodes);
  switch (episode.kind) {
    case EpisodeKind::PortDown:
      return link_episode(FindingId::PortDown, device + " went down",
                          {"it was up when the step began"});
    case EpisodeKind::RateFell:
      return link_episode(
          FindingId::LinkDegraded, fmt::format("{} fell to {:g} Gb/s", device, change.rate_Gbps),
          {fmt::format("it ran at {:g} Gb/s when the step began", change.first_rate_Gbps)});
    case EpisodeKind::Errors: {
      Lines rises;
      for (const auto& [name, rise] : change.errors)
        rises.push_back(fmt::format("{} rose by {}", name, rise));
      return link_episode(FindingId::LinkErrors, "error counters of " + device + " are rising",
                          {join(rises, ", ")}, "ask your site to clean or replace the cable");
    }
    case EpisodeKind::LinkDropped:
      return link_episode(FindingId::UnstableLink, device + " lost its link, and got it back",
                          {counted(change.drops, "time") + " in one sample"});
    case EpisodeKind::Queueing: {
      const FlowFacts& flow = episode.flow;
      Finding finding = link_episode(
          FindingId::SlowNode, "traffic queues up at " + device,
          {fmt::format("it has a queue {:.0f}% of the time, and sends {} where it has sent {}",
                       100 * flow.filled, rate_words(flow.rate), rate_words(flow.best_rate))});
      add_job_rate(flow, finding);
      return finding;
    }
    case EpisodeKind::Bottleneck:
      return make_finding(
          FindingId::Congestion, Severity::Note, Layer::Device,
          "traffic queues up only at " + device,
          {fmt::format(
              "it has a queue {:.0f}% of the time at {}, so its link is either slow or full",
              100 * episode.flow.filled, rate_words(episode.flow.rate))},
          "`fabric-diag run --job JOBID` measures it");
    case EpisodeKind::Silence:
      return link_episode(FindingId::UnreachableNode,
                          host_text(episode.nodes) + " stopped answering",
                          {"it has crashed, or lost the network that Slurm uses"},
                          "ask your site to look at its console and logs");
    default:
      return loss_finding(episode);
  }
}

// Both are on one node, or `symptom` is of a pair with the node of `cause`.
bool accounts_for(const Episode& cause, const Episode& symptom) {
  using Kind = EpisodeKind;
  if (&cause == &symptom || cause.nodes.size() != 1 || !is_one_of(cause.nodes[0], symptom.nodes))
    return false;
  switch (symptom.kind) {
    case Kind::Losses:
      return cause.kind == Kind::Losses || cause.kind == Kind::PortDown ||
             cause.kind == Kind::LinkDropped || cause.kind == Kind::Silence;
    case Kind::LinkDropped:  // to change its rate
      return cause.kind == Kind::RateFell && symptom.nodes.size() == 1 && symptom.change.drops == 1;
    case Kind::Bottleneck:
      return cause.kind == Kind::Queueing || cause.kind == Kind::RateFell;
    default:
      return false;
  }
}

bool is_explained(const Episode& episode, const std::vector<Episode>& all) {
  return std::any_of(all.begin(), all.end(),
                     [&](const Episode& other) { return accounts_for(other, episode); });
}

bool is_of_denied_device(const Episode& episode, const Case& job) {
  if (episode.change.device.empty()) return false;
  return std::any_of(job.nodes.begin(), job.nodes.end(), [&](const NodeCase& one) {
    return one.node.name == episode.nodes.front() &&
           is_denied_device(one.node, episode.change.device);
  });
}

void add_times(const Episode& episode, const Timeline& timeline, Finding& finding) {
  finding.began = episode.began;
  const std::string end =
      episode.is_over ? "; last seen at " + duration_text(episode.last_seen) : "";
  finding.evidence.push_back(
      fmt::format("it began {} into the step, at {}{}", duration_text(episode.began),
                  utc_text(timeline.began + static_cast<std::int64_t>(episode.began)), end));
}

}  // namespace

Findings judge_episodes(const Case& job) {
  if (!job.evidence.timeline) return {};
  const Timeline& timeline = *job.evidence.timeline;
  const bool is_glance = job.evidence.step.kind == StepKind::Inspect;
  Findings found;
  for (const Episode& episode : timeline.episodes) {
    if (episode.kind == EpisodeKind::Standstill || episode.nodes.empty() ||
        is_explained(episode, timeline.episodes) || is_of_denied_device(episode, job))
      continue;
    const bool is_straggler = episode.kind == EpisodeKind::Straggler;
    Finding& finding =
        found.emplace_back(is_straggler ? straggler_finding(episode, timeline, job.evidence.step)
                                        : finding_of_link(episode));
    finding.nodes = episode.nodes;
    finding.device = episode.change.device;
    // Of a pair, or of many nodes at once, no one node is to blame.
    if (!is_straggler && episode.nodes.size() == 1) finding.avoid = episode.nodes;
    if (!is_glance) add_times(episode, timeline, finding);
  }
  return found;
}

void date_standstill(const Case& job, Findings& findings) {
  if (!job.evidence.timeline || !job.evidence.inspection) return;
  const std::vector<Episode>& episodes = job.evidence.timeline->episodes;
  const auto standstill = std::find_if(episodes.begin(), episodes.end(), [](const Episode& one) {
    return one.kind == EpisodeKind::Standstill;
  });
  if (standstill == episodes.end()) return;
  for (Finding& finding : findings) {
    if (!finding.is_standstill()) continue;
    const bool names_all = finding.nodes.size() == job.evidence.inspection->nodes.size();
    if (finding.id == FindingId::JobStuck && names_all && !standstill->nodes.empty()) {
      finding.evidence.push_back(finding.summary);
      finding.summary = "the others seem to wait for " + host_text(standstill->nodes) +
                        ", where ranks have ended or are out of sight";
      finding.nodes = standstill->nodes;
    }
    add_times(*standstill, *job.evidence.timeline, finding);
  }
}

}  // namespace fabric_diag
