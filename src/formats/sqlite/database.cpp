#include "formats/sqlite/database.h"

#include <fmt/core.h>

#include <cctype>
#include <cmath>

#include "base/decimal.h"
#include "base/text.h"

namespace accelscope::sqlite {
namespace {

std::string immutable_uri(const fs::path& path) {
  std::string uri = "file://";
  for (const char c : fs::absolute(path).string()) {
    const auto byte = static_cast<unsigned char>(c);
    uri += std::isalnum(byte) != 0 || c == '/' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri + "?immutable=1";
}

std::string identifier(std::string_view name) { return '"' + replace_all(name, "\"", "\"\"") + '"'; }

}  // namespace

bool Scan::next() {
  if (!statement_) return false;
  const int status = sqlite3_step(statement_.get());
  constexpr uint64_t kRowsPerReport = 1 << 14;
  if (status != SQLITE_ROW || ++rows_ % kRowsPerReport == 0) database_->report_progress();
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) database_->log_failure(table_);
  statement_.reset();
  return false;
}

bool Scan::is_zero(sqlite3_value* value) {
  const int type = sqlite3_value_numeric_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

double Scan::real(int column) const {
  const int type = sqlite3_column_type(statement_.get(), column);
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) return sqlite3_column_double(statement_.get(), column);
  return parse_finite(text(column)).value_or(NAN);
}

std::string_view Scan::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Value Scan::value(int column) const {
  switch (sqlite3_column_type(statement_.get(), column)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return integer(column);
    case SQLITE_FLOAT: return real(column);
    default: return to_valid_utf8(text(column));
  }
}

Database::Database(const fs::path& path, Progress* progress)
    : progress_(progress), bytes_unreported_(size_on_disk(path)) {
  problems_.set_file(path);
  std::string target = immutable_uri(path);
  int mode = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
  // "Immutable" would ignore the log, and reading the log in place would create a file beside the input.
  if (size_on_disk(write_ahead_log(path)) > 0) {
    target = copy_.emplace().path() / "copy.db";
    fs::copy_file(path, target);
    fs::copy_file(write_ahead_log(path), write_ahead_log(target));
    mode = SQLITE_OPEN_READONLY;
  }
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(target.c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status == SQLITE_OK) {
    // Despite its name this writes nothing; it lets SQLite read a file that is shorter than its header says.
    sqlite3_db_config(connection, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    for (Scan row = prepare("sqlite_master", "SELECT name FROM sqlite_master WHERE type = 'table'");
         row.next();) {
      tables_.emplace(row.text(0));
    }
  }
  if (status != SQLITE_OK || (tables_.empty() && !problems_.sorted().empty())) {
    throw InputError(path, "is a SQLite database that is damaged or cut off", "Copy or export it again.");
  }
  uint64_t pages = 0;
  for (Scan row = prepare("", "PRAGMA page_size"); row.next();)
    page_bytes_ = static_cast<uint64_t>(row.integer(0));
  for (Scan row = prepare("", "PRAGMA page_count"); row.next();)
    pages = static_cast<uint64_t>(row.integer(0));
  if (!copy_ && pages * page_bytes_ > size_on_disk(path)) {
    problems_.add(problem_kind::kTruncated, "the database is cut off; the rows that can be reached are kept",
                  static_cast<int64_t>(size_on_disk(path)));
  }
}

std::string Database::resolve(std::string_view table) const {
  for (const std::string_view name : split(table, '|')) {
    if (tables_.contains(std::string(name))) return std::string(name);
  }
  return {};
}

Scan Database::scan(std::string_view table_choices, const Columns& required, const Columns& optional) {
  const std::string table = resolve(table_choices);
  if (table.empty()) return {*this, table, nullptr};
  std::set<std::string> present;
  for (Scan row = prepare(table, fmt::format("PRAGMA table_info({})", identifier(table))); row.next();) {
    present.insert(lower(row.text(1)));
  }
  const auto expression = [&](std::string_view choices) -> std::string {
    for (const std::string_view name : split(choices, '|')) {
      if (present.contains(lower(name))) return identifier(name);
    }
    return "NULL";
  };

  std::vector<std::string> selected;
  for (const std::string& column : required) {
    selected.push_back(expression(column));
    if (selected.back() != "NULL") continue;
    problems_.add(
        problem_kind::kUnreadableInput,
        fmt::format("table {} has no column {}, so its rows are left out", table, split(column, '|')[0]));
    return {*this, table, nullptr};
  }
  for (const std::string& column : optional) selected.push_back(expression(column));
  return prepare(table,
                 fmt::format("SELECT {} FROM {} NOT INDEXED", join(selected, ", "), identifier(table)));
}

Scan Database::prepare(std::string table, const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    log_failure(table);
  return {*this, std::move(table), statement};
}

void Database::log_failure(std::string_view table) {
  if (sqlite3_errcode(connection_.get()) == SQLITE_NOMEM) throw std::bad_alloc();
  problems_.add(problem_kind::kTruncated,
                fmt::format("table {} cannot be read to its end ({}); the rows before the damage are kept",
                            table, sqlite3_errmsg(connection_.get())));
}

void Database::report_progress() {
  if (progress_ == nullptr) return;
  int pages_read = 0;
  int unused = 0;
  sqlite3_db_status(connection_.get(), SQLITE_DBSTATUS_CACHE_MISS, &pages_read, &unused, 1);
  const uint64_t bytes = std::min(bytes_unreported_, static_cast<uint64_t>(pages_read) * page_bytes_);
  bytes_unreported_ -= bytes;
  progress_->advance(bytes);
}

bool is_database(const FileHead& head) {
  if (!head.text.starts_with("SQLite format 3")) return false;
  if (head.compressed) {
    throw InputError(head.path, "is a compressed SQLite database",
                     "Decompress it first, with gunzip or unzstd: a database is not read from start to end.");
  }
  return true;
}

fs::path write_ahead_log(const fs::path& database) { return database.string() + "-wal"; }

}  // namespace accelscope::sqlite
