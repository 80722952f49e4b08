#include "prolog/site_history.hpp"

#include <fmt/core.h>

#include "diagnose/subnet/names.hpp"
#include "history/intake.hpp"
#include "history/promotion.hpp"
#include "prolog/blame.hpp"
#include "prolog/trust.hpp"
#include "report/history/phrases.hpp"
#include "report/printable.hpp"
#include "step/terminal.hpp"
#include "store/subnet/map_file.hpp"
#include "support/text.hpp"
#include "workflows/recording.hpp"

namespace fabric_diag {
namespace {

Path usable_database(const HistoryConfig& config) {
  if (config.database.empty()) throw std::runtime_error("history.database is empty");
  if (!require_trusted(config.database)) {
    if (config.spool.empty())
      throw std::runtime_error("there is no history: set history.spool in the configuration");
    make_readable_folders(Path(config.database).parent_path());
  }
  // SQLite applies whatever journal it finds.
  require_trusted(config.database + "-journal");
  require_trusted(config.database + "-wal");
  return config.database;
}

std::set<std::string> cables_in(const FabricMap& map) {
  const std::vector<std::string> names = device_names(map);
  std::set<std::string> cables;
  for (const auto& [from, to, lanes, speed] : map.links) {
    if (map.devices[from.device].is_switch && map.devices[to.device].is_switch)
      cables.insert(cable_name(names[from.device], from.port, names[to.device], to.port));
  }
  return cables;
}

std::set<std::string> names_in(const NodeStates& states) {
  std::set<std::string> names;
  for (const auto& [name, state] : states) names.insert(names.end(), name);
  return names;
}

}  // namespace

SiteHistory::SiteHistory(const Config& config)
    : config_(config), database_(usable_database(config.history)) {}

void SiteHistory::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    had_trouble_ = true;
    tell_user(fmt::format("fabric-diag: {}\n", printable_line(error.what())));
  }
}

void SiteHistory::update(const NodeStates& states) {
  const HistoryConfig& config = config_.history;
  attempt([&] {
    if (config.spool.empty()) return;
    require_trusted(config.spool);
    intake_ = history::take_in(config.spool, database_, std::time(nullptr));
    database_.thin(std::time(nullptr), config.detail_days);
  });
  if (config.promote) attempt([&] { promote(states); });
}

// The list is changed first, so a kill in between only leaves a listed node to be marked.
void SiteHistory::promote(const NodeStates& states) {
  const std::time_t now = std::time(nullptr);
  history::Transaction transaction(database_, history::Transaction::Writing);
  const Nodes listed = load_suspects(config_.prolog).nodes(now);
  const std::vector<history::Part> due =
      history::nodes_to_promote(database_, names_in(states), {listed.begin(), listed.end()}, now);
  for (const history::Part& node : due) {
    if (!is_one_of(node.name, listed)) {
      edit_trusted(suspects_path(config_.prolog), [&](const std::string& text) {
        return with_suspects(text, suspect_entry(node, now));
      });
      promoted_.push_back(node.name);
    }
    history::mark_promoted(database_, node, now);
  }
  transaction.commit();
}

history::SiteView SiteHistory::answer(history::Question question, const NodeStates& states) {
  question.site_nodes = names_in(states);
  if (!config_.fabric.map.empty() && question.nodes.empty())
    attempt([&] { question.site_cables = cables_in(load_map(config_.fabric.map)); });
  history::SiteView view = history::survey(database_, question, std::time(nullptr));
  view.intake = intake_;
  if (intake_.time == 0)
    view.intake.time = database_.number("SELECT taken FROM jobs ORDER BY id DESC LIMIT 1");
  view.promoted = promoted_;
  return view;
}

// It holds no text of a user's but names, which are well formed.
Suspects suspect_entry(const history::Part& node, std::time_t now) {
  const history::Claim& claim = node.evidence.claim;
  const auto id = enum_named<FindingId>(claim.finding);
  // Under a pair's finding, `verify` would ask for the partner.
  const bool is_common =
      id && is_about_pair(*id) && claim.partner.empty() && node.evidence.partners > 0;
  const std::string what = is_common || !id ? "common to bad pairs" : claim.finding;
  Suspects entry{{node.name},
                 fmt::format("history: {}, {}", what, history::evidence_phrase(node)),
                 now + history::kPromotionSeconds};
  if (!claim.partner.empty()) entry.charge.partners = {claim.partner};
  // A user's device may not exist, and `verify` would never clear it. Without one it tests all.
  if (!claim.device.empty() && claim.claimed_by != RecordKind::Job && id &&
      !is_of_idle_hardware(*id))
    entry.charge.devices = {claim.device};
  return entry;
}

}  // namespace fabric_diag
