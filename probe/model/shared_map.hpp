// A sorted map whose copies share their entries until one is changed. Thousands of nodes have the
// same variables and the same idle counters, and a std::map each would take a gigabyte.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fabric_diag {

template <class T>
class SharedMap {
 public:
  using value_type = std::pair<const std::string, T>;

 private:
  using Entries = std::vector<std::shared_ptr<value_type>>;

 public:
  struct const_iterator {
    using iterator_category = std::forward_iterator_tag;
    using value_type = SharedMap::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    reference operator*() const { return **place; }
    pointer operator->() const { return place->get(); }
    const_iterator& operator++() { return *this = {std::next(place)}; }
    bool operator==(const const_iterator& other) const { return place == other.place; }
    bool operator!=(const const_iterator& other) const { return place != other.place; }

    typename Entries::const_iterator place;
  };
  using iterator = const_iterator;

  SharedMap() = default;
  SharedMap(std::initializer_list<value_type> entries) {
    for (const auto& [key, value] : entries) (*this)[key] = value;
  }
  SharedMap(const std::map<std::string, T>& map) {  // NOLINT(google-explicit-constructor)
    entries_.reserve(map.size());
    for (const value_type& entry : map) entries_.push_back(std::make_shared<value_type>(entry));
  }
  std::map<std::string, T> as_map() const { return {begin(), end()}; }

  const_iterator begin() const { return {entries_.begin()}; }
  const_iterator end() const { return {entries_.end()}; }
  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

  const_iterator find(std::string_view key) const {
    const const_iterator found{place_of(key)};
    return found != end() && found->first == key ? found : end();
  }
  std::size_t count(std::string_view key) const { return find(key) != end() ? 1 : 0; }
  const T& at(const std::string& key) const {
    if (count(key) == 0) throw std::out_of_range("no entry " + key);
    return find(key)->second;
  }

  // The reference is good until the map is next copied.
  T& operator[](const std::string& key) {
    auto place = entries_.begin() + (place_of(key) - entries_.cbegin());
    if (place == entries_.end() || (*place)->first != key) {
      place = entries_.insert(place, std::make_shared<value_type>(key, T()));
    } else if (place->use_count() > 1) {
      *place = std::make_shared<value_type>(**place);
    }
    return (*place)->second;
  }
  void erase(std::string_view key) {
    if (const auto found = find(key); found != end()) entries_.erase(found.place);
  }
  // Entries that are here already stay.
  void merge(const SharedMap& other) {
    for (const auto& entry : other.entries_) {
      if (count(entry->first) == 0) entries_.insert(place_of(entry->first), entry);
    }
  }

  // Gives up each entry that `other` has too, for that one. The content does not change.
  void share_with(const SharedMap& other) {
    auto theirs = other.entries_.begin();
    for (auto& entry : entries_) {
      while (theirs != other.entries_.end() && (*theirs)->first < entry->first) ++theirs;
      if (theirs != other.entries_.end() && **theirs == *entry) entry = *theirs;
    }
  }

  friend bool operator==(const SharedMap& a, const SharedMap& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  typename Entries::const_iterator place_of(std::string_view key) const {
    return std::partition_point(entries_.begin(), entries_.end(),
                                [key](const auto& entry) { return entry->first < key; });
  }

  Entries entries_;
};

}  // namespace fabric_diag
