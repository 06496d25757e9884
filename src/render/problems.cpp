#include "render/problems.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

namespace accelscope {

// The same problem in many ranks' files is one item, and inputs that are missing from the report come first.
Section problem_section(std::span<const Problem> problems, std::string_view flag) {
  constexpr size_t kMostProblems = 5;
  std::vector<std::pair<const Problem*, int64_t>> distinct;
  std::map<std::pair<std::string_view, std::string_view>, size_t> seen;
  for (const Problem& problem : problems) {
    const bool is_lost_input = problem.kind == problem_kind::kUnreadableInput;
    const auto [entry, is_new] = seen.try_emplace({problem.kind, problem.message}, distinct.size());
    if (is_new || is_lost_input) {
      distinct.emplace_back(&problem, 0);
    } else {
      ++distinct[entry->second].second;
    }
  }
  std::ranges::stable_partition(
      distinct, [](const auto& entry) { return entry.first->kind == problem_kind::kUnreadableInput; });

  Section section{.title = "Problems"};
  if (distinct.size() > kMostProblems) {
    section.remark = fmt::format("{} of {}; {} lists them all", kMostProblems, distinct.size(), flag);
    distinct.resize(kMostProblems);
  }
  for (const auto& [problem, others] : distinct) {
    const std::string elsewhere =
        others > 0 ? fmt::format(" (also in {})", counted(others, "other file")) : "";
    Section::Item item{problem->kind + ":", describe(*problem) + elsewhere};
    if (const size_t at = item.text.find(kBeforeCommand); at != std::string::npos) {
      item.command = item.text.substr(at + kBeforeCommand.size());
      item.text.resize(at + kBeforeCommand.size() - 1);
    }
    section.items.push_back(std::move(item));
  }
  return section;
}

std::string describe(const Problem& problem) {
  std::string text = problem.file;
  if (problem.position)
    text += fmt::format(", {} {}", contains(problem.file, ".csv") ? "line" : "byte", *problem.position);
  text += ": " + problem.message;
  return problem.count > 1 ? fmt::format("{} ({} times)", text, format_count(problem.count)) : text;
}

void warn_about(std::span<const Problem> problems) {
  constexpr size_t kMostWarnings = 10;
  for (const Problem& problem : problems.first(std::min(problems.size(), kMostWarnings))) {
    log::warning("{}: {}", problem.kind, describe(problem));
  }
  if (problems.size() > kMostWarnings) {
    log::warning("{} more problems; report --table problems lists them all", problems.size() - kMostWarnings);
  }
}

}  // namespace accelscope
