// Slurm host lists ("cn[01-04,7],gpu1") and Linux CPU lists ("0-3,8").
//
// libslurm is not used for these: its ABI changes with each release, and the command has to
// outlive a Slurm upgrade and read reports on machines that have no Slurm.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace fabric_diag {

inline constexpr std::size_t kMostHosts = 1'000'000;
inline constexpr std::size_t kLongestHostName = 255;

// Keeps order and repeats. Throws std::invalid_argument for bad syntax or over kMostHosts names.
std::vector<std::string> expand_hosts(std::string_view list);
// Throws alike, but makes no name, so its cost is that of reading the text.
std::size_t count_hosts(std::string_view list);

// Sorts, and drops repeats.
std::string fold_hosts(const std::vector<std::string>& hosts);

// Letters, digits, '-', '_' and '.', of which only the first two can begin a name.
bool can_be_in_node_name(char c);
bool can_be_node_name(const std::string& name);

// Orders cn2 before cn10.
bool host_before(std::string_view a, std::string_view b);

// Empty for text that is no CPU list.
std::set<int> parse_cpu_list(std::string_view list);
std::string format_cpu_list(const std::set<int>& cpus);

}  // namespace fabric_diag
