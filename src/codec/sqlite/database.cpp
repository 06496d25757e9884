#include "codec/sqlite/database.h"

#include <fmt/core.h>

#include <cctype>

#include <endian.h>
#include <fstream>
#include "base/input_files.h"
#include "base/text.h"
#include "codec/sqlite/table_cursor.h"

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

// From the header, since SQLite's own count stops at the end of the file.
int64_t stated_pages(const fs::path& path) {
  uint32_t pages = 0;
  std::ifstream(path, std::ios::binary).seekg(28).read(reinterpret_cast<char*>(&pages), sizeof pages);
  return be32toh(pages);
}

std::string identifier(std::string_view name) { return '"' + replace_all(name, "\"", "\"\"") + '"'; }

[[noreturn]] void fail_as_damaged(const fs::path& path) {
  throw InputError(path, "is a SQLite database that is damaged or cut off", "Copy or export it again.");
}

// SQLite keeps journals beside the target of a symbolic link. Stores such as git-annex link each file
// separately, so there the journal lies beside the link.
fs::path journal_stem_of(const fs::path& database) {
  std::error_code error;
  if (!fs::is_symlink(database, error)) return database;
  const std::string real = fs::canonical(database, error);
  return !error && (size_on_disk(real + "-wal") > 0 || size_on_disk(real + "-journal") > 0) ? fs::path(real)
                                                                                            : database;
}

constexpr int kMostConnections = 6;

}  // namespace

Database::Database(const fs::path& path, int threads, Progress* progress)
    : path_(path),
      target_(immutable_uri(path)),
      parts_ahead_(threads > 1 ? std::min(threads + 1, kMostConnections) : 0),
      progress_(progress),
      bytes_unreported_(static_cast<int64_t>(size_on_disk(path))) {
  problems_.set_file(path);
  note_input(path);
  const std::vector<fs::path> journals = journals_of(path);
  std::ranges::for_each(journals, note_input);
  // Opening as immutable would ignore a journal, and applying it in place would write to the input.
  if (std::ranges::any_of(journals, [](const fs::path& journal) { return size_on_disk(journal) > 0; }))
    copy_with_journals();
  for (Scan row = select("sqlite_master", {"type", "name"}, "sqlite_master"); row.next();) {
    if (row.text(0) == "table") tables_.emplace(row.text(1));
  }
  if (tables_.empty() && !damaged_tables_.empty()) fail_as_damaged(path);
  for (Scan row = select("sqlite_master", {"page_size"}, "pragma_page_size"); row.next();) {
    page_bytes_ = row.integer(0);
  }
  if (const auto bytes = static_cast<int64_t>(size_on_disk(path));
      !copy_ && stated_pages(path) * page_bytes_ > bytes) {
    problems_.add(problem_kind::kTruncated, "the database is cut off; the rows that can be reached are kept",
                  bytes);
  }
}

void Database::copy_with_journals() {
  const fs::path& folder = copied_.emplace_back(copy_.emplace().path()).path();
  target_ = folder / "copy.db";
  for (const char* suffix : {"", "-wal", "-journal", "-shm"}) copied_.emplace_back(target_ + suffix);
  const fs::path original = journal_stem_of(path_);
  for (const std::string suffix : {"", "-wal", "-journal"}) {
    const fs::path from = suffix.empty() ? path_ : fs::path(original.native() + suffix);
    if (!is_file(from)) continue;
    std::error_code error;
    if (!fs::copy_file(from, target_ + suffix, error)) {
      throw InputError(from,
                       fmt::format("cannot be copied to {}, to be read with its journal: {}",
                                   folder.parent_path().native(), lower(error.message())),
                       "Check its permissions, or set TMPDIR to a folder with room for it.");
    }
    fs::permissions(target_ + suffix, fs::perms::owner_read | fs::perms::owner_write);
  }
}

