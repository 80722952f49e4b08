#include "history/survey.hpp"

#include <algorithm>

#include "history/weighing.hpp"
#include "support/ranges.hpp"

namespace fabric_diag::history {
namespace {

constexpr std::size_t kMostSettings = 20;
constexpr std::size_t kMostModules = 5;
constexpr std::ptrdiff_t kSamplesBesideDrop = 5;

std::vector<TrendPoint> points_of(const std::vector<Sample>& samples) {
  std::vector<TrendPoint> points;
  points.reserve(samples.size());
  for (const Sample& sample : samples) points.push_back({sample.time, sample.MBps, sample.share});
  return points;
}

std::string commonest(const std::vector<Setup>& setups, std::string Setup::*fact) {
  std::map<std::string, int> counts{{"", 0}};
  for (const Setup& setup : setups) counts[setup.*fact] += (setup.*fact).empty() ? 0 : 1;
  return std::max_element(counts.begin(), counts.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

std::vector<Change> changes_at(Time since, const std::vector<Sample>& samples, Database& database) {
  const std::ptrdiff_t drop = std::count_if(samples.begin(), samples.end(),
                                            [&](const Sample& one) { return one.time < since; });
  std::vector<Setup> before;
  std::vector<Setup> after;
  for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(samples.size()); ++i) {
    if (i >= drop - kSamplesBesideDrop && i < drop + kSamplesBesideDrop)
      (i < drop ? before : after).push_back(database.setup_with(samples[i].setup));
  }
  std::vector<Change> changes;
  for (const auto& [what, fact] : {std::pair("firmware", &Setup::firmware),
                                   {"kernel", &Setup::kernel},
                                   {"MPI", &Setup::mpi}}) {
    Change change{what, commonest(before, fact), commonest(after, fact)};
    if (change.from != change.to && !change.from.empty() && !change.to.empty())
      changes.push_back(std::move(change));
  }
  return changes;
}

// The slower ones first, then the most used.
std::vector<Fabric> fabrics_in(Database& database, Time now) {
  std::vector<Fabric> fabrics;
  for (const Part& part : database.parts(
           "kind = 'fabric' AND last_seen > ? ORDER BY slower_since = 0, jobs_seen DESC LIMIT 20",
           now - 90 * kDay)) {
    const std::vector<Sample> samples = database.trend_of(part).samples();
    if (samples.empty()) continue;
    Fabric& fabric = fabrics.emplace_back(Fabric{part.name, part.drop, {}, points_of(samples)});
    if (part.drop.slower_since != 0)
      fabric.changes = changes_at(part.drop.slower_since, samples, database);
  }
  return fabrics;
}

// The order counts at most ten jobs of a user. A module is the likelier source the more of the
// setting's jobs had it, and the fewer others.
std::vector<CostlySetting> settings_in(Database& database) {
  std::vector<CostlySetting> settings;
  for (SettingCount& count : database.rows<SettingCount>(
           R"(SELECT setting, finding, sum(jobs), count(*), max(last) FROM costs
              WHERE module = '' AND jobs > 0 GROUP BY 2, 1
              ORDER BY sum(min(jobs, 10)) DESC, 3 DESC, 1 LIMIT ?)",
           kMostSettings)) {
    auto modules = database.rows<ModuleShare>(
        R"(SELECT module, sum(jobs), jobs_seen FROM costs JOIN parts ON kind = 'module' AND name = module
           WHERE costs.finding = ? AND setting = ? AND jobs > 0 GROUP BY module
           ORDER BY 1.0 * sum(jobs) * sum(min(jobs, 10)) / jobs_seen DESC, module LIMIT ?)",
        count.finding, count.setting, kMostModules);
    settings.push_back({std::move(count), std::move(modules)});
  }
  return settings;
}

bool is_asked_for(const Part& part, const Question& question) {
  if (!question.nodes.empty()) return question.nodes.count(part.node()) != 0;
  return part.kind == PartKind::Cable || question.site_nodes.empty() ||
         question.site_nodes.count(part.node()) != 0;
}

std::vector<std::string> unmeasured(const SiteView& view, PartKind kind,
                                    std::set<std::string> all) {
  for (const Part& part : view.parts) {
    // A cable without a figure is known only from a finding, by the nodes beside it.
    if (part.kind != kind || (kind == PartKind::Cable && part.measured == 0)) continue;
    if (view.now - part.measured > kLatelyDays * kDay) {
      all.insert(part.name);
    } else {
      all.erase(part.name);
    }
  }
  std::vector<std::string> names(all.begin(), all.end());
  std::sort(names.begin(), names.end(), host_before);
  return names;
}

}  // namespace

SiteView survey(Database& database, const Question& question, Time now) {
  const Transaction one_state(database, Transaction::Reading);
  const bool is_of_site = question.nodes.empty();
  SiteView view;
  view.now = now;
  view.jobs = database.number("SELECT jobs FROM site");
  // The sign keeps SQLite from going through the index of names.
  std::vector<Part> parts = database.parts("+kind IN ('node', 'adapter', 'cable')");
  std::vector<Part*> ranking;
  for (Part& part : parts) {
    if (is_asked_for(part, question)) ranking.push_back(&part);
  }
  std::sort(ranking.begin(), ranking.end(),
            [](const Part* a, const Part* b) { return is_worse(*a, *b); });
  view.parts.reserve(ranking.size());
  for (Part* part : ranking) view.parts.push_back(std::move(*part));
  for (const Part& part : view.parts) {
    if (question.with_trends || !is_of_site)
      view.trends[part.id] = points_of(database.trend_of(part).samples());
    if (!is_of_site) view.stories[part.id] = one_for_each_job(database.sightings_of(part.id));
  }
  view.unmeasured_nodes =
      unmeasured(view, PartKind::Node, is_of_site ? question.site_nodes : question.nodes);
  if (!is_of_site) return view;
  view.unmeasured_cables = unmeasured(view, PartKind::Cable, question.site_cables);
  view.fabrics = fabrics_in(database, now);
  view.settings = settings_in(database);
  return view;
}

}  // namespace fabric_diag::history
