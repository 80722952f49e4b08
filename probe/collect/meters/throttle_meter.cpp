#include "collect/meters/throttle_meter.hpp"

#include <fmt/core.h>

#include <utility>

#include "collect/sysfs.hpp"
#include "support/deadline.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::uint64_t throttled_microseconds(const Path& statistics) {
  const std::vector<std::string> words = split(read_attribute(statistics), " \n");
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    const std::uint64_t value = parse_unsigned(words[i + 1]).value_or(0);
    if (words[i] == "throttled_usec") return value;
    if (words[i] == "throttled_time") return value / 1000;  // version 1
  }
  return 0;
}

}  // namespace

std::uint64_t ThrottleMeter::rise_of(const Path& counter, std::uint64_t value, double seconds) {
  const Reading now{value, monotonic_seconds()};
  const Reading was = std::exchange(last_.try_emplace(counter, now).first->second, now);
  return now.at - was.at < 1.5 * seconds && value > was.value ? value - was.value : 0;
}

void ThrottleMeter::read_cgroups(pid_t pid, double seconds, CpuSample& sample) {
  // 0::/slurm/job_1 or 4:cpu,cpuacct:/slurm/job_1
  for (const std::string& line :
       split(read_attribute(root_ / fmt::format("proc/{}/cgroup", pid)), "\n")) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(":/", first);
    if (second == std::string::npos) continue;
    const std::vector<std::string> controllers = split(line.substr(first, second - first), ",");
    if (!controllers.empty() && !is_one_of("cpu", controllers)) continue;
    const Path mount = root_ / (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    // The limit may be that of any group above.
    for (Path group = line.substr(second + 2);; group = group.parent_path()) {
      const Path file = mount / group / "cpu.stat";
      const double share =
          1e-6 * static_cast<double>(rise_of(file, throttled_microseconds(file), seconds)) /
          seconds;
      sample.throttled =
          std::max(sample.throttled, std::min(static_cast<float>(share), sample.delayed));
      if (!group.has_relative_path()) break;
    }
  }
}

void ThrottleMeter::read_heat(const std::vector<int>& cpus, double seconds, CpuSample& sample) {
  // A busy CPU touches its limit now and then, at no cost.
  constexpr float kLeastHotShare = 0.05F;
  bool counts_time = false;
  for (const int cpu : cpus) {
    const Path folder = root_ / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
    if (cpu == cpus.front()) {
      sample.megahertz =
          static_cast<float>(read_integer(folder / "cpufreq/scaling_cur_freq")) / 1000;
      sample.top_megahertz =
          static_cast<float>(read_integer(folder / "cpufreq/cpuinfo_max_freq")) / 1000;
    }
    const Path throttle = folder / "thermal_throttle";
    for (const auto& [name, value] : read_counters(
             throttle, {"core_throttle_total_time_ms", "package_throttle_total_time_ms"})) {
      const double share =
          1e-3 * static_cast<double>(rise_of(throttle / name, value, seconds)) / seconds;
      sample.slowed_by_heat =
          std::max(sample.slowed_by_heat, static_cast<float>(std::min(1.0, share)));
      sample.was_hot = sample.slowed_by_heat >= kLeastHotShare;
      counts_time = true;
    }
    if (counts_time) continue;
    for (const auto& [name, value] :
         read_counters(throttle, {"core_throttle_count", "package_throttle_count"})) {
      sample.was_hot = rise_of(throttle / name, value, seconds) > 0 || sample.was_hot;
    }
  }
}

}  // namespace fabric_diag
