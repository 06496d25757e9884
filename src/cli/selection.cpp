#include "cli/selection.h"

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/terminal.h"

namespace accelscope::cli {
namespace {

std::optional<TimeBound> parse_bound(const char* flag, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (const auto ts = text->starts_with('@') ? parse_integer(text->substr(1)) : std::nullopt)
    return TimeBound{*ts, true};
  if (const auto offset = *text == "0" ? 0 : parse_duration(*text); offset && *offset >= 0)
    return TimeBound{*offset, false};
  throw Error(
      fmt::format("{} cannot be '{}'. It takes a time after the start with its unit, such as 1.5s or 200ms, "
                  "or @ and a value of the ts column.",
                  flag, *text));
}

}  // namespace

void SelectionFlags::declare(Flags& flags) {
  flags.text("--step,--steps", "LIST", steps_, "Only these steps, such as 10-12");
  flags.text("--from", "TIME", from_, "Only from this long after each rank's start (1.5s), or from @ts");
  flags.text("--to", "TIME", to_, "Only up to this time");
}

std::string SelectionFlags::remark() const {
  return (steps_ ? "; only step " + *steps_ : "") + (from_ ? "; from " + *from_ : "") +
         (to_ ? "; up to " + *to_ : "");
}

Selection SelectionFlags::value() const {
  Selection selection{parse_numbers("--step", steps_), parse_bound("--from", from_),
                      parse_bound("--to", to_)};
  const auto& [steps, from, to] = selection;
  if (from && to && from->is_absolute == to->is_absolute && to->ns <= from->ns) {
    throw Error("--to must be later than --from.");
  }
  return selection;
}

void check_selection(const Report& report, const Selection& selection) {
  std::vector<int64_t> steps;
  int64_t longest = 0;
  for (const auto& [id, source] : report.sources) {
    steps.insert(steps.end(), source.steps.begin(), source.steps.end());
    longest = std::max(longest, source.time.length());
  }
  if (const auto& wanted = selection.steps;
      wanted && std::ranges::none_of(steps, [&](int64_t step) { return wanted->contains(step); })) {
    throw Error(steps.empty()
                    ? "--step was given, but the profile marks no steps. Use --from and --to instead."
                    : fmt::format("the profile has no step {}. Its steps are {}.", wanted->text(),
                                  NumberSet::of(steps).text()));
  }
  if ((selection.from || selection.to) && report.devices.empty()) {
    log::warning("no device work lies in that time range. The profile is {} long.", format_duration(longest));
  }
}

Report load_report(const std::vector<fs::path>& paths, const InputFlags& input,
                   const Summariser& summariser) {
  Progress progress;
  const ProgressBar bar(progress);
  Digests digests = load_digests(paths, input.options(&progress), summariser);
  const log::Stage stage("merge ranks");
  Summary all;
  for (auto& [origin, digest] : digests.members) {
    auto one = std::any_cast<Summary>(std::move(digest));
    set_origin(one, origin);
    merge(all, std::move(one));
  }
  return finish(std::move(all), std::move(digests.problems), digests.ceilings);
}

}  // namespace accelscope::cli
