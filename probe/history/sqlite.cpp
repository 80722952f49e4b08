#include "history/sqlite.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "support/text.hpp"

namespace fabric_diag::history {
namespace {

constexpr int kBusyMilliseconds = 600'000;

// Loaded when it is first needed: linking it would add a tenth to every start of the command, which
// each node pays for each step and Prolog.
void* sqlite_function(const char* name) {
  static void* const library = ::dlopen("libsqlite3.so.0", RTLD_NOW);
  void* const function = library == nullptr ? nullptr : ::dlsym(library, name);
  if (function == nullptr) throw std::runtime_error("the history needs SQLite's libsqlite3.so.0");
  return function;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FD_SQLITE(name)              \
  decltype(&::sqlite3_##name) name = \
      reinterpret_cast<decltype(name)>(sqlite_function("sqlite3_" #name))
// NOLINTEND(bugprone-macro-parentheses)

struct SqliteCalls {
  FD_SQLITE(bind_blob);
  FD_SQLITE(bind_double);
  FD_SQLITE(bind_int64);
  FD_SQLITE(bind_text);
  FD_SQLITE(busy_timeout);
  FD_SQLITE(close);
  FD_SQLITE(column_blob);
  FD_SQLITE(column_bytes);
  FD_SQLITE(column_double);
  FD_SQLITE(column_int64);
  FD_SQLITE(errmsg);
  FD_SQLITE(exec);
  FD_SQLITE(finalize);
  FD_SQLITE(last_insert_rowid);
  FD_SQLITE(open_v2);
  FD_SQLITE(prepare_v2);
  FD_SQLITE(reset);
  FD_SQLITE(step);
};

const SqliteCalls& sqlite() {
  static const SqliteCalls calls;
  return calls;
}

}  // namespace

Sqlite::Sqlite(Path file) : file_(std::move(file)) {
  const SqliteCalls& calls = sqlite();
  if (file_ != kInMemory && !path_exists(file_) &&
      !Descriptor(::open(file_.c_str(), O_CREAT | O_CLOEXEC, 0600)))
    throw_errno("create", file_);
  if (calls.open_v2(file_.c_str(), &connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                    nullptr) != SQLITE_OK) {
    calls.close(connection_);
    throw_errno("open", file_);
  }
  calls.busy_timeout(connection_, kBusyMilliseconds);
}

Sqlite::~Sqlite() {
  for (const auto& [sql, statement] : statements_) sqlite().finalize(statement);
  sqlite().close(connection_);
}

void Sqlite::fail() const {
  throw std::runtime_error(
      fmt::format("cannot use {}: {}", file_.string(), sqlite().errmsg(connection_)));
}

void Sqlite::run_script(const std::string& sql) {
  if (sqlite().exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

std::int64_t Sqlite::last_row_id() const { return sqlite().last_insert_rowid(connection_); }

sqlite3_stmt* Sqlite::prepared(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) {
    sqlite().reset(known->second);
    return known->second;
  }
  sqlite3_stmt* statement = nullptr;
  if (sqlite().prepare_v2(connection_, sql.data(), static_cast<int>(sql.size()), &statement,
                          nullptr) != SQLITE_OK) {
    fail();
  }
  statements_.emplace(sql, statement);
  return statement;
}

bool Sqlite::step(sqlite3_stmt* statement) {
  const int result = sqlite().step(statement);
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail();
  return result == SQLITE_ROW;
}

void Sqlite::bind_one(sqlite3_stmt* statement, int place, std::int64_t value) {
  if (sqlite().bind_int64(statement, place, value) != SQLITE_OK) fail();
}

void Sqlite::bind_one(sqlite3_stmt* statement, int place, double value) {
  if (sqlite().bind_double(statement, place, value) != SQLITE_OK) fail();
}

// Not copied: the caller's values outlive the statement's run.
void Sqlite::bind_one(sqlite3_stmt* statement, int place, std::string_view value) {
  if (sqlite().bind_text(statement, place, value.empty() ? "" : value.data(),
                         static_cast<int>(value.size()), nullptr) != SQLITE_OK) {
    fail();
  }
}

void Sqlite::bind_one(sqlite3_stmt* statement, int place, const Blob& value) {
  if (sqlite().bind_blob(statement, place, value.bytes.data(), static_cast<int>(value.bytes.size()),
                         nullptr) != SQLITE_OK) {
    fail();
  }
}

std::int64_t Sqlite::integer_in(sqlite3_stmt* statement, int column) {
  return sqlite().column_int64(statement, column);
}

double Sqlite::real_in(sqlite3_stmt* statement, int column) {
  return sqlite().column_double(statement, column);
}

std::string_view Sqlite::bytes_in(sqlite3_stmt* statement, int column) {
  const void* const bytes = sqlite().column_blob(statement, column);
  if (bytes == nullptr) return {};
  return {static_cast<const char*>(bytes),
          static_cast<std::size_t>(sqlite().column_bytes(statement, column))};
}

Transaction::Transaction(Sqlite& database, Purpose purpose) : database_(&database) {
  database.run_script(purpose == Writing ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  try {
    if (database_ != nullptr) database_->run_script("ROLLBACK");
  } catch (const std::exception&) {  // SQLite has done so itself, as on a full disk
  }
}

void Transaction::commit() {
  database_->run_script("COMMIT");
  database_ = nullptr;
}

std::string insertion(std::string_view table, const std::string& columns) {
  std::string places = "?";
  for (auto more = std::count(columns.begin(), columns.end(), ','); more > 0; --more)
    places += ",?";
  return fmt::format("REPLACE INTO {} ({}) VALUES ({})", table, columns, places);
}

std::string update_by_id(std::string_view table, const std::string& columns, std::size_t kept) {
  const Lines names = split(columns, ", ");
  Lines changes;
  for (std::size_t column = kept; column < names.size(); ++column)
    changes.push_back(fmt::format("{} = ?{}", names[column], column + 1));
  return fmt::format("UPDATE {} SET {} WHERE {} = ?1", table, join(changes, ", "), names.front());
}

}  // namespace fabric_diag::history
