#include "collect/meters/node_meter.hpp"

#include <utility>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr double kGlancesPerSample = 8;
constexpr double kGlancesAtQueue = 24;
constexpr double kLeastNotableDelay = 0.15;

double seconds_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

std::uint64_t disk_kilobytes_moved() {
  std::uint64_t kilobytes = 0;
  for (const std::string& line : split(read_attribute("/proc/vmstat"), "\n")) {
    if (starts_with(line, "pgpg"))
      kilobytes += parse_unsigned(line.substr(line.find(' '))).value_or(0);
  }
  return kilobytes;
}

}  // namespace

NodeMeter::NodeMeter(StepOnNode step, double interval_seconds)
    : step_(std::move(step)),
      interval_seconds_(interval_seconds),
      random_(static_cast<std::minstd_rand::result_type>(::getpid())),
      thrift_(interval_seconds),
      devices_("/"),
      intruders_(step_, interval_seconds),
      throttles_("/") {}

// Unevenly, so as not to keep step with the application.
void NodeMeter::plan_glance() {
  const double pause = interval_seconds_ / (has_queue_ ? kGlancesAtQueue : kGlancesPerSample) *
                       std::uniform_real_distribution(0.5, 1.5)(random_);
  next_glance_ = Deadline::in(tcp_.is_in_use() ? pause : 1e9);
}

void NodeMeter::glance() {
  tcp_.glance_at_queues();
  plan_glance();
}

bool NodeMeter::should_look_for_tasks() const {
  // A launcher may still be starting ranks, and a script may load MPI at any time.
  const bool is_due = (task_age_ & (task_age_ - 1)) == 0 && (readings_ <= 4 || thrift_.allows());
  const auto lacks_mpi = [](const RunningTask& task) { return !has_mpi_loaded(task.process); };
  if (is_due && (std::any_of(tasks_.begin(), tasks_.end(), lacks_mpi) ||
                 (step_.step == kMpirunStep && task_age_ <= 4))) {
    return true;
  }
  const bool is_stale = tasks_.empty() || std::any_of(meters_.begin(), meters_.end(),
                                                      std::mem_fn(&RankMeter::is_stale));
  return is_stale && (readings_ <= 4 || thrift_.allows());
}

void NodeMeter::look_for_tasks() {
  std::vector<RunningTask> found = tasks_of(step_, Kept::Identity);
  std::vector<RankMeter> meters;
  for (const RunningTask& task : found) {
    const auto is_same = [&](const RunningTask& known) {
      return known.process.pid == task.process.pid && known.family == task.family &&
             known.process.libraries == task.process.libraries;
    };
    const auto place = static_cast<std::size_t>(
        std::find_if(tasks_.begin(), tasks_.end(), is_same) - tasks_.begin());
    if (place < meters_.size() && !meters_[place].is_stale()) {
      meters.push_back(std::move(meters_[place]));
    } else {
      meters.emplace_back(task, interval_seconds_);
      task_age_ = 0;
    }
  }
  tasks_ = std::move(found);
  meters_ = std::move(meters);
}

void NodeMeter::read_cpus(NodeReading& reading) {
  const std::vector<RankReading>& ranks = reading.ranks;
  const auto worst = std::max_element(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
    return a.delay_seconds < b.delay_seconds;
  });
  CpuSample& cpus = reading.cpus;
  cpus.rank = worst->seen.rank;
  cpus.delayed = static_cast<float>(std::min(1.0, worst->delay_seconds / reading.seconds));
  const auto busiest =
      std::max_element(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
        return a.seen.usage.cpu_seconds < b.seen.usage.cpu_seconds;
      });
  const auto cpu_of = [&](auto rank) {
    return meters_[static_cast<std::size_t>(rank - ranks.begin())].vitals().cpu;
  };
  throttles_.read_heat({cpu_of(busiest), cpu_of(ranks.begin()), cpu_of(ranks.end() - 1)},
                       reading.seconds, cpus);
  if (cpus.delayed < kLeastNotableDelay) return intruders_.forget();
  const pid_t thread = meters_[static_cast<std::size_t>(worst - ranks.begin())].delayed_thread();
  throttles_.read_cgroups(thread, reading.seconds, cpus);
  cpus.intruders = intruders_.read(thread, tasks_);
}

NodeReading NodeMeter::read() {
  NodeReading reading;
  const double now = monotonic_seconds();
  reading.seconds = now - std::exchange(read_at_, now);
  // One task a sample is enough, since all open their devices alike.
  if (!holds_rdma_ && !tasks_.empty())
    holds_rdma_ = open_files_of(tasks_[readings_ % tasks_.size()].process.pid).rdma;
  bool is_blocked = false;
  for (RankMeter& meter : meters_) {
    WatchedRank& rank = reading.ranks.emplace_back(meter.read(reading.seconds)).seen;
    rank.holds_rdma = holds_rdma_;
    is_blocked = is_blocked || reading.ranks.back().rest == Rest::File;
  }
  if (!meters_.empty()) read_cpus(reading);
  const auto disk_before = std::exchange(
      disk_kilobytes_, is_blocked ? std::optional(disk_kilobytes_moved()) : std::nullopt);
  if (disk_before && disk_kilobytes_)
    reading.disk_bytes = 1024 * static_cast<double>(*disk_kilobytes_ - *disk_before);

  if (should_look_for_tasks()) thrift_.spend_on([&] { look_for_tasks(); });
  ++readings_;
  ++task_age_;
  devices_.read(reading.links);
  if (!tasks_.empty()) {
    const double age_seconds = seconds_since_boot() - meters_.front().vitals().started_seconds;
    tcp_.read(tasks_, devices_, reading.seconds, age_seconds, reading.links);
  }
  has_queue_ = reading.links.queue.filled > 0.25F;
  if (!holds_rdma_) reading.links.rdma = 0;
  plan_glance();
  return reading;
}

}  // namespace fabric_diag
