#include "history/reading.hpp"

#include <fmt/core.h>

#include <set>

#include "history/job_entry.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag::history {
namespace {

// Under this share of what is usual, a figure is slow. It lies between a sound part and one at 70%.
constexpr double kSlowShare = 0.8;
constexpr std::size_t kFewestToCompare = 3;
// Each takes a row, and a short host list can make thousands.
constexpr std::size_t kMostClaims = 512;

struct Member {
  const NodesAlike* group = nullptr;
  std::size_t place = 0;
  Part* part = nullptr;

  double of(const std::vector<double>& column) const { return column.empty() ? 0 : column[place]; }
  double MBps() const { return of(group->MBps); }
};

bool is_port_of(const std::string& adapter, const std::string& device) {
  return adapter == device || starts_with(adapter, device + ":");
}

// The nodes of one kind of hardware in a record.
struct Peers {
  const NodesAlike* largest = nullptr;
  std::vector<double> figures;
  std::map<std::string, std::vector<double>> rail_figures;
  double standard_MBps = 0;  // what each is held to; 0 if there is nothing
  std::map<std::string, double> rail_standards;
  bool is_slow = false;  // as a whole, against the site's other jobs
};

class Reading {
 public:
  Reading(Ledger& ledger, JobEntry& job, const SiteRecord& record)
      : ledger_(ledger), job_(job), record_(record) {}

  void read() {
    for (const NodesAlike& group : record_.groups) add_members(group);
    for (const std::string& module : record_.modules) job_.use(PartKind::Module, module);
    for (const auto& [leaf, nodes] : record_.leaves) {
      for_members_in(nodes,
                     [&, &name = leaf](const Member& one) { one.part->hardware.leaf = name; });
    }
    for (const RecordedFinding& finding : record_.findings) read_finding(finding);
    for (auto& [hardware, peers] : peers_) set_standards(hardware, peers);
    for (const auto& [name, member] : members_) read_member(member);
    read_cables();
    if (job_.source() != RecordKind::Verify) return;
    for (const RecordedRuling& ruling : record_.rulings) read_ruling(ruling);
  }

 private:
  template <class Visitor>
  void for_members_in(const std::string& list, Visitor visit) {
    for (const std::string& name : expand_hosts(list)) {
      if (const auto member = members_.find(name); member != members_.end()) visit(member->second);
    }
  }

  Part& adapter_of(const Member& member, const std::string& name) {
    return job_.use_adapter(*member.part, name);
  }

  void add_members(const NodesAlike& group) {
    Peers& peers = peers_[group.hardware];
    if (peers.largest == nullptr || group.MBps.size() > peers.largest->MBps.size())
      peers.largest = &group;
    std::size_t place = 0;
    for (const std::string& name : expand_hosts(group.nodes)) {
      const Member member{&group, place++, &job_.use(PartKind::Node, name)};
      if (!members_.emplace(name, member).second) continue;
      if (member.MBps() > 0) peers.figures.push_back(member.MBps());
      for (const LikeAdapters& adapter : group.adapters) {
        if (member.of(adapter.MBps) > 0)
          peers.rail_figures[adapter.name].push_back(member.of(adapter.MBps));
      }
    }
  }

  void read_finding(const RecordedFinding& finding) {
    const auto id = enum_named<FindingId>(finding.id);
    if (!id || finding.severity == Severity::Note) return;
    if (costs_the_fabric(*id) && job_.source() == RecordKind::Job) {
      if (finding.settings.empty()) job_.add_mishap(finding.id, "");
      for (const std::string& setting : finding.settings) job_.add_mishap(finding.id, setting);
    }
    if (!counts_against_part(*id)) return;
    Sighting claim;
    claim.outcome = finding.accused == Accused::EitherEnd ? Outcome::Shared : Outcome::Blamed;
    claim.finding = finding.id;
    claim.severity = finding.severity;
    claim.summary = finding.summary;
    for (const std::string& cable : finding.cables) {
      if (++claims_ <= kMostClaims) job_.note(job_.use(PartKind::Cable, cable), claim);
    }
    if (finding.accused == Accused::Nobody) return;
    const Lines ends = finding.accused == Accused::EachNode ? Lines() : expand_hosts(finding.nodes);
    for_members_in(finding.nodes, [&](const Member& member) {
      if (!ends.empty()) claim.partner = ends[ends[0] == member.part->name ? 1 : 0];
      if (claims_ < kMostClaims) accuse(member, finding.device, claim);
    });
  }

  // What is held against an adapter is held against its node too.
  void accuse(const Member& member, const std::string& device, Sighting claim) {
    Lines carriers;
    Lines blamed;
    for (const LikeAdapters& adapter : member.group->adapters) {
      if (adapter.carried) carriers.push_back(adapter.name);
      if (!device.empty() && is_port_of(adapter.name, device)) blamed.push_back(adapter.name);
    }
    if (blamed.empty() && !device.empty()) blamed.push_back(device);  // it has gone
    claim.device = device.empty() && carriers.size() == 1 ? carriers.front() : device;
    ++claims_;
    job_.note(*member.part, claim);
    for (const std::string& name : blamed) job_.note(adapter_of(member, name), claim);
  }

