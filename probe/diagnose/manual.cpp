#include "diagnose/manual.hpp"

#include "support/text.hpp"

namespace fabric_diag {

std::string manual_section(std::string_view page, FindingId id) {
  const std::string heading = "\n### " + std::string(name_of(id)) + "\n";
  const std::size_t start = page.find(heading);
  if (start == std::string_view::npos) return "";
  page.remove_prefix(start + heading.size());
  return std::string(trim(page.substr(0, page.find("\n##"))));
}

std::string manual_gist(std::string_view section) {
  return join(split(section.substr(0, section.find("\n\n")), "\n"), " ");
}

}  // namespace fabric_diag
