// What the sources of report.json share.
#pragma once

#include "model/evidence.hpp"
#include "store/model_json.hpp"

namespace fabric_diag {

template <class Items, class Convert>
Json json_list(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

inline Json json_text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json json_node_kinds(const Evidence& evidence);
Json json_software(const Evidence& evidence);

// The document's text, with those two members added. An indent of -1 gives one line.
std::string with_nodes_and_setups(Json document, const Evidence& evidence, int indent);

}  // namespace fabric_diag