  // Three nodes are held to each other, and two to the site's other jobs.
  void set_standards(const std::string& hardware, Peers& peers) {
    const bool is_pair = members_.size() == 2 && peers.figures.size() == 2;
    if (hardware.empty() || (!is_pair && peers.figures.size() < kFewestToCompare)) return;
    const std::string name = fmt::format("{}, {} (hardware {})", record_.mpi_family,
                                         record_.transport, hardware.substr(0, 6));
    Part& fabric = job_.use(PartKind::Fabric, name);
    // Kept apart, since one bad node in a few of them would look like a slower fabric.
    Part& pairs = job_.use(PartKind::Pairs, name);
    std::vector<Sample> latest = ledger_.trend_of(fabric).latest();
    append(latest, ledger_.trend_of(pairs).latest());
    const double usual = usual_MBps(std::move(latest));
    const double median = median_of(peers.figures);
    peers.is_slow = median < kSlowShare * usual;
    if (is_pair) {
      if (claims_ > 0) return;
      if (peers.is_slow && record_.findings.empty()) accuse_both(median, usual);
      job_.add_figure(pairs, median, median);  // if all pairs are slow now, that becomes usual
      if (!peers.is_slow) peers.standard_MBps = usual;
      return;
    }
    job_.add_figure(fabric, median, median, ledger_.database().id_of(setup_of(*peers.largest)));
    peers.standard_MBps = median;
    for (const auto& [rail, figures] : peers.rail_figures)
      peers.rail_standards[rail] = figures.size() < kFewestToCompare ? 0 : median_of(figures);
  }

  void accuse_both(double MBps, double usual) {
    Sighting claim;
    claim.outcome = Outcome::Shared;
    claim.finding = name_of(FindingId::SlowPair);
    claim.severity = Severity::Warning;
    const Member& one = members_.begin()->second;
    const Member& other = members_.rbegin()->second;
    claim.summary = fmt::format("traffic between {} and {} ran at {} MB/s; like jobs at {} MB/s",
                                one.part->name, other.part->name, readable_number(MBps),
                                readable_number(usual));
    claim.partner = other.part->name;
    accuse(one, "", claim);
    claim.partner = one.part->name;
    accuse(other, "", claim);
  }

  Setup setup_of(const NodesAlike& group) const {
    Setup setup{"", group.kernel, record_.mpi_version};
    for (const LikeAdapters& adapter : group.adapters) {
      if (!adapter.firmware.empty() && (setup.firmware.empty() || adapter.carried))
        setup.firmware = adapter.firmware;
    }
    return setup;
  }

  void read_member(const Member& member) {
    const NodesAlike& group = *member.group;
    Peers& peers = peers_[group.hardware];
    if (!group.kernel.empty() && may_describe(*member.part)) {
      member.part->hardware.kernel = group.kernel;
      mark_described(*member.part);
    }
    const bool is_well = read_figure(*member.part, member.MBps(), peers.standard_MBps);
    note_if_it_clears(*member.part, &member, is_well && !peers.is_slow);
    for (const LikeAdapters& adapter : group.adapters) {
      Part& part = adapter_of(member, adapter.name);
      if (may_describe(part)) describe(part, adapter, member);
      if (adapter.carried && member.MBps() > 0)
        part.measured = std::max(part.measured, job_.time());
      const bool did_well = adapter.MBps.empty() ? adapter.carried && is_well
                                                 : read_figure(part, member.of(adapter.MBps),
                                                               peers.rail_standards[adapter.name]);
      note_if_it_clears(part, &member, did_well && !peers.is_slow);
    }
  }

  void read_cables() {
    double standard_MBps = 0;
    bool is_slow = false;
    for (const auto& [hardware, peers] : peers_) {
      standard_MBps = std::max(standard_MBps, peers.standard_MBps);
      is_slow = is_slow || peers.is_slow;
    }
    // Among unlike nodes, a cable's figure tells which of them it joins.
    if (peers_.size() > 1) standard_MBps = 0;
    for (const auto& [name, MBps] : record_.cables) {
      Part& cable = job_.use(PartKind::Cable, name);
      note_if_it_clears(cable, nullptr, read_figure(cable, MBps, standard_MBps) && !is_slow);
    }
  }

  // Whether it did well.
  bool read_figure(Part& part, double MBps, double standard_MBps) {
    if (MBps <= 0) return false;
    part.measured = std::max(part.measured, job_.time());
    if (standard_MBps <= 0) return false;
    job_.add_figure(part, MBps, MBps / standard_MBps);
    return MBps >= kSlowShare * standard_MBps;
  }

