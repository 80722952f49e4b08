// What rdma-core's tools and OpenSM write about a subnet: the output of ibnetdiscover, dump_fts,
// ibroute and ibqueryerrors, and opensm-subnet.lst, opensm-lfts.dump and opensm.fdbs.
#pragma once

#include "store/subnet/map_builder.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// A file may hold several of them. Throws "NAME:LINE: cause".
void read_subnet_dump(const Path& file, const std::string& name, MapBuilder& builder);

}  // namespace fabric_diag
