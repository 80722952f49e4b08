#include "collect/running/samples.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <map>

#include "collect/running/memory.hpp"
#include "collect/running/tasks.hpp"
#include "collect/running/usage.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

constexpr std::size_t kMostSampledThreads = 8;
constexpr double kSamplesPerWindow = 200;  // they fit one page
// Both MPI and the application call these.
constexpr std::array kSharedCode = {"libc.so*", "libc-*", "libpthread*", "[vdso]"};
// OpenMP's idle threads spin in these.
constexpr std::array kThreadRuntime = {"libgomp*", "libiomp*", "libomp*"};
constexpr std::array kMpiRuntime = {"libopen-pal*", "libopen-rte*", "mca_*",     "libevent*",
                                    "libmlx*",      "libefa*",      "libverbs*", "librxm*",
                                    "libshm-fi*",   "libxpmem*"};

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

// A page that describes the buffer, and one of samples. Null if the kernel refuses.
std::shared_ptr<void> start_sampling(pid_t thread, double window_seconds) {
  perf_event_attr wanted{};
  wanted.size = sizeof wanted;
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.config = PERF_COUNT_SW_TASK_CLOCK;
  wanted.sample_period = static_cast<std::uint64_t>(1e9 * window_seconds / kSamplesPerWindow);
  wanted.sample_type = PERF_SAMPLE_IP;
  wanted.exclude_kernel = wanted.exclude_hv = 1;
  const Descriptor event(static_cast<int>(
      ::syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  // Writable, so that the kernel overwrites nothing that is unread.
  void* buffer =
      ::mmap(nullptr, 2 * page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (buffer == MAP_FAILED) return nullptr;
  return std::shared_ptr<void>(buffer, [](void* mapped) { ::munmap(mapped, 2 * page_bytes()); });
}

std::vector<std::uint64_t> take_addresses(void* buffer) {
  std::vector<std::uint64_t> addresses;
  auto* control = static_cast<perf_event_mmap_page*>(buffer);
  const std::size_t size = page_bytes();
  const char* data = static_cast<const char*>(buffer) + size;
  const std::uint64_t end = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  for (std::uint64_t at = control->data_tail; at < end;) {
    const auto& header = *reinterpret_cast<const perf_event_header*>(data + at % size);
    if (header.type == PERF_RECORD_SAMPLE) {
      addresses.push_back(
          *reinterpret_cast<const std::uint64_t*>(data + (at + sizeof header) % size));
    }
    at += std::max<std::size_t>(header.size, sizeof header);
  }
  __atomic_store_n(&control->data_tail, end, __ATOMIC_RELEASE);
  return addresses;
}

}  // namespace

CodeSampler::CodeSampler(pid_t pid, double window_seconds)
    : pid_(pid), window_seconds_(window_seconds) {
  if (auto buffer = start_sampling(pid, window_seconds)) buffers_[pid] = std::move(buffer);
  follow_running_threads();
}

void CodeSampler::follow_running_threads() {
  if (is_refused()) return;
  for (auto entry = buffers_.begin(); entry != buffers_.end();) {
    const bool has_ended = entry->first != pid_ && state_of(entry->first) == RankState::Ended;
    entry = has_ended ? buffers_.erase(entry) : std::next(entry);
  }
  if (buffers_.size() == kMostSampledThreads) return;
  for (const pid_t thread : runnable_threads(pid_)) {
    if (buffers_.size() == kMostSampledThreads || buffers_.count(thread) != 0) continue;
    if (auto buffer = start_sampling(thread, window_seconds_)) buffers_[thread] = std::move(buffer);
  }
}

void CodeSampler::read_mappings() {
  // A node's ranks have the same libraries.
  thread_local std::map<std::string, Code, std::less<>> by_path;
  const auto code_in = [](const std::string& path) {
    const std::string name = Path(path).filename();
    // Each adapter's part of libibverbs is named like libbnxt_re-rdmav34.so.
    if (!communication_libraries(path).empty() || name_matches_any(name, kMpiRuntime) ||
        contains(name, "-rdmav"))
      return Code::Mpi;
    if (name_matches_any(name, kThreadRuntime)) return Code::IdleThreads;
    return name_matches_any(name, kSharedCode) ? Code::Shared : Code::Own;
  };
  mappings_.clear();
  for_each_mapping(pid_, [&](const MappedRange& range) {
    if (!range.is_code) return;
    auto known = by_path.find(range.path);
    if (known == by_path.end()) {
      known = by_path.emplace(range.path, code_in(std::string(range.path))).first;
    }
    mappings_.push_back({range.begin, range.end, known->second});
  });
}

const CodeSampler::Mapping* CodeSampler::mapping_of(std::uint64_t address) const {
  const auto found = std::partition_point(mappings_.begin(), mappings_.end(),
                                          [&](const Mapping& one) { return one.end <= address; });
  return found != mappings_.end() && found->begin <= address ? &*found : nullptr;
}

std::optional<double> CodeSampler::user_seconds_in(const CodeSamples& samples) const {
  if (is_refused() || samples.all > 1.2 * kSamplesPerWindow) return std::nullopt;
  return samples.all * window_seconds_ / kSamplesPerWindow;
}

CodeSamples CodeSampler::take() {
  CodeSamples counts;
  int longest_work = 0;
  int most_of_a_thread = 0;
  bool are_fresh = false;
  for (const auto& entry : buffers_) {
    CodeSamples thread;
    for (const std::uint64_t address : take_addresses(entry.second.get())) {
      const Mapping* mapping = mapping_of(address);
      if (mapping == nullptr && !std::exchange(are_fresh, true)) {
        read_mappings();
        mapping = mapping_of(address);
      }
      if (mapping == nullptr || mapping->code == Code::IdleThreads) continue;
      ++thread.all;
      thread.in_mpi += mapping->code == Code::Mpi ? 1 : 0;
      thread.in_own_code += mapping->code == Code::Own ? 1 : 0;
    }
    counts.all += thread.all;
    counts.in_mpi += thread.in_mpi;
    counts.in_own_code += thread.in_own_code;
    longest_work = std::max(longest_work, thread.in_mpi > 0 ? thread.in_own_code : thread.all);
    most_of_a_thread = std::max(most_of_a_thread, thread.all);
  }
  const bool is_threaded = counts.all > 1.2 * most_of_a_thread;
  if (is_threaded && counts.in_mpi > 0)
    counts.longest_work = static_cast<float>(longest_work / kSamplesPerWindow);
  return counts;
}

}  // namespace fabric_diag
