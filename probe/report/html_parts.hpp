// The pictures in report.html. Each is empty when there is nothing to draw.
#pragma once

#include "model/diagnosis.hpp"
#include "report/html.hpp"

namespace fabric_diag {

// From the application to the device, with the layers that findings point at marked.
Html html_path(const Report& report);

struct HtmlMaps {
  Html figures;
  Html data;  // megabytes, perhaps: it goes last, so that the verdict shows while it loads
};
HtmlMaps html_maps(const Report& report);

// The switches and cables between the job's nodes, if a map has shown them.
Html html_wiring(const Report& report);

// Traffic, waiting and errors of a watched step, with the findings that have a time.
Html html_timeline(const Report& report);

// Sockets, NUMA domains, adapters and bindings, for each kind of node.
Html html_node_kinds(const Report& report);

}  // namespace fabric_diag
