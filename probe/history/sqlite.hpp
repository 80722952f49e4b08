// SQLite, for model structs: a struct is its members' columns in order, an enum its name.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "support/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace fabric_diag::history {

struct Blob {
  std::string bytes;
};

// Every error is a std::runtime_error that names the file.
class Sqlite {
 public:
  static constexpr const char* kInMemory = ":memory:";

  // Creates the file for its owner alone.
  explicit Sqlite(Path file);
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;
  ~Sqlite();

  const Path& file() const { return file_; }
  void run_script(const std::string& sql);

  template <class Row, class... Values>
  std::vector<Row> rows(std::string_view sql, const Values&... values) {
    sqlite3_stmt* const statement = bound(sql, values...);
    std::vector<Row> all;
    while (step(statement)) {
      int column = 0;
      read(statement, column, all.emplace_back());
    }
    return all;
  }

  // The first row's first column; 0 if there is none.
  template <class... Values>
  std::int64_t number(std::string_view sql, const Values&... values) {
    const std::vector<std::int64_t> all = rows<std::int64_t>(sql, values...);
    return all.empty() ? 0 : all.front();
  }

  template <class... Values>
  void change(std::string_view sql, const Values&... values) {
    step(bound(sql, values...));
  }

  std::int64_t last_row_id() const;

 private:
  [[noreturn]] void fail() const;
  sqlite3_stmt* prepared(std::string_view sql);
  bool step(sqlite3_stmt* statement);

  void bind_one(sqlite3_stmt* statement, int place, std::int64_t value);
  void bind_one(sqlite3_stmt* statement, int place, double value);
  void bind_one(sqlite3_stmt* statement, int place, std::string_view value);
  void bind_one(sqlite3_stmt* statement, int place, const Blob& value);
  static std::int64_t integer_in(sqlite3_stmt* statement, int column);
  static double real_in(sqlite3_stmt* statement, int column);
  static std::string_view bytes_in(sqlite3_stmt* statement, int column);

  template <class... Values>
  sqlite3_stmt* bound(std::string_view sql, const Values&... values) {
    sqlite3_stmt* const statement = prepared(sql);
    [[maybe_unused]] int place = 0;
    (bind(statement, place, values), ...);
    return statement;
  }

  template <class T>
  void bind(sqlite3_stmt* statement, int& place, const T& value) {
    if constexpr (has_fields<T>) {
      value.for_each_field(
          [&](std::string_view, const auto& field) { bind(statement, place, field); });
    } else if constexpr (std::is_enum_v<T>) {
      bind_one(statement, ++place, name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      bind_one(statement, ++place, static_cast<std::int64_t>(value));
    } else {
      bind_one(statement, ++place, value);
    }
  }

  template <class T>
  void read(sqlite3_stmt* statement, int& column, T& value) {
    if constexpr (has_fields<T>) {
      value.for_each_field([&](std::string_view, auto& field) { read(statement, column, field); });
    } else if constexpr (std::is_enum_v<T>) {
      const auto named = enum_named<T>(bytes_in(statement, column++));
      if (!named) throw std::runtime_error(file_.string() + " holds a value that is not known");
      value = *named;
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(integer_in(statement, column++));
    } else if constexpr (std::is_floating_point_v<T>) {
      value = real_in(statement, column++);
    } else if constexpr (std::is_same_v<T, Blob>) {
      value.bytes = bytes_in(statement, column++);
    } else {
      value = bytes_in(statement, column++);
    }
  }

  Path file_;
  sqlite3* connection_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

// Rolled back unless it is committed. Others wait for it.
class Transaction {
 public:
  enum Purpose { Reading, Writing };
  Transaction(Sqlite& database, Purpose purpose);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();
  void commit();

 private:
  Sqlite* database_;
};

template <class T>
void add_columns(const T& row, std::string& names) {
  row.for_each_field([&](std::string_view name, const auto& field) {
    if constexpr (has_fields<std::decay_t<decltype(field)>>) {
      add_columns(field, names);
    } else {
      names.append(names.empty() ? "" : ", ").append(name);
    }
  });
}

template <class Row>
std::string columns_of() {
  std::string names;
  add_columns(Row(), names);
  return names;
}

// REPLACE INTO `table`, with a place for each column.
std::string insertion(std::string_view table, const std::string& columns);
// UPDATE with the same places, of all but the first `kept` columns. The very first is the row's id.
std::string update_by_id(std::string_view table, const std::string& columns, std::size_t kept);

}  // namespace fabric_diag::history
