#include "base/decimal.h"
#include "base/text.h"
#include "formats/csv/csv.h"
#include "tensor/readers/ascend.h"

namespace accelscope {
namespace {

// "4x50x16", "(4, 50, 16)", or "-" for a scalar.
Dims shape_in_table(std::string_view text) {
  Dims dims;
  for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    const size_t end = std::min(text.size(), text.find_first_not_of("0123456789", at));
    dims.push_back(parse_integer(text.substr(at, end - at)).value_or(-1));
    at = end;
  }
  return dims;
}

std::optional<Statistics> statistics_in_row(csv::Reader& table, bool& has_exact_counts,
                                            ProblemLog& problems) {
  const auto count = [&](std::string_view heading) {
    return parse_scaled(table.decimal(table.column(heading)), 0);
  };
  const auto nan = count("Nan Count");
  const auto posinf = count("Positive Inf Count");
  const auto neginf = count("Negative Inf Count");
  Statistics figures{.nan = nan.value_or(0), .posinf = posinf.value_or(0), .neginf = neginf.value_or(0)};
  bool has_any = nan || posinf || neginf;
  for (const auto& [heading, figure] : {std::pair{"Max Value", &figures.max},
                                        {"Min Value", &figures.min},
                                        {"Avg Value", &figures.mean},
                                        {"l2norm|L2Norm Value", &figures.l2}}) {
    const std::string text = lower(table.text(table.column(heading)));
    has_any = has_any || !text.empty();
    *figure = parse_finite(table.decimal(table.column(heading))).value_or(NAN);
    if (std::isnan(*figure) && !is_one_of(text, {"", "-", "n/a", "nan", "-nan", "inf", "+inf", "-inf"}))
      problems.add(problem_kind::kSkippedEvent, "left out a figure that is not a number", table.line());
    if (figure != &figures.max && figure != &figures.min) continue;
    if (contains(text, "nan") && !nan) figures.nan = 1;
    if (text.ends_with("inf") && !(text.starts_with('-') ? neginf : posinf))
      (text.starts_with('-') ? figures.neginf : figures.posinf) = 1;
  }
  has_exact_counts = nan && posinf && neginf;
  return has_any ? std::optional(figures) : std::nullopt;
}

}  // namespace

void read_ascend_statistics(const fs::path& path, const AscendName& name, DumpDraft& draft) {
  constexpr std::array<std::string_view, 3> kHeadings{"Input/Output|IO", "Index|Slot", "Shape"};
  csv::Reader table(path, kHeadings, draft.problems);
  std::optional<std::string> last_run;
  while (table.next()) {
    const auto cell = [&](std::string_view heading) {
      return std::string(table.text(table.column(heading)));
    };
    if (!is_one_of(lower(cell(kHeadings[0])), {"input", "output"})) {
      draft.problems.add(problem_kind::kSkippedEvent, "skipped a row that is no input or output",
                         table.line());
      continue;
    }
    const std::string run = cell("Op Name") + '\n' + cell("Task ID") + '\n' + cell("Timestamp");
    if (std::exchange(last_run, run) != run) {
      DumpedCall& call = draft.calls.emplace_back(name.call);
      if (table.column("Op Name")) {
        call.op = cell("Op Name");
        call.type = cell("Op Type");
      }
    }
    DumpedTensor tensor{.side = lower(cell(kHeadings[0])) == "input" ? Side::input : Side::output,
                        .index = parse_scaled(table.decimal(table.column(kHeadings[1])), 0).value_or(0),
                        .type = parse_dtype(cell("Data Type")),
                        .type_name = cell("Data Type"),
                        .shape = shape_in_table(cell("Shape"))};
    tensor.statistics = statistics_in_row(table, tensor.has_exact_counts, draft.problems);
    draft.add_tensor(draft.calls.back(), std::move(tensor), path);
  }
}

}  // namespace accelscope
