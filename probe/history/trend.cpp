#include "history/trend.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace fabric_diag::history {
namespace {

struct TrendShape {
  std::size_t latest;
  std::uint32_t period_seconds;
  std::size_t periods;
  std::size_t
      fewest_low;  // samples that make a drop. Among thousands of parts, three would be luck
};

constexpr TrendShape kPartShape{16, 7 * kDay, 53, 4};
constexpr TrendShape kFabricShape{32, kDay, 400, 3};
constexpr std::ptrdiff_t kMostLatestOfUser = 12;
constexpr std::uint16_t kMostSurplusInMean = 8;
constexpr std::size_t kFewestPastJobs = 3;
// A job itself notices 17%.
constexpr double kSmallestDrop = 0.08;
constexpr double kDropOverNoise = 6;  // of the mean of the low samples

static_assert(sizeof(Sample) == 24);

bool is_earlier(const Sample& a, const Sample& b) { return a.time < b.time; }

using SampleIterator = std::vector<Sample>::const_iterator;

double median_in(SampleIterator first, SampleIterator last, float Sample::*member) {
  std::vector<double> values;
  values.reserve(last - first);
  for (; first != last; ++first) values.push_back((*first).*member);
  return median_of(std::move(values));
}

// Where one step down to today's level fits best; 0 if none does.
std::size_t likeliest_step(const std::vector<Sample>& samples, std::size_t fewest_after) {
  if (samples.size() <= fewest_after) return 0;
  // Or a few very slow jobs of the past would pass for the step.
  const double least = median_in(samples.end() - static_cast<std::ptrdiff_t>(fewest_after),
                                 samples.end(), &Sample::share);
  const auto level_of = [&](const Sample& sample) { return std::max<double>(sample.share, least); };
  double total = 0;
  for (const Sample& sample : samples) total += level_of(sample);
  std::size_t best = 0;
  double best_fit = 0;
  double sum = 0;
  std::size_t jobs = 0;
  for (std::size_t split = 1; split + fewest_after <= samples.size(); ++split) {
    sum += level_of(samples[split - 1]);
    jobs += std::max<std::size_t>(samples[split - 1].jobs, 1);
    const auto before = static_cast<double>(split);
    const auto after = static_cast<double>(samples.size() - split);
    const double fall = sum / before - (total - sum) / after;
    if (jobs < kFewestPastJobs || fall < kSmallestDrop / 2 * sum / before) continue;
    const double fit = fall * std::sqrt(before * after);
    if (fit <= best_fit) continue;
    best = split;
    best_fit = fit;
  }
  return best;
}

double noise_in(const std::vector<Sample>& samples) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < samples.size(); ++i)
    steps.push_back(std::abs(samples[i].share - samples[i - 1].share));
  return median_of(std::move(steps));
}

}  // namespace

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Trend::Trend(PartKind kind, std::string_view bytes) : is_of_fabric_(kind >= PartKind::Fabric) {
  for (Sample sample; bytes.size() >= sizeof sample; bytes.remove_prefix(sizeof sample)) {
    std::memcpy(&sample, bytes.data(), sizeof sample);
    (sample.jobs > 0 ? means_ : latest_).push_back(sample);
  }
}

std::string Trend::bytes() const {
  std::string bytes;
  for (const std::vector<Sample>* some : {&means_, &latest_})
    bytes.append(reinterpret_cast<const char*>(some->data()), some->size() * sizeof(Sample));
  return bytes;
}

void Trend::add(const Sample& sample) {
  latest_.insert(std::upper_bound(latest_.begin(), latest_.end(), sample, is_earlier), sample);
  const auto is_theirs = [&](const Sample& other) { return other.owner == sample.owner; };
  const bool is_surplus =
      std::count_if(latest_.begin(), latest_.end(), is_theirs) > kMostLatestOfUser;
  if (!is_surplus && latest_.size() <= (is_of_fabric_ ? kFabricShape : kPartShape).latest) return;
  const auto oldest =
      is_surplus ? std::find_if(latest_.begin(), latest_.end(), is_theirs) : latest_.begin();
  fold(*oldest, is_surplus);
  latest_.erase(oldest);
}

void Trend::fold(const Sample& sample, bool is_users_surplus) {
  const TrendShape& shape = is_of_fabric_ ? kFabricShape : kPartShape;
  Sample start;
  start.time = sample.time - sample.time % shape.period_seconds;
  auto mean = std::lower_bound(means_.begin(), means_.end(), start, is_earlier);
  if (mean == means_.end() || mean->time - start.time >= shape.period_seconds) {
    mean = means_.insert(mean, Sample{sample.time});
  } else if (mean->jobs >= (is_users_surplus ? kMostSurplusInMean : UINT16_MAX)) {
    return;
  }
  const auto jobs = static_cast<float>(++mean->jobs);
  mean->MBps += (sample.MBps - mean->MBps) / jobs;
  mean->share += (sample.share - mean->share) / jobs;
  // Boyer and Moore's majority vote.
  if (mean->votes == 0) mean->setup = sample.setup;
  mean->votes += mean->setup == sample.setup ? 1 : -1;
  if (means_.size() > shape.periods) means_.erase(means_.begin());
}

std::vector<Sample> Trend::samples() const {
  std::vector<Sample> all(means_.size() + latest_.size());
  std::merge(means_.begin(), means_.end(), latest_.begin(), latest_.end(), all.begin(), is_earlier);
  return all;
}

Drop Trend::drop() const {
  const std::vector<Sample> all = samples();
  const std::size_t fewest_low = (is_of_fabric_ ? kFabricShape : kPartShape).fewest_low;
  const auto step = all.begin() + static_cast<std::ptrdiff_t>(likeliest_step(all, fewest_low));
  if (step == all.begin()) return {};
  const double past = median_in(all.begin(), step, &Sample::share);
  const double now = median_in(step, all.end(), &Sample::share);
  // Successive jobs share their disturbances, so noise does not average out for ever.
  const double noise = noise_in(latest_) / std::min(std::sqrt(all.end() - step), 3.0);
  const auto is_low = [&](const Sample& sample) { return sample.share < (past + now) / 2; };
  if (past - now < kSmallestDrop * past || past - now < kDropOverNoise * noise ||
      !std::all_of(all.end() - static_cast<std::ptrdiff_t>(fewest_low), all.end(), is_low)) {
    return {};
  }
  const double past_MBps = median_in(all.begin(), step, &Sample::MBps);
  const double now_MBps = median_in(step, all.end(), &Sample::MBps);
  // Its share also falls when its peers get faster.
  if (now_MBps > (1 - kSmallestDrop / 2) * past_MBps) return {};
  return {step->time, now / past, past_MBps, now_MBps};
}

double usual_MBps(std::vector<Sample> samples) {
  std::sort(samples.begin(), samples.end(), [](const Sample& a, const Sample& b) {
    return std::pair(a.owner, a.MBps) < std::pair(b.owner, b.MBps);
  });
  std::vector<double> of_users;
  for (std::size_t first = 0, end = 0; first < samples.size(); first = end) {
    while (end < samples.size() && samples[end].owner == samples[first].owner) ++end;
    of_users.push_back(samples[first + 3 * (end - first) / 4].MBps);
  }
  // Of two users the lower, or one could make the other's jobs look slow.
  if (of_users.size() == 2) return std::min(of_users[0], of_users[1]);
  return median_of(std::move(of_users));
}

}  // namespace fabric_diag::history
