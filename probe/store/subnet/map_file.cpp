#include "store/subnet/map_file.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "store/codec.hpp"
#include "support/text.hpp"

namespace fabric_diag {

FabricMap load_map(const Path& file) {
  constexpr std::size_t kLargestMapBytes = 512 << 20;
  const std::string text = read_file(file, kLargestMapBytes);
  const auto refuse = [&] {
    throw std::runtime_error(file.string() + " is no map that `fabric-diag map` has saved");
  };
  if (!contains(text.substr(0, 64), "\"format\"")) refuse();
  FabricMap map = decode<FabricMap>(text, file.string());
  const auto is_sound = [&](const MapEnd& end) {
    return end.device < map.devices.size() && end.port >= 0 && end.port < kNoRoute && end.lid >= 0;
  };
  if (map.links.empty() ||
      !std::all_of(map.links.begin(), map.links.end(),
                   [&](const MapLink& link) { return is_sound(link.from) && is_sound(link.to); })) {
    refuse();
  }
  return map;
}

void save_map(const Path& file, const FabricMap& map) {
  constexpr mode_t kReadableByAll = 0644;
  const mode_t usual_mask = ::umask(0);
  write_atomically(file, encode(map), kReadableByAll);
  ::umask(usual_mask);
}

}  // namespace fabric_diag
