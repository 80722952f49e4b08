#include <fmt/core.h>

#include "cli/commands.hpp"
#include "diagnose/manual.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string list_of_findings(const std::string& page) {
  constexpr auto names = enum_names(FindingId{});
  std::string text;
  for (std::size_t id = 0; id < names.size(); ++id) {
    text += fmt::format("{:22} {}\n", names[id],
                        manual_gist(manual_section(page, static_cast<FindingId>(id))));
  }
  return text;
}

std::string explanation(const std::string& page, const std::string& typed) {
  const auto id = enum_named<FindingId>(to_lower(trim(typed)));
  if (!id) {
    constexpr auto names = enum_names(FindingId{});
    throw std::runtime_error(fmt::format("no finding is called '{}'; the ids are {}", typed,
                                         join({names.begin(), names.end()}, ", ")));
  }
  return fmt::format("{}\n\n{}\n", name_of(*id), manual_section(page, *id));
}

}  // namespace

void declare_explain(CommandLine& root) {
  const auto id = std::make_shared<std::string>();
  CommandLine command = root.subcommand("explain", "Say what a finding means and how to fix it");
  command.option("ID", *id, "The finding's id; without one, all are listed");
  command.on_run([id](const std::string& /*config_file*/) {
    const std::string page = read_file(installed_data() / "findings.md");
    if (!write_all(STDOUT_FILENO, id->empty() ? list_of_findings(page) : explanation(page, *id))) {
      throw_errno("write", "standard output");
    }
    return 0;
  });
}

}  // namespace fabric_diag
