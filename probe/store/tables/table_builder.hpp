// Gathers a file's rows into a TimingTable, in time and memory linear in their number.
#pragma once

#include <deque>
#include <string_view>
#include <unordered_map>

#include "model/timings.hpp"

namespace fabric_diag {

class TableBuilder {
 public:
  static constexpr int kNoRank = -1;

  // The index of this endpoint. `switches` are joined by dots; they and `kind` count only the
  // first time.
  std::uint32_t endpoint(std::string_view host, int rank, std::string_view switches = "",
                         std::string_view kind = "");
  void add(const PairTiming& pair) { table_.pairs.push_back(pair); }

  // Orders the endpoints, keeps the best of repeated pairs and, unless there is only one node,
  // drops pairs within a node. With `round_trips`, each row counts for both directions.
  TimingTable finish(bool round_trips) &&;

 private:
  struct Key {
    std::string_view host;
    int rank = kNoRank;
    bool operator==(const Key& other) const { return rank == other.rank && host == other.host; }
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      return std::hash<std::string_view>()(key.host) + static_cast<std::size_t>(key.rank);
    }
  };

  TimingTable table_;
  std::deque<std::string> hosts_;  // what the keys point into
  std::unordered_map<Key, std::uint32_t, KeyHash> index_;
};

}  // namespace fabric_diag
