#include "diagnose/subnet/names.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

// A managed switch says "MF0;NAME:MODEL/U1", and a board of a chassis "MF0;NAME:MODEL/L03/U1".
std::string switch_word(std::string text) {
  const std::size_t colon = text.find(':');
  if (starts_with(text, "MF0;") && colon != std::string::npos) {
    const std::size_t board = text.find('/', colon);
    const bool has_board = board != text.rfind('/');
    text = text.substr(4, colon - 4) + (has_board ? text.substr(board) : "");
  }
  for (char& c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_') c = ' ';
  }
  return join(split(text, " "), "-");
}

}  // namespace

std::vector<std::string> device_names(const FabricMap& map) {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (const MapDevice& device : map.devices) {
    names.push_back(device.is_switch ? switch_word(device.description) : device.description);
    ++uses[names.back()];
  }
  // Switches that nobody has named all give their maker's words.
  for (std::size_t index = 0; index < names.size(); ++index) {
    const MapDevice& device = map.devices[index];
    if (device.is_switch && (names[index].empty() || uses[names[index]] > 1))
      names[index] = fmt::format("switch-lid{}", device.lid);
  }
  return names;
}

std::string guid_text(std::uint64_t guid) { return fmt::format("0x{:016x}", guid); }

}  // namespace fabric_diag
