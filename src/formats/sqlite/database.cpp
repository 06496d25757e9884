#include "formats/sqlite/database.h"

#include <fmt/core.h>

#include <cctype>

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

void keep_row(sqlite3_context* context, int count, sqlite3_value** values) noexcept {
  try {
    RowBatch& batch = **static_cast<RowBatch**>(sqlite3_user_data(context));
    sqlite3_result_int(context, batch.add_row({values, static_cast<size_t>(count)}) ? 1 : 0);
  } catch (const std::exception&) {
    sqlite3_result_error_nomem(context);
  }
}

}  // namespace

Database::Database(const fs::path& path, const ReadOptions& options)
    : read_ahead_(options.threads > 1), progress_(options.progress), bytes_unreported_(size_on_disk(path)) {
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
    sqlite3_create_function(connection, "keep_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            static_cast<void*>(&filling_), keep_row, nullptr, nullptr);
    for (Scan row = select("sqlite_master", {"type", "name"}, "sqlite_master"); row.next();) {
      if (row.text(0) == "table") tables_.emplace(row.text(1));
    }
  }
  if (status != SQLITE_OK || (tables_.empty() && !problems_.sorted().empty())) {
    throw InputError(path, "is a SQLite database that is damaged or cut off", "Copy or export it again.");
  }
  uint64_t pages = 0;
  for (Scan row = select("sqlite_master", {"page_size"}, "pragma_page_size"); row.next();) {
    page_bytes_ = static_cast<uint64_t>(row.integer(0));
  }
  for (Scan row = select("sqlite_master", {"page_count"}, "pragma_page_count"); row.next();) {
    pages = static_cast<uint64_t>(row.integer(0));
  }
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
  if (table.empty()) return {};
  std::set<std::string> present;
  for (Scan row = select(table, {"name"}, fmt::format("pragma_table_info('{}')", table)); row.next();) {
    present.insert(lower(row.text(0)));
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
    return {};
  }
  for (const std::string& column : optional) selected.push_back(expression(column));
  return select(table, selected, identifier(table) + " NOT INDEXED");
}

// Rows leave through a function in the WHERE clause, which is true when a batch is full. That spares SQLite
// a return from sqlite3_step for each row and a checked call for each column.
Scan Database::select(const std::string& table, const Columns& expressions, const std::string& from) {
  const std::string sql = fmt::format("SELECT 1 FROM {} WHERE keep_row({})", from, join(expressions, ", "));
  std::unique_lock lock(mutex_);
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
    log_failure(table, sqlite3_errmsg(connection_.get()));
    return {};
  }
  lock.unlock();
  const std::shared_ptr<sqlite3_stmt> statement(prepared, [this](sqlite3_stmt* finished) {
    const std::scoped_lock finalizing(mutex_);
    sqlite3_finalize(finished);
  });
  return Scan({.fill = [this, statement](RowBatch& batch) { fill(statement.get(), batch); },
               .on_arrival =
                   [this, table](const RowBatch& batch) {
                     if (!batch.failure.empty()) log_failure(table, batch.failure);
                   },
               .columns = expressions.size(),
               .read_ahead = read_ahead_});
}

void Database::fill(sqlite3_stmt* statement, RowBatch& batch) {
  const std::scoped_lock lock(mutex_);
  filling_ = &batch;
  const int status = sqlite3_step(statement);
  if (status == SQLITE_NOMEM) throw std::bad_alloc();
  batch.is_last = status != SQLITE_ROW;
  if (batch.is_last && status != SQLITE_DONE) batch.failure = sqlite3_errmsg(connection_.get());
  report_progress();
}

void Database::log_failure(std::string_view table, std::string_view why) {
  problems_.add(problem_kind::kTruncated,
                fmt::format("table {} cannot be read to its end ({}); the rows before the damage are kept",
                            table, why));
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
