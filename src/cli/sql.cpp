#include <unistd.h>

#include <iostream>

#include <fmt/core.h>
#include "cli/selection.h"
#include "cli/sql_prompt.h"
#include "cli/terminal.h"
#include "codec/input.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

struct SqlFlags {
  InputFlags input;
  FormatFlag format;
  SelectionFlags selection;
  std::optional<std::string> query;
  std::optional<std::string> file;
  bool schema = false;
};

// Empty if the user is to be prompted.
std::optional<std::string> read_statements(const SqlFlags& flags) {
  if (flags.query && flags.file) throw Error("give either --query or --file, not both.");
  if (flags.query) return flags.query;
  if (!flags.file && isatty(STDIN_FILENO) != 0) return std::nullopt;
  return read_small_file(flags.file && flags.file != "-" ? *flags.file : "/dev/stdin");
}

// Returns whether the statements need arguments, which take time and memory to keep.
bool check_statements(const std::string& sql, OutputFormat format) {
  const SqlSession::Needs needs = SqlSession::rehearse(sql);
  if (needs.results == 0)
    throw Error("there is no query to answer. Give one with -q, with -f or on standard input.");
  if (needs.results > 1 && (format == OutputFormat::json || format == OutputFormat::csv)) {
    throw Error("JSON and CSV hold one result, and these statements give several. Run one query at a time.");
  }
  return needs.args;
}

// A word that names a profile changes nothing, as all have the same tables.
std::vector<TableSchema> chosen_schema(const std::vector<std::string>& words) {
  const Profile empty;
  const SqlSession session(empty);
  std::vector<TableSchema> chosen;
  for (const std::string& word : words) {
    if (const TableSchema* table = session.find_table(word)) {
      chosen.push_back(*table);
    } else if (!is_file(word) && !is_folder(word)) {
      throw Error(fmt::format("there is no table '{}'. --schema alone describes them all.", word));
    }
  }
  return chosen.empty() ? session.schema() : chosen;
}

Exit run_sql(const SqlFlags& flags) {
  const OutputFormat format = flags.format.value();
  if (flags.schema) {
    write_schema(chosen_schema(flags.input.given_paths()), format, std::cout);
    return kDone;
  }
  const std::optional<std::string> sql = read_statements(flags);
  const Selection selection = flags.selection.value();
  const bool needs_args = !sql || check_statements(*sql, format);
  Report report;
  const Profile profile = with_progress_bar(flags.input, [&](const auto& paths, LoadOptions options) {
    options.read.keep_args = needs_args;
    Profile opened = open_profile(paths, options);
    if (!selection.is_everything()) report = checked_report(opened, selection, options);
    return opened;
  });
  warn_about(profile.all_problems());

  SqlSession session(profile);
  if (!selection.is_everything()) session.select(selection, report);
  if (sql) {
    session.run(*sql, *make_row_writer(format, std::cout));
  } else {
    run_prompt(session, format);
  }
  return kDone;
}

std::function<Exit()> declare_sql(Flags& flags) {
  auto own = std::make_shared<SqlFlags>();
  flags.text("-q,--query", "SQL", own->query,
             "The statements to run; with neither -q nor -f, a prompt opens");
  flags.text("-f,--file", "FILE", own->file, "A file of statements; - is standard input");
  flags.toggle("--schema", own->schema, "Describe the tables instead, or those named: --schema kernel");
  own->format.declare(flags);
  own->selection.declare(flags);
  own->input.declare_given(flags);
  own->input.declare(flags);
  return [own] { return run_sql(*own); };
}

}  // namespace

const Command kSqlCommand{"sql", "Query profiles with SQL",
                          "sql profiles/ -q \"SELECT name, total_ns FROM kernel LIMIT 5\"", declare_sql};

}  // namespace accelscope::cli
