// Structs as lines of numbers. A struct lists its members in `fields()`. A list has its length
// first, and each of its structs ends in a semicolon, which stands for any zeros that are left.
#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

namespace fabric_diag {

class WordWriter {
 public:
  template <class Value>
  void put(Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      put_number(static_cast<int>(value));
    } else if constexpr (std::is_arithmetic_v<Value>) {
      put_number(value);
    } else {
      std::apply([this](auto&... field) { (this->put(field), ...); }, value.fields());
    }
  }
  template <class Item>
  void put(std::vector<Item>& items) {
    put_number(items.size());
    for (Item& item : items) {
      put(item);
      if constexpr (std::is_class_v<Item>) {
        zeros_ = 0;
        out_ << ';';
      }
    }
  }
  template <class... Kinds>
  void put(std::variant<Kinds...>& value) {
    put_number(value.index());
    std::visit([this](auto& one) { this->put(one); }, value);
  }

  std::string text() const { return out_.str(); }

 private:
  template <class Number>
  void put_number(Number number) {
    constexpr int kDigits = 5;
    if (number == Number()) {
      ++zeros_;
      return;
    }
    for (; zeros_ > 0; --zeros_) out_ << " 0";
    out_.precision(kDigits);
    out_ << ' ' << number;
  }

  std::ostringstream out_;
  int zeros_ = 0;  // held back
};

class WordReader {
 public:
  explicit WordReader(const std::string& text) : in_(text), most_items_(text.size()) {}

  template <class Value>
  void get(Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      value = static_cast<Value>(number<int>());
    } else if constexpr (std::is_arithmetic_v<Value>) {
      value = number<Value>();
    } else {
      std::apply([this](auto&... field) { (this->get(field), ...); }, value.fields());
    }
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    items.resize(std::min(number<std::size_t>(), most_items_));
    for (Item& item : items) {
      get(item);
      if constexpr (std::is_class_v<Item>) in_.ignore();
    }
  }
  template <class... Kinds>
  void get(std::variant<Kinds...>& value) {
    const auto wanted = number<std::size_t>();
    std::size_t index = 0;
    ((index++ == wanted ? get(value.template emplace<Kinds>()) : void()), ...);
  }

 private:
  template <class Number>
  Number number() {
    Number value{};
    if (in_.peek() != ';') in_ >> value;
    return value;
  }

  std::istringstream in_;
  std::size_t most_items_;
};

template <class Message>
std::string protocol_line(const char* first_word, Message message) {
  WordWriter writer;
  writer.put(message);
  return first_word + writer.text();
}

// Of a whole line.
template <class Message>
Message protocol_message(const std::string& line) {
  Message message{};
  WordReader(line.substr(std::min(line.find(' '), line.size()))).get(message);
  return message;
}

}  // namespace fabric_diag
