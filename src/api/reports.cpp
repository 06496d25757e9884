#include "api/reports.h"

#include <fmt/core.h>

#include "api/options.h"
#include "base/decimal.h"
#include "base/log.h"
#include "base/units.h"
#include "profile/analysis/core/summarise.h"
#include "profile/analysis/hang/hang.h"
#include "profile/analysis/memory/memory.h"
#include "profile/load/load.h"
#include "render/problems.h"

namespace accelscope {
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

void check_selection(const Report& report, const Selection& selection) {
  std::vector<int64_t> steps;
  int64_t longest = 0;
  for (const auto& [id, source] : report.sources) {
    steps.insert(steps.end(), source.steps.begin(), source.steps.end());
    longest = std::max(longest, source.time.length());
  }
  if (const NumberSet absent = selection.steps.value_or(NumberSet()).unmatched_by(steps); !absent.empty()) {
    throw Error(steps.empty()
                    ? "--step was given, but the profile marks no steps. Use --from and --to instead."
                    : fmt::format("the profile has no step {}. Its steps are {}.", absent.text(),
                                  NumberSet::of(steps).text()));
  }
  if ((selection.from || selection.to) && report.devices.empty()) {
    log::warning("no device work lies in that time range. The profile is {} long.", format_duration(longest));
  }
}

Report report_with_progress(const Profile& profile, const Selection& selection, const LoadOptions& options) {
  return make_report(profile, selection, options.read.threads, [&] {
    if (options.read.progress != nullptr) options.read.progress->advance(0);
  });
}

Report report_on(std::span<const fs::path> paths, LoadOptions options, const Selection& selection,
                 std::vector<std::string>* unused_patterns = nullptr) {
  options.reduce = [&](Profile::Member& member, size_t runs) {
    reduce_to_summary(member, selection, runs, share_threads(options.read.threads, runs).second);
  };
  const LargeLoad load(spill_folder(options));
  const Profile profile = open_profile(paths, options);
  if (unused_patterns != nullptr) *unused_patterns = profile.unused_patterns;
  return report_with_progress(profile, selection, options);
}

// A profiler never clears its folder, and a mean over old and new traces would hide part of a change.
// Captures of other steps are the same run: a schedule that repeats writes a file each time.
void check_is_one_run(const Report& report) {
  std::map<std::pair<int64_t, std::optional<int64_t>>, const Origin*> seen;
  const auto claim = [&](int64_t source, std::optional<int64_t> step) {
    const Origin& origin = report.origin(source);
    const Origin& first = *seen.try_emplace({origin.rank, step}, &origin).first->second;
    if (first.run != origin.run)
      throw Error(fmt::format("{} and {} are two runs of rank {}. Give each run a folder of its own.",
                              first.path, origin.path, origin.rank));
  };
  for (const Summary::Step& step : report.steps) claim(step.source, step.number);
  for (const Summary::Device& device : report.devices) {
    if (report.sources.at(device.source).steps.empty()) claim(device.source, std::nullopt);
  }
}

// With `by_step`, the work outside steps is left out: it would not scale with their number.
Report load_run(const fs::path& path, LoadOptions options, Selection selection, bool by_step,
                std::vector<std::string>& unused_patterns) {
  options.may_match_nothing = true;
  options.timelines = Timelines::required;
  selection.has_only_steps = by_step;
  Report report = report_on({&path, 1}, std::move(options), selection, &unused_patterns);
  check_is_one_run(report);
  try {
    check_selection(report, selection);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path.string(), error.what()));
  }
  return report;
}

}  // namespace

Selection parse_selection(const std::optional<std::string>& steps, const std::optional<std::string>& from,
                          const std::optional<std::string>& to) {
  Selection selection{parse_numbers("--step", steps), parse_bound("--from", from), parse_bound("--to", to)};
  if (selection.from && selection.to && selection.from->is_absolute == selection.to->is_absolute &&
      selection.to->ns <= selection.from->ns)
    throw Error("--to must be later than --from.");
  return selection;
}

Report checked_report(const Profile& profile, const Selection& selection, const LoadOptions& options) {
  Report report = report_with_progress(profile, selection, options);
  check_selection(report, selection);
  return report;
}

Report load_report(std::span<const fs::path> paths, const LoadOptions& options, const Selection& selection) {
  Report report = report_on(paths, options, selection);
  check_selection(report, selection);
  return report;
}

Report load_hang_report(std::span<const fs::path> paths, LoadOptions options) {
  options.only_command = "hang";
  options.timelines = Timelines::skipped;
  Report report = load_report(paths, options, {});
  if (hang::diagnosis_of(report) == nullptr) {
    throw InputError(paths.front(), "holds neither a flight recorder dump nor a log of a watchdog's timeout",
                     "Run the job with TORCH_NCCL_DUMP_ON_TIMEOUT=1 and TORCH_FR_BUFFER_SIZE=2000.");
  }
  return report;
}

Report load_memory_report(std::span<const fs::path> paths, LoadOptions options) {
  options.only_command = "memory";
  Report report = load_report(paths, options, {});
  if (memory::gravest(report) != nullptr) return report;
  warn_about(report.problems);
  throw InputError(paths.front(),
                   "holds neither a memory snapshot nor a profile that recorded a device's memory",
                   "Save one with torch.cuda.memory._dump_snapshot, or profile with profile_memory=True.");
}

Comparison compare_runs(const fs::path& before, const fs::path& after, const LoadOptions& options,
                        const Selection& selection) {
  const std::array paths{before, after};
  std::array<std::vector<std::string>, 2> unused;
  std::array reports{load_run(paths[0], options, selection, true, unused[0]),
                     load_run(paths[1], options, selection, true, unused[1])};
  // A change can bring a kernel or take it away, so a pattern need match in one run only.
  if (const auto message = std::ranges::find_first_of(unused[0], unused[1]); message != unused[0].end())
    throw Error(*message);
  const auto marks_steps_everywhere = [](const Report& report) {
    return has_device_steps(report) &&
           std::ranges::none_of(report.devices, [&](const Summary::Device& device) {
             return report.sources.at(device.source).steps.empty();
           });
  };
  const auto has_counters_alone = [](const Report& report) {
    return report.devices.empty() && report.recorded_machines() > 0;
  };
  const bool by_step = std::ranges::all_of(reports, marks_steps_everywhere);
  for (size_t run = 0; run < reports.size(); ++run) {
    Report& report = reports.at(run);
    if (!by_step &&
        std::ranges::any_of(report.sources, [](const auto& entry) { return !entry.second.steps.empty(); }))
      report = load_run(paths[run], options, selection, false, unused.at(run));
    if (!by_step) report.steps.clear();
    if (!report.devices.empty() || std::ranges::all_of(reports, has_counters_alone)) continue;
    const bool is_cut = std::ranges::count(report.problems, problem_kind::kTruncated, &Problem::kind) > 0;
    throw InputError(paths[run],
                     is_cut ? "it is cut off before its device work" : "it holds no device work to compare",
                     is_cut ? "Copy or profile it again."
                            : "Profile with device activity switched on, or widen the filters.");
  }
  return compare(reports[0], reports[1], selection);
}

}  // namespace accelscope
