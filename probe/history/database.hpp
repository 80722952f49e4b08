// The history's file. Answers come from one row a part, which taking in keeps up to date, so they
// take no longer as jobs add up.
#pragma once

#include "history/sqlite.hpp"
#include "history/trend.hpp"
#include "model/history.hpp"

namespace fabric_diag::history {

inline constexpr int kSchemaVersion = 1;

// What figures were taken under.
struct Setup {
  std::string firmware;
  std::string kernel;
  std::string mpi;
  FD_FIELDS(firmware, kernel, mpi)
};

class Database : public Sqlite {
 public:
  // Makes a new one's tables. Refuses another program's file and a newer one, and changes neither.
  explicit Database(const Path& file);

  // `condition` is SQL of our own.
  template <class... Values>
  std::vector<Part> parts(std::string_view condition, const Values&... values) {
    return rows<Part>(select_parts_ + std::string(condition), values...);
  }
  void add(const Part& part) { change(add_part_, part); }
  void update(const Part& part) { change(update_part_, part); }

  // In order of time.
  std::vector<Sighting> sightings_of(std::int64_t part);
  void save(const Sighting& sighting) { change(save_sighting_, sighting); }

  Trend trend_of(const Part& part);
  void save(const Part& part, const Trend& trend);

  std::uint32_t id_of(const Setup& setup);
  Setup setup_with(std::uint32_t id);

  // At most once a day, forgets single jobs that are older than this. Counts, trends, and each
  // user's first and last blame of a part stay.
  void thin(Time now, unsigned detail_days);

 private:
  std::string select_parts_ = "SELECT " + columns_of<Part>() + " FROM parts WHERE ";
  std::string add_part_ = insertion("parts", columns_of<Part>());
  // Not its id, kind and name, which would have it indexed anew.
  std::string update_part_ = update_by_id("parts", columns_of<Part>(), 3);
  std::string save_sighting_ = insertion("sightings", columns_of<Sighting>());
};

}  // namespace fabric_diag::history
