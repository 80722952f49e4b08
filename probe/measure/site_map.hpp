#pragma once

#include <memory>

#include "diagnose/subnet/wiring.hpp"

namespace fabric_diag {

// The site's map, if it has one. A file that is unreadable, or hangs, only costs a note.
class SiteMap {
 public:
  explicit SiteMap(const std::string& file);

  // As wire_table does.
  void wire(TimingTable& table, const std::vector<NodeSnapshot>& nodes = {},
            const Expectations& expect = {}, const std::string& rail = "") const;

 private:
  std::shared_ptr<FabricMap> map_;
  std::string problem_;
};

}  // namespace fabric_diag
