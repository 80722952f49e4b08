// The private evidence format: a model struct as JSON, under its members' names. Unknown members
// are ignored and missing ones keep their defaults, so adding a member needs no migration.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace fabric_diag {

inline constexpr int kEvidenceFormat = 1;

// One line. Instantiated in codec.cpp, which keeps the JSON library out of other files.
template <class Model>
std::string encode(const Model& model);

struct NewerFormat : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws std::runtime_error that names `origin`, which may be a NewerFormat.
template <class Model>
Model decode(std::string_view text, const std::string& origin);

// Only what differs from a sample that the reader has too.
struct CounterSample;
std::string encode_change(const CounterSample& now, const CounterSample& before);
CounterSample decode_change(std::string_view text, CounterSample before);

template <class Model>
void save(const Path& path, const Model& model) {
  write_atomically(path, encode(model), 0600);
}

template <class Model>
Model load(const Path& path) {
  return decode<Model>(read_file(path), path.string());
}

}  // namespace fabric_diag
