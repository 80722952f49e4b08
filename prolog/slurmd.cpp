#include "prolog/slurmd.hpp"

#include "support/processes.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::vector<std::string> words_after(std::string_view label, std::string_view text) {
  for (const std::string_view line : split_lines(text)) {
    if (starts_with(line, label)) return split(line.substr(label.size()), " \t");
  }
  return {};
}

bool is_this_nodes_slurmd(const Path& process) {
  // Debian's goes by the name of its file once it has started itself again.
  if (!is_one_of(read_attribute(process / "comm"), {"slurmd", "slurmd-wlm"})) return false;
  const std::vector<std::string> users = words_after("Uid:", read_attribute(process / "status"));
  if (users.empty() || users.front() != "0") return false;
  // A container's slurmd serves another node. Only root is shown the namespace.
  std::error_code hidden;
  const Path host = std::filesystem::read_symlink(process / "ns/uts", hidden);
  return hidden || host == std::filesystem::read_symlink("/proc/self/ns/uts", hidden);
}

}  // namespace

std::optional<pid_t> find_slurmd() {
  const Path processes = "/proc";
  for (pid_t pid = ::getppid(); pid > 0; pid = parent_of(pid)) {
    if (is_this_nodes_slurmd(processes / std::to_string(pid))) return pid;
  }
  for (const std::string& name : list_folder(processes)) {
    const auto pid = parse_unsigned(name);
    if (pid && is_this_nodes_slurmd(processes / name)) return static_cast<pid_t>(*pid);
  }
  return std::nullopt;
}

Limit memlock_in(std::string_view limits) {
  const std::vector<std::string> words = words_after("Max locked memory", limits);
  if (words.size() < 2) return {};
  return {parse_unsigned(words[0]), parse_unsigned(words[1]), LimitOrigin::Slurmd};
}

}  // namespace fabric_diag
