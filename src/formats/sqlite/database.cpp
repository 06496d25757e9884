#include "formats/sqlite/database.h"

#include <fmt/core.h>

#include <cctype>

#include "base/text.h"
#include "formats/sqlite/table_cursor.h"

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

Database::Database(const fs::path& path, const ReadOptions& options)
    : read_ahead_(options.threads > 1), progress_(options.progress), bytes_unreported_(size_on_disk(path)) {
  problems_.set_file(path);
  std::string target = immutable_uri(path);
  int mode = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
  // "Immutable" would ignore a journal, and applying one in place would write to the input.
  if (std::ranges::any_of(journals_of(path),
                          [](const fs::path& journal) { return size_on_disk(journal) > 0; })) {
    target = copy_.emplace().path() / "copy.db";
    for (const char* suffix : {"", "-wal", "-journal"}) {
      if (!is_file(path.string() + suffix)) continue;
      fs::copy_file(path.string() + suffix, target + suffix);
      fs::permissions(target + suffix, fs::perms::owner_read | fs::perms::owner_write);
    }
    mode = SQLITE_OPEN_READWRITE;
  }
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(target.c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status == SQLITE_OK) {
    // Despite its name this writes nothing; it lets SQLite read a file that is shorter than its header says.
    sqlite3_db_config(connection, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    TableCursor::register_function(connection);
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

Scan Database::select(const std::string& table, const Columns& expressions, const std::string& from) {
  const std::shared_ptr<TableCursor> cursor(new TableCursor(connection_.get(), from, join(expressions, ", ")),
                                            [this](TableCursor* finished) {
                                              const std::scoped_lock lock(mutex_);
                                              delete finished;
                                            });
  const auto fill = [this, cursor](RowBatch& batch) {
    const std::scoped_lock lock(mutex_);
    cursor->fill(batch);
    report_progress();
  };
  const auto log_failure = [this, table](const RowBatch& batch) {
    if (batch.failure.empty()) return;
    problems_.add(
        problem_kind::kTruncated,
        fmt::format("part of table {} cannot be read ({}); its other rows are kept", table, batch.failure));
  };
  return Scan({fill, log_failure, expressions.size(), read_ahead_});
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

std::vector<fs::path> journals_of(const fs::path& database) {
  return {database.string() + "-wal", database.string() + "-journal"};
}

}  // namespace accelscope::sqlite
