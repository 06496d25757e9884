#include "cli/sql_prompt.h"

#include <editline/readline.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace accelscope::cli {
namespace {

constexpr const char* kHelp =
    "End a statement with a semicolon. Ctrl-C stops it, and Ctrl-D leaves.\n"
    "  .tables          list the tables\n"
    "  .schema [TABLE]  describe their columns\n"
    "  .quit            leave\n";

std::atomic<SqlSession*> interruptible = nullptr;
volatile std::sig_atomic_t interrupted = 0;

void on_interrupt(int /*signal*/) {
  interrupted = 1;
  if (SqlSession* session = interruptible) session->interrupt();
}

// Returns false to leave.
bool run_dot_command(std::string_view line, const SqlSession& session) {
  const std::vector<std::string_view> words = split(line, ' ');
  if (is_one_of(words.front(), {".quit", ".exit", ".q"})) return false;
  std::vector<TableSchema> tables = session.schema();
  if (words.front() == ".tables") {
    for (const TableSchema& table : tables)
      std::cout << fmt::format("{:<16} {}\n", table.name, table.description);
  } else if (words.front() == ".schema") {
    std::erase_if(tables,
                  [&](const TableSchema& table) { return words.size() > 1 && table.name != words.back(); });
    if (tables.empty()) log::error("there is no table {}. .tables lists them.", words.back());
    write_schema(tables, OutputFormat::text, std::cout);
  } else {
    std::cout << kHelp;
  }
  return true;
}

void run_statements(const std::string& sql, SqlSession& session, OutputFormat format) {
  add_history(std::string(trim(sql)).c_str());
  interruptible = &session;
  try {
    session.run(sql, *make_row_writer(format, std::cout));
  } catch (const Error& error) {
    log::error("{}", error.what());
  } catch (const Cancelled&) {
    log::warning("interrupted");
  }
  interruptible = nullptr;
}

}  // namespace

void run_prompt(SqlSession& session, OutputFormat format) {
  std::setlocale(LC_CTYPE, "");
  rl_outstream = stderr;
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
  std::cerr << kHelp;

  std::string pending;
  while (std::cout.flush()) {
    interrupted = 0;
    const std::unique_ptr<char, decltype(&std::free)> line(readline(pending.empty() ? "sql> " : "...> "),
                                                           std::free);
    if (!line) {
      std::cerr << '\n';
      if (interrupted == 0) return;
      pending.clear();
    } else if (pending.empty() && is_one_of(trim(line.get()), {"exit", "quit"})) {
      return;
    } else if (pending.empty() && trim(line.get()).starts_with('.')) {
      if (!run_dot_command(trim(line.get()), session)) return;
    } else if (!pending.empty() || !trim(line.get()).empty()) {
      pending.append(line.get()).append("\n");
      if (sqlite3_complete(pending.c_str()) != 0) run_statements(std::exchange(pending, {}), session, format);
    }
  }
}

}  // namespace accelscope::cli
