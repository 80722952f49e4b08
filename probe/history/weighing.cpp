#include "history/weighing.hpp"

#include <set>
#include <tuple>

#include "support/ranges.hpp"

namespace fabric_diag::history {
namespace {

// Enough are: faults in two users' jobs in a row, any three jobs, three slow pairs with different
// partners, or one fault that the site has found itself.
constexpr double kNewUserPoints = 3;
constexpr double kFurtherPoints = 2;
constexpr double kMostPointsOfUser = 7;
constexpr std::size_t kFewestPartners = 3;
// A fault that shows in a third of the jobs still gains.
constexpr double kLeftAfterGoodJob = 0.93;
constexpr int kMostGoodJobsOfUser = 5;
constexpr double kFewestOpenPoints = 0.5;
constexpr Time kLapseSeconds = 30 * kDay;
constexpr int kLeastGapOfFitfulFault = 2;

// Claims against a part that follow each other before the earlier ones have faded.
struct Episode {
  Time began = 0;
  Time last_claim = 0;
  std::map<UserId, double> points;  // the site's own are under kNoUser
  std::map<UserId, int> good_jobs;  // since the last claim
  int streak = 0;
  int longest_gap = 0;  // good jobs between two claims
  std::set<std::string> partners;
  std::set<UserId> sharing_users;
  std::int64_t shared_jobs = 0;
  std::int64_t own_claims = 0;
  std::int64_t jobs_well = 0;  // since it is accused

  bool is_confirmed = false;
  bool was_enough = false;

  bool is_common() const { return partners.size() >= kFewestPartners; }
  // To have been in one slow pair says nothing yet.
  bool accuses() const { return own_claims > 0 || is_common(); }
  double total() const {
    double sum = 0;
    for (const auto& [user, own] : points) sum += own;
    return sum;
  }
};

class Scales {
 public:
  void add(const Sighting& sighting) {
    const bool follows_thinned = std::exchange(was_thinned_, sighting.is_thinned);
    // Thinned claims must not add up, now that the good jobs between them are gone.
    const bool has_lapsed =
        !episode_.is_confirmed && sighting.time - episode_.last_claim > kLapseSeconds;
    if (episode_.began != 0 && (sighting.is_thinned || follows_thinned || has_lapsed)) {
      if (sighting.outcome == Outcome::DidWell) return close(sighting);
      episode_ = {};
    }
    if (sighting.outcome == Outcome::Cleared) return close(sighting);
    if (sighting.outcome == Outcome::DidWell) return add_good_job(sighting);
    add_claim(sighting);
  }

  Case result() {
    case_.is_open = episode_.began != 0;
    case_.points = episode_.accuses() ? episode_.total() : 0;
    case_.users = static_cast<std::int64_t>(users_.size());
    return case_;
  }

 private:
  double points_for(const Sighting& claim, UserId accuser) {
    if (claim.outcome == Outcome::Shared) {
      if (accuser != kNoUser) {
        ++episode_.shared_jobs;
        episode_.sharing_users.insert(accuser);
      }
      return episode_.partners.insert(claim.partner).second ? kFurtherPoints : 0;
    }
    if (claim.severity != Severity::Fault) return kFurtherPoints;
    if (accuser == kNoUser) return kEnoughPoints;
    return episode_.points.count(accuser) == 0 ? kNewUserPoints : kFurtherPoints;
  }

  void add_claim(const Sighting& claim) {
    const UserId accuser = claim.source == RecordKind::Job ? claim.owner : kNoUser;
    if (episode_.began == 0) episode_.began = claim.time;
    if (const double points = points_for(claim, accuser); points > 0) {
      double& own = episode_.points[accuser];
      own = std::min(own + points, kMostPointsOfUser);
    }
    episode_.last_claim = claim.time;
    const bool is_shared = claim.outcome == Outcome::Shared;
    // Its partner's fault must not undo what it has done well.
    if (is_shared && episode_.own_claims > 0 && !episode_.is_common()) return;
    if (episode_.accuses()) episode_.longest_gap = std::max(episode_.longest_gap, episode_.streak);
    if (comes_and_goes(claim.finding))
      episode_.longest_gap = std::max(episode_.longest_gap, kLeastGapOfFitfulFault);
    if (!is_shared) ++episode_.own_claims;
    if (!is_shared && accuser != kNoUser) users_.insert(accuser);
    episode_.is_confirmed = episode_.is_confirmed || claim.outcome == Outcome::Confirmed;
    episode_.streak = 0;
    episode_.good_jobs.clear();
    if (episode_.accuses()) accuse(claim);
  }

