#include "measure/site_map.hpp"

#include "store/subnet/map_file.hpp"
#include "support/patience.hpp"

namespace fabric_diag {

SiteMap::SiteMap(const std::string& file) {
  if (file.empty()) return;
  const auto map = std::make_shared<FabricMap>();
  try {
    if (Patience().outlasts([map, file] { *map = load_map(file); })) map_ = map;
    if (!map_) problem_ = "its file system does not answer";
  } catch (const std::system_error& error) {
    problem_ = "it cannot be read: " + error.code().message();
  } catch (const std::exception&) {
    problem_ = "its file is damaged, or is no map";
  }
}

void SiteMap::wire(TimingTable& table, const std::vector<NodeSnapshot>& nodes,
                   const Expectations& expect, const std::string& rail) const {
  table.wiring.misfit = problem_;
  if (map_) wire_table(table, *map_, nodes, expect, rail);
}

}  // namespace fabric_diag
