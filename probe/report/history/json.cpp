#include "report/history/render.hpp"
#include "store/model_json.hpp"
#include "support/text.hpp"
#include "support/utc.hpp"

namespace fabric_diag::history {
namespace {

// Member by member: nested initializer lists are slow to compile, and copy.
class Object {
 public:
  Object& set(std::string_view name, Json value) {
    add_member(json_, name, std::move(value));
    return *this;
  }
  Object& text(std::string_view name, std::string_view value) {
    return set(name, value.empty() ? Json() : Json(std::string(value)));
  }
  Object& time(std::string_view name, Time value) {
    return text(name, value == 0 ? "" : utc_text(value));
  }
  Object& count(std::string_view name, std::int64_t value) { return set(name, value); }
  Object& number(std::string_view name, double value) {
    return set(name, std::round(value * 1000) / 1000);
  }
  template <class Item, class Convert>
  Object& list(std::string_view name, const std::vector<Item>& items, Convert convert) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(convert(item));
    return set(name, std::move(array));
  }
  Json take() { return std::move(json_); }

 private:
  Json json_ = Json::object();
};

Json drop_json(const Drop& drop) {
  if (drop.slower_since == 0) return {};
  return Object()
      .time("since", drop.slower_since)
      .number("share_of_past", drop.share_of_past)
      .number("past_MBps", drop.past_MBps)
      .number("now_MBps", drop.now_MBps)
      .take();
}

Json point_json(const TrendPoint& point) {
  return Object().time("time", point.time).number("MBps", point.MBps).take();
}

Json event_json(const Sighting& event) {
  return Object()
      .time("time", event.time)
      .text("source", name_of(event.source))
      .text("job", event.job_name)
      .count("uid", event.owner)
      .text("outcome", name_of(event.outcome))
      .text("finding", event.finding)
      .text("device", event.device)
      .text("partner", event.partner)
      .text("summary", event.summary)
      .take();
}

Json hardware_json(const Hardware& hardware) {
  Object errors;
  for (const std::string& word : split(hardware.errors, " ")) {
    const std::size_t equals = word.rfind('=');
    if (const auto count = parse_unsigned(word.substr(equals + 1)))
      errors.set(word.substr(0, equals), *count);
  }
  return Object()
      .text("switch", hardware.leaf)
      .text("kernel", hardware.kernel)
      .text("model", hardware.model)
      .text("firmware", hardware.firmware)
      .text("guid", hardware.guid)
      .set("error_counters", errors.take())
      .time("read", hardware.described)
      .take();
}

Json part_json(const Part& part, const SiteView& view) {
  const Case& evidence = part.evidence;
  Object json;
  json.text("name", part.name)
      .text("kind", name_of(part.kind))
      .count("jobs_seen", part.jobs_seen)
      .count("jobs_blamed", part.jobs_blamed())
      .text("state", name_of(part.state()))
      .count("users", evidence.users)
      .time("last_measured", part.measured);
  if (evidence.last_blamed != 0) {
    json.number("points", evidence.points)
        .time("since", evidence.since)
        .time("last_blamed", evidence.last_blamed)
        .text("finding", evidence.claim.finding)
        .text("summary", evidence.claim.summary)
        .count("common_to_pairs", evidence.shared_jobs)
        .count("blames_since", evidence.claims_in_run)
        .count("jobs_well_between", evidence.jobs_well_in_run)
        .count("jobs_well_since", evidence.jobs_well_since)
        .time("cleared", evidence.cleared)
        .text("cleared_by", evidence.cleared == 0 ? "" : name_of(evidence.cleared_by));
  }
  if (part.drop.slower_since != 0) json.set("slower", drop_json(part.drop));
  if (const auto story = view.stories.find(part.id); story != view.stories.end()) {
    json.set("hardware", hardware_json(part.hardware))
        .list("trend", view.trends.at(part.id), point_json)
        .list("events", story->second, event_json);
  }
  return json.take();
}

Json fabric_json(const Fabric& fabric) {
  return Object()
      .text("name", fabric.name)
      .set("slower", drop_json(fabric.drop))
      .list("changes", fabric.changes,
            [](const Change& change) {
              return Object()
                  .text("what", change.what)
                  .text("from", change.from)
                  .text("to", change.to)
                  .take();
            })
      .list("trend", fabric.trend, point_json)
      .take();
}

Json setting_json(const CostlySetting& setting) {
  const SettingCount& count = setting.count;
  return Object()
      .text("setting", count.setting)
      .text("finding", count.finding)
      .count("jobs", count.jobs)
      .count("users", count.users)
      .time("last", count.last)
      .list("modules", setting.modules,
            [](const ModuleShare& share) {
              return Object()
                  .text("name", share.module)
                  .count("jobs_hit", share.jobs_hit)
                  .count("jobs_seen", share.jobs_seen)
                  .take();
            })
      .take();
}

}  // namespace

std::string site_json(const SiteView& view) {
  const Intake& intake = view.intake;
  Object json;
  json.count("schema", 1)
      .time("time", view.now)
      .count("jobs", view.jobs)
      .list("parts", view.parts, [&](const Part& part) { return part_json(part, view); })
      .list("fabrics", view.fabrics, fabric_json)
      .list("settings", view.settings, setting_json)
      .set("unmeasured", Object()
                             .count("days", kLatelyDays)
                             .set("nodes", view.unmeasured_nodes)
                             .set("cables", view.unmeasured_cables)
                             .take())
      .set("promoted", view.promoted)
      .set("records", Object()
                          .count("taken", intake.taken)
                          .count("set_aside", intake.set_aside)
                          .count("set_aside_in_all", intake.set_aside_in_all)
                          .count("left", intake.left)
                          .take());
  return json_text(json.take(), 1) + "\n";
}

}  // namespace fabric_diag::history
