#include "profile/analysis/memory/memory.h"

#include <iostream>

#include "api/briefs.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "profile/analysis/report_tables.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

struct MemoryFlags {
  InputFlags input;
  FormatFlag format;
  std::optional<int> top;
};

void write_memory_json(const Report& report, const memory::Use& use, std::optional<int> top) {
  std::vector<std::pair<std::string_view, Table>> tables;
  for (const std::string_view key : {"devices", "categories", "holders", "modules", "leaks", "changes"}) {
    auto& rows = tables.emplace_back(key, report_table(report, "memory_" + std::string(key))).second.rows;
    if (top && key != "devices" && key != "categories") rows.resize(std::min<size_t>(rows.size(), *top));
  }
  tables.emplace_back("problems", report_table(report, "problems"));
  write_json_tables(
      tables, std::cout,
      std::vector<std::pair<std::string_view, Value>>{{"verdict", std::string(name_of(use.verdict))},
                                                      {"rank", memory::rank_of(report, use)},
                                                      {"message", use.message},
                                                      {"advice", use.advice.empty() ? Value() : use.advice}});
}

Exit run_memory(const MemoryFlags& flags) {
  constexpr int kDefaultLines = 8;
  const Report report = with_progress_bar(flags.input, load_memory_report);
  const OutputFormat format = flags.format.value();
  if (flags.format.is_brief()) {
    std::cout << memory_brief(report, flags.input.words()).json();
  } else if (format == OutputFormat::json) {
    write_memory_json(report, *memory::gravest(report), flags.top);
  } else if (format == OutputFormat::csv) {
    warn_about(report.problems);
    write_table(report_table(report, "memory_devices"), *make_row_writer(format, std::cout));
  } else {
    write_page(memory::memory_page(report, flags.top.value_or(kDefaultLines)), format);
  }
  return kDone;
}

std::function<Exit()> declare_memory(Flags& flags) {
  auto own = std::make_shared<MemoryFlags>();
  own->format.declare_with_brief(flags);
  flags.number("--top", own->top, 0, INT32_MAX, "Lines of each list (default: 8 on the screen, all in JSON)");
  own->input.declare(flags, "PATH", "Memory snapshots, profiles, or folders that hold them");
  return [own] { return run_memory(*own); };
}

}  // namespace

const Command kMemoryCommand{"memory", "Say why a job ran out of memory, and what holds it",
                             "memory snapshot.pickle", declare_memory};

}  // namespace accelscope::cli
