// The site's history, for the administrator. All of it has real names.
#pragma once

#include <string>

#include "model/history.hpp"

namespace fabric_diag::history {

std::string site_text(const SiteView& view);
// Of the nodes that the view is limited to, for a ticket to their vendor.
std::string story_text(const SiteView& view);
std::string site_json(const SiteView& view);
// Needs the trends.
std::string site_page(const SiteView& view);
std::string site_metrics(const SiteView& view);

}  // namespace fabric_diag::history