Database::Connection& Database::connection(size_t index) {
  while (connections_.size() <= index) {
    const int mode = copy_ ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(target_.c_str(), &handle, mode | SQLITE_OPEN_NOMUTEX, nullptr);
    connections_.emplace_back().handle.reset(handle);
    if (status != SQLITE_OK) fail_as_damaged(path_);
    // Despite its name this writes nothing; it lets SQLite read a file that is shorter than its header says.
    sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    TableCursor::register_function(handle);
  }
  return connections_[index];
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
  return select(table, selected, identifier(table) + " NOT INDEXED",
                present.contains("_rowid_") ? Cuts() : cuts_for(table, selected.size()));
}

// The cuts depend on the file alone, so damage costs the same rows with any number of threads.
Database::Cuts Database::cuts_for(const std::string& table, size_t columns) {
  const std::string ends =
      fmt::format("(SELECT (SELECT min(_rowid_) FROM {0}) AS low, (SELECT max(_rowid_) FROM {0}) AS high)",
                  identifier(table));
  Cuts cuts;
  Scan row = select("", {"low", "high"}, ends);
  if (!row.next() || row.integer(0) >= row.integer(1)) return cuts;
  // A part is one batch if rowids are dense. If they are sparse, the file's size bounds the number of parts.
  constexpr uint64_t kFewestBytesPerPart = 64 << 10;
  const auto low = static_cast<uint64_t>(row.integer(0));
  const uint64_t span = static_cast<uint64_t>(row.integer(1)) - low;
  const uint64_t most_parts = (size_on_disk(path_) / kFewestBytesPerPart) + 1;
  const uint64_t width = std::max((RowBatch::kMostCells / columns) - 1, span / most_parts);
  for (uint64_t part = 1; part <= span / width; ++part)
    cuts.push_back(static_cast<int64_t>(low + (part * width)));
  return cuts;
}

// A failure is logged as a problem of `table`, unless `table` is empty.
Scan Database::select(const std::string& table, const Columns& expressions, const std::string& from,
                      Cuts cuts) {
  const size_t parts = cuts.size() + 1;
  const auto open = [this, from, list = join(expressions, ", "),
                     cuts = std::move(cuts)](size_t part) -> Scan::Fill {
    Connection& own = connection(part % std::max<size_t>(parts_ahead_, 1));
    RowidRange range;
    if (part > 0) range.first = cuts[part - 1];
    if (part < cuts.size()) range.end = cuts[part];
    const std::shared_ptr<TableCursor> cursor(new TableCursor(own.handle.get(), from, list, range),
                                              [&own](TableCursor* finished) {
                                                const std::scoped_lock lock(own.mutex);
                                                delete finished;
                                              });
    return [this, &own, cursor](RowBatch& batch) {
      const std::scoped_lock lock(own.mutex);
      cursor->fill(batch);
      report_progress(own.handle.get());
    };
  };
  const auto log_failure = [this, table](const RowBatch& batch) {
    if (batch.failure.empty() || table.empty() || !damaged_tables_.insert(table).second) return;
    const std::string where = batch.failed_at ? fmt::format(", first at rowid {}", *batch.failed_at) : "";
    problems_.add(problem_kind::kTruncated,
                  fmt::format("part of table {} cannot be read{} ({}); its other rows are kept", table, where,
                              batch.failure));
  };
  return Scan({open, log_failure, expressions.size(), parts, parts > 1 ? parts_ahead_ : 0});
}

void Database::report_progress(sqlite3* connection) {
  if (progress_ == nullptr) return;
  int pages_read = 0;
  int unused = 0;
  sqlite3_db_status(connection, SQLITE_DBSTATUS_CACHE_MISS, &pages_read, &unused, 1);
  const int64_t bytes = pages_read * page_bytes_;
  progress_->advance(
      static_cast<uint64_t>(std::clamp<int64_t>(bytes_unreported_.fetch_sub(bytes), 0, bytes)));
}

bool is_database(const fs::path& path, std::string_view head, bool is_compressed) {
  if (!head.starts_with("SQLite format 3")) return false;
  if (is_compressed) {
    throw InputError(path, "is a compressed SQLite database",
                     "Decompress it first, with gunzip or unzstd: a database is not read from start to end.");
  }
  return true;
}

std::vector<fs::path> journals_of(const fs::path& database) {
  const std::string stem = journal_stem_of(database);
  return {stem + "-wal", stem + "-journal"};
}

}  // namespace accelscope::sqlite
