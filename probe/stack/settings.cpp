#include "stack/settings.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

void take_from_files(const NodeSnapshot& node, SettingsKind kind, const std::string& key,
                     Setting& setting) {
  for (const SettingsFile& file : node.settings_files) {
    const auto found = file.values.find(key);
    if (file.kind != kind || found == file.values.end()) continue;
    setting = {setting.variable, key, std::string(trim(found->second)), file.path,
               kind == SettingsKind::OpenMpiOverride};
  }
}

// A variable that is set to nothing still hides what the files say.
Setting variable_or_files(const NodeSnapshot& node, const std::string& variable, SettingsKind kind,
                          const std::string& key) {
  Setting setting = variable_setting(node, variable);
  if (node.environment.count(variable) == 0) take_from_files(node, kind, key, setting);
  return setting;
}

}  // namespace

std::string Setting::text() const {
  return fmt::format("{}={}{}", key, value, file.empty() ? "" : " in " + file);
}

std::string Setting::change_to(const std::string& other) const {
  if (locked) return fmt::format("ask your site to set {}={} in {}", key, other, file);
  return fmt::format("export {}={}", variable, shell_quote(other));
}

std::string Setting::undo() const {
  if (file.empty()) return "unset " + variable;
  return fmt::format("{}remove {} from {}", locked ? "ask your site to " : "", key, file);
}

bool Setting::excludes() const { return starts_with(value, "^"); }

std::vector<std::string> Setting::names() const { return split(value, "^, "); }

bool Setting::allows(std::string_view name) const {
  return !is_set() || is_one_of(name, names()) != excludes();
}

bool Setting::allows_only(std::string_view name) const { return includes() && value == name; }

Setting variable_setting(const NodeSnapshot& node, const std::string& variable) {
  return {variable, variable, std::string(trim(value_of(node.environment, variable))), "", false};
}

Setting mca_setting(const NodeSnapshot& node, const std::string& parameter) {
  Setting setting =
      variable_or_files(node, "OMPI_MCA_" + parameter, SettingsKind::OpenMpi, parameter);
  take_from_files(node, SettingsKind::OpenMpiOverride, parameter, setting);
  return setting;
}

Setting ucx_setting(const NodeSnapshot& node, const std::string& variable) {
  Setting setting = variable_or_files(node, variable, SettingsKind::Ucx, variable);
  if (setting.value == "all") setting.value.clear();
  return setting;
}

Setting nccl_setting(const NodeSnapshot& node, const std::string& variable) {
  return variable_or_files(node, variable, SettingsKind::Nccl, variable);
}

bool means_off(std::string_view value) {
  return is_one_of(to_lower(value), {"0", "f", "false", "n", "no", "off", "disable", "disabled"});
}

}  // namespace fabric_diag
