#include "measure/groups/workers.hpp"

#include <cmath>

#include "diagnose/timings/comparison.hpp"

namespace fabric_diag {
namespace {

// Longer than the usual period of a cgroup's quota.
constexpr double kWorkSeconds = 0.125;
constexpr int kWorkRetests = 3;
constexpr std::size_t kMostWorkSuspects = 16;

std::vector<WorkRate> work_at_once(Teams& teams, const TeamNodes& places) {
  std::vector<WorkRate> rates;
  for (const Reading& reading :
       teams.run(experiment::Work{}, kWorkSeconds, places, teams.nodes()).readings) {
    rates.push_back({static_cast<float>(1e6 / reading.latency_us),
                     static_cast<float>(reading.bandwidth_MBps), reading.stream_preempted_percent});
  }
  return rates;
}

// Virtual nodes that share CPUs take turns. Empty unless all have had theirs.
std::vector<WorkRate> work_in_turns(Teams& teams, const TeamNodes& places, std::size_t at_once) {
  std::vector<WorkRate> rates;
  for (auto first = places.begin(); first != places.end();) {
    const auto last = first + std::min<std::ptrdiff_t>(at_once, places.end() - first);
    for (const WorkRate& rate : work_at_once(teams, {first, last})) rates.push_back(rate);
    first = last;
  }
  return rates.size() == places.size() ? rates : std::vector<WorkRate>();
}

template <class Figure>
Figure median_of(const std::vector<WorkRate>& rates, Figure WorkRate::*figure) {
  std::vector<float> values;
  values.reserve(rates.size());
  for (const WorkRate& rate : rates) values.push_back(rate.*figure);
  return static_cast<Figure>(quantile(values, 0.5));
}

WorkRate median_rate(const std::vector<WorkRate>& rates) {
  return {median_of(rates, &WorkRate::pieces_per_second), median_of(rates, &WorkRate::memory_MBps),
          median_of(rates, &WorkRate::lost_percent)};
}

// Below 1 is slow.
double merit_of(const WorkRate& own, const WorkRate& usual) {
  return std::min(own.pieces_per_second / (kSlowArithmeticShare * usual.pieces_per_second),
                  own.memory_MBps / (kSlowMemoryShare * usual.memory_MBps));
}

struct WorkSuspect {
  int place = 0;
  int witness = 0;  // of its kind, and as fast as most
};

// The worst first.
std::vector<WorkSuspect> suspects_among(const Teams& teams, const std::vector<WorkRate>& rates) {
  std::map<std::string, TeamNodes> kinds;
  for (int place = 0; place < static_cast<int>(rates.size()); ++place)
    kinds[teams.node(place).kind].push_back(place);
  std::multimap<double, WorkSuspect> by_merit;
  for (const auto& [kind, places] : kinds) {
    std::vector<WorkRate> alike;
    for (const int place : places) alike.push_back(rates[place]);
    const WorkRate usual = median_rate(alike);
    const auto is_usual = [&](int place) {
      return rates[place].pieces_per_second >= usual.pieces_per_second &&
             merit_of(rates[place], usual) >= 1;
    };
    const auto witness = std::find_if(places.begin(), places.end(), is_usual);
    for (const int place : places) {
      // A short first look can flatter.
      const double merit = merit_of(rates[place], usual);
      if (merit < 1.1 && witness != places.end() && place != *witness)
        by_merit.insert({merit, {place, *witness}});
    }
  }
  std::vector<WorkSuspect> suspects;
  for (const auto& [merit, suspect] : by_merit) {
    if (suspects.size() < kMostWorkSuspects) suspects.push_back(suspect);
  }
  return suspects;
}

std::optional<SlowWorker> confirm_slow_work(Teams& teams, WorkSuspect suspect) {
  std::vector<WorkRate> own;
  std::vector<WorkRate> usual;
  for (int turn = 0; turn < kWorkRetests; ++turn) {
    const std::vector<WorkRate> rates = work_in_turns(teams, {suspect.place, suspect.witness}, 1);
    if (rates.empty() || merit_of(rates[0], rates[1]) >= 1) return std::nullopt;
    own.push_back(rates[0]);
    usual.push_back(rates[1]);
  }
  return SlowWorker{teams.node(suspect.place).host, median_rate(own), median_rate(usual)};
}

}  // namespace

std::vector<SlowWorker> find_slow_workers(Teams& teams) {
  constexpr int kCrowdedPercent = 25;
  std::vector<WorkRate> rates = work_at_once(teams, teams.all());
  const int lost_percent = median_of(rates, &WorkRate::lost_percent);
  const auto at_once = std::max(1L, std::lround(teams.nodes() * (1 - 0.01 * lost_percent)));
  const bool turns_fit = kWorkSeconds * teams.nodes() / static_cast<double>(at_once) <
                         teams.deadline().seconds_left() / 4;
  if (lost_percent > kCrowdedPercent && turns_fit)
    rates = work_in_turns(teams, teams.all(), at_once);

  std::vector<SlowWorker> slow;
  const Deadline last_start = teams.deadline().or_in(teams.deadline().seconds_left() / 4);
  for (const WorkSuspect& suspect : suspects_among(teams, rates)) {
    if (last_start.passed()) break;
    if (const auto worker = confirm_slow_work(teams, suspect)) slow.push_back(*worker);
  }
  return slow;
}

}  // namespace fabric_diag
