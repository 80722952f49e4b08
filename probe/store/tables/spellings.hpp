// Remembers the endpoint that a host's and a rank's cells stand for, in one column of a table. It
// is asked for every row, where a standard map would take longer than all the rest.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "store/tables/byte_words.hpp"

namespace fabric_diag {

class Spellings {
 public:
  static constexpr std::uint32_t kNew = UINT32_MAX;

  // kNew for cells not seen before. Valid until the next call. `host` is not empty.
  std::uint32_t& at(std::string_view host, std::string_view rank) {
    // Tools go through the nodes in the same order again and again.
    std::uint32_t index = entries_[latest_].successor;
    if (!entries_[index].is(host, rank)) {
      index = find_or_add(host, rank);
      entries_[latest_].successor = index;
    }
    latest_ = index;
    return entries_[index].endpoint;
  }

 private:
  static constexpr std::uint32_t kFree = 0;  // also the index of an entry that matches nothing

  struct Entry {
    std::string host;
    std::string rank;
    std::uint32_t endpoint = kNew;
    std::uint32_t successor = kFree;
    bool is(std::string_view a_host, std::string_view a_rank) const {
      return is_same_text(host, a_host) && is_same_text(rank, a_rank);
    }
  };

  std::uint32_t& slot_of(std::string_view host, std::string_view rank) {
    std::uint64_t hash = 0;
    for (const std::string_view cell : {host, rank}) {
      for (std::size_t at = 0; at < cell.size(); at += sizeof(ByteWord)) {
        hash += word_at(cell, at);
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
      }
    }
    for (std::size_t place = hash >> 32;; ++place) {
      std::uint32_t& slot = slots_[place & (slots_.size() - 1)];
      if (slot == kFree || entries_[slot].is(host, rank)) return slot;
    }
  }

  std::uint32_t find_or_add(std::string_view host, std::string_view rank) {
    if (4 * entries_.size() > slots_.size()) {
      slots_.assign(2 * slots_.size(), kFree);
      for (std::uint32_t index = 1; index < entries_.size(); ++index) {
        slot_of(entries_[index].host, entries_[index].rank) = index;
      }
    }
    std::uint32_t& slot = slot_of(host, rank);
    if (slot == kFree) {
      slot = entries_.size();
      entries_.push_back({std::string(host), std::string(rank)});
    }
    return slot;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(1);
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64, kFree);  // a power of two
  std::uint32_t latest_ = kFree;
};

}  // namespace fabric_diag
