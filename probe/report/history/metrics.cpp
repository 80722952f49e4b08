#include "report/metrics.hpp"

#include "report/history/phrases.hpp"
#include "report/history/render.hpp"

namespace fabric_diag::history {

// Only parts that need attention have series of their own, or a large site would have 100,000.
std::string site_metrics(const SiteView& view) {
  const auto real = [](auto value) { return static_cast<double>(value); };
  Samples states;
  for (const PartKind kind : {PartKind::Node, PartKind::Adapter, PartKind::Cable}) {
    for (const std::string_view state : enum_names(State())) {
      states[metric_label("kind", name_of(kind)) + "," + metric_label("state", state)] =
          real(std::count_if(view.parts.begin(), view.parts.end(), [&](const Part& part) {
            return part.kind == kind && name_of(part.state()) == state;
          }));
    }
  }
  Samples points;
  Samples seen;
  Samples blamed;
  Samples users;
  Samples slower;
  for (const Part& part : view.parts) {
    if (!needs_attention(part)) continue;
    const std::string labels =
        metric_label("kind", name_of(part.kind)) + "," + metric_label("part", part.name);
    points[labels] = part.evidence.points;
    seen[labels] = real(part.jobs_seen);
    blamed[labels] = real(part.jobs_blamed());
    users[labels] = real(part.evidence.users);
    if (part.drop.slower_since != 0) slower[labels] = part.drop.share_of_past;
  }
  Samples fabrics;
  for (const Fabric& fabric : view.fabrics) {
    fabrics[metric_label("fabric", fabric.name)] =
        fabric.drop.slower_since != 0 ? fabric.drop.share_of_past : 1;
  }
  Samples settings;
  for (const auto& [count, modules] : view.settings) {
    settings[metric_label("finding", count.finding) + "," +
             metric_label("module", modules.empty() ? "" : modules.front().module) + "," +
             metric_label("setting", count.setting)] = real(count.jobs);
  }
  return metric("history_timestamp_seconds", "When the spool was last taken in.",
                {{"", real(view.intake.time)}}) +
         metric("history_jobs_total", "Jobs that have left a record.", {{"", real(view.jobs)}}) +
         metric("history_parts", "Parts in each state.", states) +
         metric("history_part_points", "The evidence against the part; 6 make it a suspect.",
                points) +
         metric("history_part_jobs_seen", "Jobs that used the part.", seen) +
         metric("history_part_jobs_blamed", "Jobs that blamed the part.", blamed) +
         metric("history_part_users", "Users whose jobs blamed the part.", users) +
         metric("history_part_speed_ratio", "A slower part's speed against its own past.", slower) +
         metric("history_fabric_speed_ratio", "Speed against the past; 1 without a lasting drop.",
                fabrics) +
         metric("history_setting_jobs",
                "Jobs that a setting cost their fabric, with its likeliest module.", settings) +
         metric("history_unmeasured", "Parts that nobody has measured lately.",
                {{metric_label("kind", "node"), real(view.unmeasured_nodes.size())},
                 {metric_label("kind", "cable"), real(view.unmeasured_cables.size())}}) +
         metric("history_spool_files", "Files of the spool that were not taken in.",
                {{metric_label("state", "set-aside"), real(view.intake.set_aside_in_all)},
                 {metric_label("state", "left"), real(view.intake.left)}});
}

}  // namespace fabric_diag::history
