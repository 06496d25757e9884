#pragma once

#include <sqlite3.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "formats/format.h"
#include "model/problem.h"
#include "model/value.h"

namespace accelscope::sqlite {

// What integer() gives for NULL. No valid time or id has this value.
constexpr int64_t kNull = INT64_MIN;

// Column names. "a|b" stands for whichever of the two the table has.
using Columns = std::vector<std::string>;

class Database;

// The rows of one table, in storage order.
class Scan {
 public:
  bool next();

  int64_t integer(int column) const {
    sqlite3_value* value = sqlite3_column_value(statement_.get(), column);
    const int64_t number = sqlite3_value_int64(value);
    return number != 0 || is_zero(value) ? number : kNull;
  }

  int64_t integer_or(int column, int64_t fallback) const {
    const int64_t number = integer(column);
    return number == kNull ? fallback : number;
  }

  bool is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }
  double real(int column) const;  // NaN unless it is a number
  std::string_view text(int column) const;
  Value value(int column) const;

 private:
  friend class Database;
  Scan(Database& database, std::string table, sqlite3_stmt* statement)
      : database_(&database), table_(std::move(table)), statement_(statement, sqlite3_finalize) {}

  static bool is_zero(sqlite3_value* value);

  Database* database_;
  std::string table_;
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_;
  uint64_t rows_ = 0;
};

// A vendor's database, opened so that nothing is written to it or beside it.
class Database {
 public:
  explicit Database(const fs::path& path, Progress* progress = nullptr);

  // `table` can be "a|b" too.
  bool has(std::string_view table) const { return !resolve(table).empty(); }
  const std::set<std::string>& tables() const { return tables_; }

  // The required columns, then the optional ones, which read as NULL where the table lacks them.
  // A missing table has no rows. One that lacks a required column has none either, and that is a problem.
  Scan scan(std::string_view table, const Columns& required, const Columns& optional = {});

  // Tables that could not be read in full.
  const ProblemLog& problems() const { return problems_; }

 private:
  friend class Scan;
  std::string resolve(std::string_view table) const;
  Scan prepare(std::string table, const std::string& sql);
  void log_failure(std::string_view table);
  void report_progress();

  std::optional<TemporaryFolder> copy_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
  std::set<std::string> tables_;
  ProblemLog problems_;
  Progress* progress_;
  uint64_t bytes_unreported_;
  uint64_t page_bytes_ = 0;
};

bool is_database(const FileHead& head);

// Where a program that had the database open left its latest changes.
fs::path write_ahead_log(const fs::path& database);

}  // namespace accelscope::sqlite
