#include "collect/running/usage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <ctime>

#include "support/files.hpp"
#include "support/processes.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::array kRdmaFiles = {"/dev/infiniband/uverbs*", "/dev/cxi*", "/dev/hfi1*",
                                   "/dev/ipath*"};
constexpr std::array kGpuFiles = {"/dev/nvidia*", "/dev/kfd", "/dev/dri/render*"};

Path process_folder(pid_t pid) { return fmt::format("/proc/{}", pid); }

std::vector<Path> thread_folders(pid_t pid) {
  const Path parent = process_folder(pid) / "task";
  std::vector<Path> folders;
  for (const std::string& name : list_folder(parent)) folders.push_back(parent / name);
  return folders;
}

// Numbered from the state, which follows the name; a name may hold spaces and brackets.
enum StatField {
  kMinorFaults = 7,
  kMajorFaults = 9,
  kUserTicks = 11,
  kKernelTicks,
  kChildUser,
  kChildKernel,
  kThreads = 17,
  kStartTicks = 19,
  kProcessor = 36,
};

// For the files that are read for every rank in every sample, in three system calls.
class ShortFile {
 public:
  ShortFile(pid_t pid, const char* name) {
    const Descriptor file(
        ::open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
    size_ = std::max<ssize_t>(0, ::read(file.get(), text_.data(), text_.size()));
  }
  std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 1024> text_;
  std::size_t size_;
};

// A word that is no such number gives 0.
template <std::size_t Count>
std::array<std::uint64_t, Count> leading_numbers(std::string_view words) {
  std::array<std::uint64_t, Count> numbers{};
  for (std::uint64_t& number : numbers) {
    if (words.empty()) break;
    std::from_chars(words.data(), words.data() + words.size(), number);
    words.remove_prefix(std::min(words.find_first_of(" \n"), words.size() - 1) + 1);
  }
  return numbers;
}

std::string_view value_after(std::string_view text, std::string_view label) {
  for (const std::string_view line : split_lines(text)) {
    if (starts_with(line, label)) return trim(line.substr(label.size()));
  }
  return "";
}

std::uint64_t count_after(std::string_view text, std::string_view label, int base = 10) {
  return parse_unsigned(value_after(text, label), base).value_or(0);
}

void add_usage(pid_t pid, RankUsage& usage) {
  const Vitals vitals = vitals_of(pid);
  usage.cpu_seconds += cpu_seconds_of(pid) + vitals.childrens_seconds;
  usage.kernel_seconds += vitals.kernel_seconds;
  usage.page_faults += vitals.minor_faults;
  usage.io_bytes += io_bytes_of(pid);
  for (const Path& thread : thread_folders(pid)) {
    const std::string status = read_attribute(thread / "status");
    usage.sleeps += count_after(status, "voluntary_ctxt_switches:");
    usage.preemptions += count_after(status, "nonvoluntary_ctxt_switches:");
  }
}

}  // namespace

double cpu_seconds_of(pid_t pid) {
  // Exact, where /proc counts in ticks: a rank that yields may get less than one.
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &used) != 0) return 0;
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

Vitals vitals_of(pid_t pid) {
  static const double tick_seconds = 1 / static_cast<double>(::sysconf(_SC_CLK_TCK));
  const ShortFile file(pid, "stat");
  const std::string_view text = file.text();
  const std::size_t name = text.find('(') + 1;
  const std::size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos || name_end + 2 >= text.size()) return {};
  const auto fields = leading_numbers<kProcessor + 1>(text.substr(name_end + 2));
  const auto seconds = [&](StatField field) {
    return tick_seconds * static_cast<double>(fields[field]);
  };
  return {std::string(text.substr(name, name_end - name)),
          text[name_end + 2],
          static_cast<int>(fields[kThreads]),
          static_cast<int>(fields[kProcessor]),
          seconds(kUserTicks) + seconds(kKernelTicks),
          seconds(kKernelTicks),
          seconds(kChildUser) + seconds(kChildKernel),
          seconds(kStartTicks),
          fields[kMinorFaults],
          fields[kMajorFaults]};
}

Turns turns_of(pid_t thread) {
  const auto [on_cpu, delay, count] = leading_numbers<3>(ShortFile(thread, "schedstat").text());
  return {1e-9 * static_cast<double>(on_cpu), 1e-9 * static_cast<double>(delay), count};
}

std::vector<pid_t> threads_of(pid_t pid) { return process_ids_in(process_folder(pid) / "task"); }