  // Only if the record would have shown what the part was blamed for.
  void note_if_it_clears(Part& part, const Member* member, bool measured_well) {
    if (!part.evidence.is_open || !would_show(part.evidence.claim, member, measured_well)) return;
    Sighting good;
    if (job_.source() == RecordKind::Verify) {
      if (member != nullptr || has_blamed(part)) return;  // a node gets a ruling
      // One good pass says as little of a fitful cable as a job's does.
      const Case& evidence = part.evidence;
      const bool is_fitful =
          comes_and_goes(evidence.claim.finding) || evidence.jobs_well_in_run > 0;
      if (!is_fitful) good.outcome = Outcome::Cleared;
    }
    job_.note(part, good);
  }

  bool has_blamed(const Part& cable) const {
    return std::any_of(record_.findings.begin(), record_.findings.end(),
                       [&](const auto& finding) { return is_one_of(cable.name, finding.cables); });
  }

  bool would_show(const Claim& claim, const Member* member, bool measured_well) const {
    // Only a check knows the baseline, and it sends nothing to another node.
    if (claim.claimed_by == RecordKind::Check || job_.source() == RecordKind::Check)
      return claim.claimed_by == job_.source();
    if (member == nullptr) return measured_well;
    const std::vector<LikeAdapters>& adapters = member->group->adapters;
    const auto id = enum_named<FindingId>(claim.finding);
    const bool needs_traffic = !id || !is_of_idle_hardware(*id);
    const bool has_device =
        claim.device.empty() || std::any_of(adapters.begin(), adapters.end(), [&](const auto& one) {
          return is_port_of(one.name, claim.device) && (one.carried || !needs_traffic);
        });
    if (!has_device || (!claim.partner.empty() && members_.count(claim.partner) == 0)) return false;
    if (needs_traffic) return measured_well;
    return !member->group->hardware.empty() && members_.size() >= kFewestToCompare;
  }

  // For a day, what the site has read itself stands against what a user says.
  bool may_describe(const Part& part) const {
    const Hardware& known = part.hardware;
    if (job_.source() != RecordKind::Job)
      return !known.described_by_site || job_.time() >= known.described;
    return job_.time() >= known.described + (known.described_by_site ? kDay : 0);
  }

  void mark_described(Part& part) const {
    part.hardware.described = job_.time();
    part.hardware.described_by_site = job_.source() != RecordKind::Job;
  }

  void describe(Part& part, const LikeAdapters& adapter, const Member& member) const {
    Hardware& hardware = part.hardware;
    hardware.model = adapter.model;
    hardware.firmware = adapter.firmware;
    if (!member.group->detailed) return;
    if (!adapter.guids.empty()) hardware.guid = adapter.guids[member.place];
    hardware.errors.clear();
    for (const auto& [counter, counts] : adapter.errors) {
      if (counts.empty() || counts[member.place] == 0) continue;
      hardware.errors +=
          fmt::format("{}{}={}", hardware.errors.empty() ? "" : " ", counter, counts[member.place]);
    }
    mark_described(part);
  }

  void read_ruling(const RecordedRuling& ruling) {
    const auto member = members_.find(ruling.node);
    if (member == members_.end()) return;
    Part& node = *member->second.part;
    node.verified = std::max(node.verified, job_.time());
    Sighting sighting;
    if (ruling.standing == Standing::Confirmed) {
      sighting.outcome = Outcome::Confirmed;
      sighting.finding = ruling.finding;
      sighting.severity = Severity::Fault;
      sighting.summary = ruling.summary;
      accuse(member->second, ruling.device, sighting);
    }
    if (ruling.standing != Standing::Cleared) return;
    sighting.outcome = Outcome::Cleared;
    // By name, since one that was replaced may have gone.
    std::vector<Part*> parts{&node};
    for (const Part& stored : ledger_.database().parts(
             "kind = 'adapter' AND name > ?1 || '/' AND name < ?1 || '0'", node.name))
      parts.push_back(&ledger_.part(stored.id));
    for (const LikeAdapters& adapter : member->second.group->adapters)
      parts.push_back(&adapter_of(member->second, adapter.name));
    for (Part* part : std::set<Part*>(parts.begin(), parts.end())) {
      if (part->evidence.is_open || part->evidence.last_blamed != 0) job_.note(*part, sighting);
    }
  }

  Ledger& ledger_;
  JobEntry& job_;
  const SiteRecord& record_;
  std::map<std::string, Member> members_;
  std::map<std::string, Peers> peers_;  // by hardware
  std::size_t claims_ = 0;
};

}  // namespace

bool enter_record(Ledger& ledger, const SiteRecord& record, UserId owner, Time now) {
  JobEntry job(ledger, record, owner, now);
  if (job.is_repeat()) return false;
  Reading(ledger, job, record).read();
  job.close();
  return true;
}

}  // namespace fabric_diag::history
