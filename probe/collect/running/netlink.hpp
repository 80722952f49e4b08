// Asks the kernel for a list of its objects.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>

namespace fabric_diag {

// An older kernel's struct may be shorter; the rest is then zero.
template <class Struct>
Struct struct_at(std::string_view bytes) {
  Struct value{};
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

template <class Struct>
std::string_view bytes_of(const Struct& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Calls `take` with each object. False, with errno set, if the kernel refuses.
bool netlink_dump(int protocol, std::uint16_t type, std::string_view request,
                  const std::function<void(std::string_view)>& take);

// The attribute of that type among those that follow the object's header; empty if there is none.
std::string_view netlink_attribute(std::string_view object, std::size_t header_bytes, int type);

}  // namespace fabric_diag
