#include "collect/running/memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

// Never a device's registers, nor a file of the application's.
constexpr std::array kMessageSegments = {"/dev/shm/*", "/dev/zero*", "/SYSV*", "/memfd:*"};
constexpr std::size_t kMostDigestedTasks = 8;
// A library's queues are at the start of its segments, and an application's windows can be huge.
constexpr std::size_t kMostPagesOfSegment = 1024;
constexpr std::size_t kMostPagesOfTask = 2048;

Descriptor open_of_process(pid_t pid, const char* name) {
  return Descriptor(::open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
}

// False if it cannot be read.
bool add_to_digest(pid_t pid, std::size_t& digest) {
  const Descriptor memory = open_of_process(pid, "mem");
  const Descriptor page_table = open_of_process(pid, "pagemap");
  if (!memory || !page_table) return false;
  std::string page(static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)), '\0');
  std::size_t pages_left = kMostPagesOfTask;
  for_each_mapping(pid, [&](const MappedRange& range) {
    // Open MPI's are in its session folder if the site says so.
    const bool holds_messages =
        name_matches_any(range.path, kMessageSegments) || contains(range.path, "_segment.");
    if (!range.is_shared || !holds_messages) return;
    std::vector<std::uint64_t> entries(
        std::min<std::size_t>((range.end - range.begin) / page.size(), kMostPagesOfSegment));
    const auto first_entry = static_cast<off_t>(range.begin / page.size() * sizeof entries[0]);
    if (::pread(page_table.get(), entries.data(), entries.size() * sizeof entries[0], first_entry) <
        0)
      return;
    for (std::size_t i = 0; i < entries.size() && pages_left > 0; ++i) {
      // To read a page that is not there would make it.
      const bool is_present = (entries[i] >> 63) != 0;
      const auto address = static_cast<off_t>(range.begin + i * page.size());
      if (!is_present || ::pread(memory.get(), page.data(), page.size(), address) <= 0) continue;
      digest = digest * 31 + std::hash<std::string>()(page);
      --pages_left;
    }
  });
  return pages_left < kMostPagesOfTask;
}

}  // namespace

void for_each_mapping(pid_t pid, const std::function<void(const MappedRange&)>& visit) {
  const std::string maps = try_read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  // 7f00-7f10 r-xp 00000000 08:01 1234    /lib/libc.so.6
  for (const std::string_view line : split_lines(maps)) {
    const std::size_t dash = line.find('-');
    const std::size_t blank = line.find(' ');
    if (dash > blank || blank == std::string_view::npos || blank + 4 >= line.size()) continue;
    visit({parse_unsigned(line.substr(0, dash), 16).value_or(0),
           parse_unsigned(line.substr(dash + 1, blank - dash - 1), 16).value_or(0),
           line[blank + 3] == 'x', line[blank + 4] == 's',
           line.substr(std::min(line.find_first_of("/["), line.size()))});
  }
}

std::optional<std::size_t> shared_memory_digest(const std::vector<RunningTask>& tasks) {
  if (tasks.size() < 2) return std::nullopt;
  std::size_t digest = 0;
  bool has_read = false;
  const std::size_t stride = (tasks.size() + kMostDigestedTasks - 1) / kMostDigestedTasks;
  for (std::size_t i = 0; i < tasks.size(); i += stride) {
    if (has_mpi_loaded(tasks[i].process) && add_to_digest(tasks[i].process.pid, digest))
      has_read = true;
  }
  return has_read ? std::optional(digest) : std::nullopt;
}

}  // namespace fabric_diag
