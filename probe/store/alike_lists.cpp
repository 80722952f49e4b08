#include "store/alike_lists.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "store/codec.hpp"

namespace fabric_diag {
namespace {

constexpr const char* kLike = "like";
// Slurm deals ranks in blocks or in turn, so one number stands for all of a node's.
constexpr const char* kRanksUpBy = "ranks_up_by";

// Empty when there is none.
struct Difference {
  using Found = std::optional<Json>;

  template <class T>
  static Found of(const T& value, const T& base) {
    if constexpr (has_fields<T>) {
      // Two structs cannot be walked in step, but a member lies at the same offset in both.
      Found changes;
      value.for_each_field([&](std::string_view name, const auto& field) {
        const auto offset =
            reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&value);
        const auto* twin =
            reinterpret_cast<decltype(&field)>(reinterpret_cast<const char*>(&base) + offset);
        note(changes, name, of(field, *twin));
      });
      return changes;
    } else {
      return value == base ? Found() : whole(value);
    }
  }
  template <class T>
  static Found of(const std::optional<T>& value, const std::optional<T>& base) {
    const bool differs = value && base ? of(*value, *base).has_value() : value || base;
    return differs ? whole(value) : Found();
  }
  template <class T>
  static Found of(const std::vector<T>& values, const std::vector<T>& base) {
    if (values.size() != base.size()) return whole(values);
    Found changes;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (Found change = of(values[i], base[i]))
        note(changes, std::to_string(i), std::move(change));
    }
    return changes;
  }
  template <class T>
  static Found of(const std::map<std::string, T>& values, const std::map<std::string, T>& base) {
    return of_entries(values, base);
  }
  template <class T>
  static Found of(const SharedMap<T>& values, const SharedMap<T>& base) {
    return of_entries(values, base);
  }

 private:
  template <class T>
  static Found whole(const T& value) {
    return Found(std::in_place, ModelJson::write(value));
  }
  template <class Map>
  static Found of_entries(const Map& values, const Map& base) {
    Found changes;
    auto old = base.begin();
    for (const auto& [key, value] : values) {
      for (; old != base.end() && old->first < key; ++old) note(changes, old->first, removed());
      const bool is_new = old == base.end() || old->first != key;
      note(changes, key, is_new ? whole(value) : of(value, old->second));
      if (!is_new) ++old;
    }
    for (; old != base.end(); ++old) note(changes, old->first, removed());
    return changes;
  }
  static Found removed() { return Found(std::in_place, nullptr); }
  static void note(Found& changes, std::string_view name, Found change) {
    if (!change) return;
    if (!changes) changes.emplace(Json::object());
    add_member(*changes, name, std::move(*change));
  }
};

// Nodes with equal likenesses differ least.
std::string likeness_of(const NodeSnapshot& node) {
  return fmt::format("{} {} {} {} {}", node.kind, node.profile, node.tasks.size(),
                     node.interfaces.size(), node.system.kernel);
}

NodeSnapshot with_ranks_up_by(NodeSnapshot node, std::int64_t shift) {
  for (TaskBinding& task : node.tasks) task.rank = static_cast<int>(task.rank + shift);
  return node;
}

template <class Item>
Json stored_like(const Item& item, const Item& base, std::size_t place) {
  Json json = Difference::of(item, base).value_or(Json::object());
  add_member(json, kLike, place);
  return json;
}

template <class Item>
Item base_of(const Json& item, const std::vector<Item>& earlier) {
  if (!item.contains(kLike)) return {};
  const auto place = item.at(kLike).get<std::size_t>();
  if (place >= earlier.size())
    throw std::runtime_error("an item is like one that is not before it");
  return earlier[place];
}

}  // namespace

void for_each_stored(const std::vector<NodeSnapshot>& nodes,
                     const std::function<void(Json)>& take) {
  std::unordered_map<std::string, std::size_t> latest;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const NodeSnapshot& node = nodes[i];
    // The latest, so that an odd node is not the base of all the others.
    const std::size_t like =
        std::exchange(latest.try_emplace(likeness_of(node), i - 1).first->second, i);
    if (i == 0) {
      take(ModelJson::write(node));
      continue;
    }
    const NodeSnapshot& base = nodes[like];
    const bool has_ranks = !node.tasks.empty() && !base.tasks.empty();
    const std::int64_t shift =
        has_ranks ? std::int64_t{node.tasks[0].rank} - base.tasks[0].rank : 0;
    Json item = stored_like(node, with_ranks_up_by(base, shift), like);
    if (shift != 0) add_member(item, kRanksUpBy, shift);
    take(std::move(item));
  }
}

void add_stored(const Json& item, std::vector<NodeSnapshot>& nodes) {
  nodes.push_back(with_ranks_up_by(base_of(item, nodes), item.value(kRanksUpBy, 0)));
  ModelJson::read(item, nodes.back());
}

std::string encode_change(const CounterSample& now, const CounterSample& before) {
  return json_text(Difference::of(now, before).value_or(Json::object()));
}

CounterSample decode_change(std::string_view text, CounterSample before) {
  ModelJson::read(Json::parse(text), before);
  return before;
}

Json ModelJson::write(const std::vector<NodeSnapshot>& nodes) {
  Json list = Json::array();
  for_each_stored(nodes, [&](Json item) { list.push_back(std::move(item)); });
  return list;
}

void ModelJson::read(const Json& json, std::vector<NodeSnapshot>& nodes) {
  nodes.clear();
  for (const Json& item : json) add_stored(item, nodes);
}

Json ModelJson::write(const std::vector<NodeTraffic>& traffic) {
  Json list = Json::array();
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    list.push_back(i == 0 ? write(traffic[i]) : stored_like(traffic[i], traffic[i - 1], i - 1));
  }
  return list;
}

void ModelJson::read(const Json& json, std::vector<NodeTraffic>& traffic) {
  traffic.clear();
  for (const Json& item : json) read(item, traffic.emplace_back(base_of(item, traffic)));
}

}  // namespace fabric_diag
