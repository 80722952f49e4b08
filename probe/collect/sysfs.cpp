#include "collect/sysfs.hpp"

#include <fcntl.h>

#include "support/text.hpp"

namespace fabric_diag {

int read_integer(const Path& path) {
  const std::string text = read_attribute(path);
  const auto value =
      starts_with(text, "0x") ? parse_unsigned(text.substr(2), 16) : parse_unsigned(text);
  // Older kernels print an unknown speed as 4294967295.
  return std::max(0, static_cast<int>(value.value_or(0)));
}

double read_leading_number(const Path& path) {
  const std::string text = read_attribute(path);
  return parse_number(text.substr(0, text.find(' '))).value_or(0);
}

Counters read_counters(const Path& folder, const std::vector<std::string>& names) {
  Counters counters;
  for (const std::string& name : names) {
    const std::string text = read_attribute(folder / name);
    // Slingshot appends the time of the reading: "1234@1700000000.5".
    if (const auto value = parse_unsigned(text.substr(0, text.find('@')))) counters[name] = *value;
  }
  return counters;
}

std::string read_start(const Path& path, std::size_t bytes) {
  if (!is_plain_file(path)) return "";
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(bytes, '\0');
  start.resize(std::max<ssize_t>(0, ::read(file.get(), start.data(), bytes)));
  return start;
}

Path real_path(const Path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

bool is_plain_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace fabric_diag
