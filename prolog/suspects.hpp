// The suspect list: Slurm host lists, one a line. All else is in the line's comment:
//
//   cn[07-08]  # expires=2031-01-31T12:00:00Z slow-node in job 4711
//   cn[02,06]  # with=cn[02,06] device=mlx5_1:1 slow-pair in job 4712
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/config.hpp"
#include "support/files.hpp"

namespace fabric_diag {

using Nodes = std::vector<std::string>;

// Where a node's fault showed: the words with=, device= and switch=.
struct Charge {
  Nodes partners;
  std::vector<std::string> devices;
  std::vector<std::string> switches;

  void merge(const Charge& other);
  // "" when it is empty.
  std::string words() const;
};

struct Suspects {
  Nodes nodes;
  std::string reason;
  std::optional<std::time_t> expires;
  Charge charge = {};
  // Words after the names with no '#' before them. They are the reason, unless a node has that
  // name.
  std::vector<std::string> bare_words = {};

  bool expired(std::time_t now) const { return expires && *expires <= now; }
};

struct SuspectList {
  std::vector<Suspects> entries;
  std::vector<std::string> problems;  // one bad line does not disable the others

  bool suspects(const std::string& node, std::time_t now) const;
  // Of the entries that have not expired.
  Nodes nodes(std::time_t now) const;
};

// Throws only for more than kMostHosts names in all, as the edits below do.
SuspectList parse_suspects(std::string_view text, const std::string& file);

// Both keep every line that is not about these nodes as it is. A node that is added again keeps its
// earlier charge.
std::string with_suspects(std::string_view text, const Suspects& added);
std::string without_suspects(std::string_view text, const Nodes& nodes);
std::string without_expired_suspects(std::string_view text, std::time_t now);

// Throws if the configuration names none.
Path suspects_path(const PrologConfig& config);
// A missing file is an empty list.
SuspectList load_suspects(const PrologConfig& config);

// The names in "cn07 bad cable", and the rest: blanks part names only until a word that has no
// number, among names that have one.
std::pair<std::string_view, std::string_view> names_and_prose(std::string_view text);

// Like expand_hosts, but refuses what cannot be a node's name.
Nodes node_names(std::string_view list);

// "90m", "12h", "7d", "2w" from now, a date or time in UTC, or "never".
std::optional<std::time_t> parse_expiry(const std::string& text, std::time_t now);

}  // namespace fabric_diag
