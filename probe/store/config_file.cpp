#include "store/config_file.hpp"

#include "store/model_yaml.hpp"
#include "support/installation.hpp"

namespace fabric_diag {

Config parse_config(const std::string& text, const std::string& file) {
  return ModelYaml::parse<Config>(text, file);
}

std::string config_path(const std::string& named) {
  if (!named.empty()) return named;
  for (const Path& root : {install_prefix(), Path("/")}) {
    const Path path = root / "etc/fabric-diag/config.yaml";
    if (path_exists(path)) return path;
  }
  return "";
}

Config load_config(const std::string& named) {
  const std::string path = config_path(named);
  return path.empty() ? Config{} : parse_config(read_file(path, kLargestConfigBytes), path);
}

}  // namespace fabric_diag