  void accuse(const Sighting& claim) {
    if (episode_.is_common())
      users_.insert(episode_.sharing_users.begin(), episode_.sharing_users.end());
    if (episode_.total() >= kEnoughPoints) {
      episode_.was_enough = true;
      case_.last_enough = claim.time;
    }
    case_.state = episode_.is_confirmed ? State::Confirmed
                  : episode_.was_enough ? State::Suspect
                                        : State::Blamed;
    case_.since = episode_.began;
    case_.last_blamed = claim.time;
    case_.jobs_well_since = case_.cleared = 0;
    case_.shared_jobs = episode_.is_common() ? episode_.shared_jobs : 0;
    case_.claims_in_run = episode_.own_claims + case_.shared_jobs;
    case_.jobs_well_in_run = episode_.jobs_well;
    case_.partners = episode_.is_common() ? static_cast<std::int64_t>(episode_.partners.size()) : 0;
    case_.sole_accuser = episode_.points.size() == 1 ? episode_.points.begin()->first : kNoUser;
    case_.claim = claim_in(claim);
  }

  void add_good_job(const Sighting& good) {
    if (episode_.began == 0) return;
    if (episode_.accuses()) {
      ++case_.jobs_well_since;
      ++episode_.jobs_well;
    }
    if (++episode_.good_jobs[good.owner] > kMostGoodJobsOfUser) return;
    ++episode_.streak;
    for (auto& [user, points] : episode_.points) points *= kLeftAfterGoodJob;
    if (episode_.total() < kFewestOpenPoints) return close(good);
    // A fault that has come and gone must stay away for longer, and one user does not outvote many.
    if (!episode_.is_confirmed && episode_.streak > 2 * episode_.longest_gap &&
        episode_.good_jobs.size() >= std::min<std::size_t>(episode_.points.size(), 2)) {
      clear(good);
    }
  }

  void clear(const Sighting& good) {
    const bool is_news = case_.state != State::Cleared ||
                         (good.source == RecordKind::Verify && case_.cleared_by != good.source);
    if (case_.state == State::Unblamed || !is_news) return;
    case_.state = State::Cleared;
    case_.cleared = good.time;
    case_.cleared_by = good.source;
  }

  void close(const Sighting& good) {
    clear(good);
    episode_ = {};
  }

  Case case_;
  Episode episode_;
  std::set<UserId> users_;
  bool was_thinned_ = false;
};

int gravity_of(Outcome outcome) {
  constexpr std::array kByOutcome = {2, 1, 0, 4, 3};
  return kByOutcome.at(static_cast<std::size_t>(outcome));
}

}  // namespace

Claim claim_in(const Sighting& sighting) {
  // Any other node serves to clear one of a pair that may be innocent.
  return {sighting.finding, sighting.device,
          sighting.outcome == Outcome::Shared ? "" : sighting.partner, sighting.summary,
          sighting.source};
}

std::vector<Sighting> one_for_each_job(std::vector<Sighting> sightings) {
  std::map<std::int64_t, const Sighting*> by_job;
  for (const Sighting& sighting : sightings) {
    const Sighting*& gravest = by_job[sighting.job];
    if (gravest == nullptr || gravity_of(sighting.outcome) > gravity_of(gravest->outcome))
      gravest = &sighting;
  }
  std::vector<Sighting> kept;
  for (Sighting& sighting : sightings) {
    if (by_job[sighting.job] == &sighting) kept.push_back(std::move(sighting));
  }
  return kept;
}

Case weigh(std::vector<Sighting> sightings) {
  Scales scales;
  for (const Sighting& sighting : one_for_each_job(std::move(sightings))) scales.add(sighting);
  return scales.result();
}

bool is_worse(const Part& a, const Part& b) {
  const auto rank = [](const Part& part) {
    const Case& evidence = part.evidence;
    const double fall = part.drop.slower_since != 0 ? part.drop.share_of_past : 1;
    const bool is_over = part.state() >= State::Slower;
    return std::tuple(part.state(), is_over ? 0 : -evidence.points, fall, -evidence.users,
                      is_over ? -evidence.last_blamed : evidence.since, part.kind);
  };
  return rank(a) != rank(b) ? rank(a) < rank(b) : host_before(a.name, b.name);
}

}  // namespace fabric_diag::history
