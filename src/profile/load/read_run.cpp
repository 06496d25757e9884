#include "profile/load/read_run.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/load/summarised_run.h"
#include "profile/model/build.h"
#include "profile/model/step_marks.h"

namespace accelscope {

void fail_for_nothing_read(std::span<const Failure> failures) {
  throw Error((failures.size() > 1
                   ? fmt::format("none of {} inputs can be read. The first, ", failures.size())
                   : "") +
              failures.front().message);
}

RunReader::RunReader(LoadOptions options)
    : options_(std::move(options)), rule_(options_.communication_patterns) {
  check_step_pattern(options_.read.step_pattern);
  if (options_.cache) cache_.emplace(*options_.cache);
}

RunReader::~RunReader() {
  if (cache_) cache_->trim_if_written();
}

ParsedSource RunReader::parse(const Source& source) const {
  if (source.kind != nullptr) return {.tables = source.read_tables()};
  const ReadOptions& options = options_.read;
  const Team team(options.threads);
  ParsedSource parsed;
  for (Draft& draft : source.read(options)) {
    parsed.members.push_back(
        {.partition = build_partition(std::move(draft), rule_, {options.keep_args, options.step_pattern})});
  }

  const auto is_empty = [](const Partition& one) {
    return one.slices.size() == 0 && one.samples.ts.empty() && !one.info.is_summary;
  };
  if (std::ranges::all_of(parsed.members, is_empty, &Profile::Member::partition)) {
    const std::vector<Problem>& problems = parsed.members.front().partition.info.problems;
    if (problems.empty())
      throw InputError(source.path, "holds no events", "Check that profiling was on while the job ran.");
    throw InputError(
        source.path,
        fmt::format("holds no event that can be read ({})", split(problems.front().message, ';').front()),
        "Copy or record it again. If it is text that an editor has saved, save it as UTF-8.");
  }
  return parsed;
}

ParsedSource RunReader::read_source(const Source& source) {
  if (!cache_) return parse(source);
  return cache_->get(source, options_.read, options_.communication_patterns, [&] {
    ParsedSource parsed = parse(source);
    for (Profile::Member& member : parsed.members) {
      if (options_.precompute) options_.precompute(member, options_.read);
    }
    return parsed;
  });
}

RunContent RunReader::read(const Run& run) {
  if (run.front().summarised_run) return read_summarised_run(run.front(), options_);
  RunContent content;
  for (const Source& source : run) {
    if (!content.path.empty() || (source.preference < 0 && !content.failures.empty())) break;
    try {
      if (source.read_content) {  // It is quick to read, and a job has thousands, so it is not cached.
        ProblemLog problems;
        problems.set_file(source.path);
        content.content = source.read_content(options_.read, problems);
        content.problems = problems.sorted();
      } else {
        ParsedSource parsed = read_source(source);
        content.members = std::move(parsed.members);
        content.tables = std::move(parsed.tables);
      }
      content.path = source.path;
    } catch (const Error& error) {
      content.failures.push_back({source.path, naming_file(source.path, error)});
    } catch (const fs::filesystem_error& error) {
      content.failures.push_back({source.path, naming_file(source.path, error)});
    } catch (const std::bad_alloc&) {
      throw InputError(source.path, "does not fit in memory",
                       "Pass fewer ranks or --threads 1, or use a larger machine.");
    }
  }
  for (const auto& [origin, partition, precomputed] : content.members) {
    log::info("read {}: {}, {}, {}", content.path.native(), partition.info.format,
              counted(static_cast<int64_t>(partition.slices.size()), "slice"),
              counted(static_cast<int64_t>(partition.counters.size()), "counter lane"));
  }
  return content;
}

}  // namespace accelscope
