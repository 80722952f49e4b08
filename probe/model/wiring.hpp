// The part of a subnet that a table's pairs cross, with its routes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace fabric_diag {

struct WiredSwitch {
  std::string switch_name;
  std::string guid;
  int level = 0;      // how far it is from the nearest of the table's nodes
  std::string exits;  // for each endpoint, two hexadecimal digits: the port that leads there
  FD_FIELDS(switch_name, guid, level, exits)
};

// Between two switches. `from` is the one nearer the nodes.
struct Cable {
  std::uint32_t from = 0;
  int from_port = 0;
  std::uint32_t to = 0;
  int to_port = 0;
  FD_FIELDS(from, from_port, to, to_port)
};

struct Wiring {
  std::vector<WiredSwitch> switches;
  std::vector<Cable> cables;
  std::vector<std::uint32_t> leaves;  // each endpoint's switch; empty without a map that fits
  std::string misfit;                 // why the site's map was not used
  FD_FIELDS(switches, cables, leaves, misfit)
};

inline constexpr int kNoRoute = 255;

// Of a forwarding table, which has two hexadecimal digits for each destination.
inline int port_in(const std::string& table, std::size_t destination) {
  if (2 * destination + 1 >= table.size()) return kNoRoute;
  const auto digit = [](char c) { return (c <= '9' ? c - '0' : c - 'a' + 10) & 15; };
  return 16 * digit(table[2 * destination]) + digit(table[2 * destination + 1]);
}

inline void set_port_in(std::string& table, std::size_t destination, int port) {
  constexpr const char* kDigits = "0123456789abcdef";
  if (table.size() < 2 * destination + 2) table.resize(2 * destination + 2, 'f');
  table[2 * destination] = kDigits[port >> 4 & 15];
  table[2 * destination + 1] = kDigits[port & 15];
}

}  // namespace fabric_diag
