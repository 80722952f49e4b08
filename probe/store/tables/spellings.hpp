// Remembers the endpoint that a host's and a rank's cells stand for. It is asked twice a row, where
// a standard map would take a quarter of all the time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fabric_diag {

class Spellings {
 public:
  static constexpr std::uint32_t kNew = UINT32_MAX;

  // kNew for cells not seen before. Valid until the next call. `host` is not empty.
  std::uint32_t& at(std::string_view host, std::string_view rank) {
    Slot* slot = &slot_of(host, rank);
    if (!slot->text.empty()) return slot->endpoint;
    if (4 * ++filled_ > slots_.size()) {
      grow();
      slot = &slot_of(host, rank);
    }
    *slot = {std::string(host).append(rank), static_cast<std::uint32_t>(host.size()), kNew};
    return slot->endpoint;
  }

 private:
  struct Slot {
    std::string text;  // the host, then the rank; empty in a free slot
    std::uint32_t host_size = 0;
    std::uint32_t endpoint = kNew;
    std::string_view host() const { return {text.data(), host_size}; }
    std::string_view rank() const { return {text.data() + host_size, text.size() - host_size}; }
  };

  Slot& slot_of(std::string_view host, std::string_view rank) {
    std::uint64_t hash = 0;
    for (const char c : host) hash = 31 * hash + static_cast<unsigned char>(c);
    for (const char c : rank) hash = 31 * hash + static_cast<unsigned char>(c);
    for (std::size_t place = hash * 0x9e3779b97f4a7c15 >> 32;; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.text.empty() || (slot.host() == host && slot.rank() == rank)) return slot;
    }
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (Slot& slot : old) {
      if (!slot.text.empty()) slot_of(slot.host(), slot.rank()) = std::move(slot);
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);  // a power of two
  std::size_t filled_ = 0;
};

}  // namespace fabric_diag
