#include "support/processes.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <memory>

#include "support/child.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string process_file(pid_t pid, std::string_view name) {
  return try_read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

int labelled_number(const std::string& text, std::string_view label, int base) {
  for (const std::string_view line : split_lines(text)) {
    if (starts_with(line, label)) {
      return static_cast<int>(parse_unsigned(line.substr(label.size()), base).value_or(0));
    }
  }
  return 0;
}

std::vector<std::string> nul_terminated(const std::string& text) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < text.size(); at += words.back().size() + 1) {
    words.emplace_back(text.c_str() + at);
  }
  return words;
}

}  // namespace

std::vector<pid_t> process_ids_in(const std::string& folder) {
  std::vector<pid_t> ids;
  const std::unique_ptr<DIR, int (*)(DIR*)> open(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = open ? ::readdir(open.get()) : nullptr) {
    if (const auto id = parse_unsigned(entry->d_name)) ids.push_back(static_cast<pid_t>(*id));
  }
  return ids;
}

std::optional<uid_t> owner_of(pid_t pid) {
  struct stat status {};
  if (::stat(fmt::format("/proc/{}", pid).c_str(), &status) != 0) return std::nullopt;
  return status.st_uid;
}

pid_t parent_of(pid_t pid) { return labelled_number(process_file(pid, "status"), "PPid:", 10); }

std::string process_link(pid_t pid, const std::string& name) {
  std::error_code gone;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/{}", pid, name), gone);
}

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  for (const std::string& id :
       split(process_file(pid, fmt::format("task/{}/children", pid)), " ")) {
    if (const auto number = parse_unsigned(id)) children.push_back(static_cast<pid_t>(*number));
  }
  return children;
}

Descriptor process_handle([[maybe_unused]] pid_t pid) {
#ifdef SYS_pidfd_open
  return Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
#else
  return {};
#endif
}

std::optional<int> wait_status_of(pid_t pid, const Descriptor& handle) {
  const std::string stat = process_file(pid, "stat");
  const std::vector<std::string> fields = split(stat.substr(stat.rfind(')') + 1), " \n");
  constexpr std::size_t kExitCodeField = 49;
  if (fields.size() > kExitCodeField && fields[0] == "Z")
    return static_cast<int>(parse_unsigned(fields[kExitCodeField]).value_or(0));
  // struct pidfd_info, which few systems' headers have.
  constexpr std::uint64_t kHasExitCode = 8;
  struct {
    std::uint64_t mask = kHasExitCode;
    std::array<std::uint32_t, 13> identity{};
    std::int32_t exit_code = 0;
  } info;
  if (::ioctl(handle.get(), _IOWR(0xff, 11, decltype(info)), &info) != 0 ||
      (info.mask & kHasExitCode) == 0)
    return std::nullopt;
  return info.exit_code;
}

std::vector<std::string> arguments_of(pid_t pid) {
  return nul_terminated(process_file(pid, "cmdline"));
}

Variables environment_of(pid_t pid) {
  const std::vector<std::string> entries = nul_terminated(process_file(pid, "environ"));
  std::vector<const char*> pointers(entries.size() + 1, nullptr);
  for (std::size_t i = 0; i < entries.size(); ++i) pointers[i] = entries[i].c_str();
  return variables_from(pointers.data());
}

int descriptor_flags(pid_t pid, int fd) {
  return labelled_number(process_file(pid, fmt::format("fdinfo/{}", fd)), "flags:", 8);
}

}  // namespace fabric_diag