std::uint64_t io_bytes_of(pid_t pid) {
  // rchar: 1\nwchar: 2
  const auto words = leading_numbers<4>(ShortFile(pid, "io").text());
  return words[1] + words[3];
}

bool is_swapped_out(pid_t pid) {
  const std::string status = read_attribute(process_folder(pid) / "status");
  return leading_numbers<1>(value_after(status, "VmSwap:"))[0] > 0;
}

RankState state_of(pid_t pid) { return state_in(vitals_of(pid)); }

RankState state_in(const Vitals& vitals) {
  switch (vitals.state) {
    case 'D':
      return RankState::Uninterruptible;
    case 'T':
      return RankState::Stopped;
    case 't':
      return RankState::Traced;
    case 'X':
    case 'Z':
      return RankState::Ended;
    default:
      return RankState::Live;
  }
}

std::vector<pid_t> runnable_threads(pid_t pid) {
  std::vector<pid_t> threads;
  for (const pid_t thread : threads_of(pid)) {
    // A process's own file adds up all its threads, which takes time.
    const ShortFile file(pid, fmt::format("task/{}/stat", thread).c_str());
    const std::size_t name_end = file.text().rfind(')');
    if (name_end != std::string_view::npos && starts_with(file.text().substr(name_end), ") R"))
      threads.push_back(thread);
  }
  return threads;
}

bool is_runnable(pid_t pid) { return !runnable_threads(pid).empty(); }

bool is_stopping(pid_t pid) {
  const auto threads = thread_folders(pid);
  return std::any_of(threads.begin(), threads.end(), [](const Path& thread) {
    const std::string status = read_attribute(thread / "status");
    const auto pending = count_after(status, "SigPnd:", 16) | count_after(status, "ShdPnd:", 16);
    return starts_with(value_after(status, "State:"), "T") || (pending >> (SIGSTOP - 1) & 1) != 0;
  });
}

std::string kernel_wait_of(pid_t pid) {
  const std::string function = read_attribute(process_folder(pid) / "wchan");
  return function == "0" ? "" : function.substr(0, function.find('.'));
}

RankUsage usage_of(const std::vector<pid_t>& pids) {
  RankUsage usage;
  for (const pid_t pid : pids) add_usage(pid, usage);
  return usage;
}

RankUsage usage_between(const RankUsage& earlier, const RankUsage& later) {
  // A thread that ends takes its counts with it.
  const auto rise = [&](auto member) {
    return std::max(earlier.*member, later.*member) - earlier.*member;
  };
  return {rise(&RankUsage::cpu_seconds),
          rise(&RankUsage::kernel_seconds),
          0,
          rise(&RankUsage::sleeps),
          rise(&RankUsage::preemptions),
          rise(&RankUsage::page_faults),
          rise(&RankUsage::io_bytes)};
}

std::string allowed_cpus_of(pid_t pid) {
  std::set<int> cpus;
  for (const Path& thread : thread_folders(pid)) {
    const std::string status = read_attribute(thread / "status");
    cpus.merge(parse_cpu_list(value_after(status, "Cpus_allowed_list:")));
  }
  return format_cpu_list(cpus);
}

Limits limits_of(pid_t pid) {
  const std::string table = read_attribute(process_folder(pid) / "limits");
  const auto limit = [&](std::string_view label) {
    const auto columns = split(value_after(table, label), " ");
    return columns.size() < 2 ? Limit()
                              : Limit{parse_unsigned(columns[0]), parse_unsigned(columns[1])};
  };
  return {limit("Max locked memory"), limit("Max open files"), limit("Max stack size"),
          limit("Max processes"), limit("Max address space")};
}

std::optional<std::uint64_t> socket_inode(std::string_view target) {
  constexpr std::string_view kSocket = "socket:[";
  if (!starts_with(target, kSocket)) return std::nullopt;
  return parse_unsigned(target.substr(kSocket.size(), target.size() - kSocket.size() - 1));
}

OpenFiles open_files_of(pid_t pid) {
  const Path folder = process_folder(pid) / "fd";
  OpenFiles files;
  for (const std::string& name : list_folder(folder)) {
    std::error_code closed;
    const std::string target = std::filesystem::read_symlink(folder / name, closed);
    if (const auto inode = socket_inode(target)) files.sockets.insert(*inode);
    files.rdma = files.rdma || name_matches_any(target, kRdmaFiles);
    files.gpu = files.gpu || name_matches_any(target, kGpuFiles);
  }
  return files;
}

}  // namespace fabric_diag
