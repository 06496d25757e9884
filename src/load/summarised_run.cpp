#include "load/summarised_run.h"

#include <fmt/core.h>

#include "base/file.h"

namespace accelscope {
namespace {

using summary_file::Content;
using summary_file::Reading;
using summary_file::Recipe;

// Summaries and profiles that were moved together still find each other.
void follow_move(Recipe& recipe, const fs::path& file) {
  for (FoundFile& input : recipe.inputs) {
    const fs::path moved = file.parent_path() / fs::path(input.path).lexically_relative(recipe.folder);
    if (!is_file(input.path) && is_file(moved)) input.path = moved;
  }
}

Partition events_of(const fs::path& file, size_t part, uint64_t fingerprint, const LoadOptions& options) {
  Content stored = summary_file::read(file);
  follow_move(stored.recipe, file);
  RunContent found = follow_recipe(stored.recipe, options);
  if (found.partitions.empty()) {
    throw Error(fmt::format("{} holds no events, and the profile that it was made from cannot be read. {}",
                            file.native(), found.failures.front().message));
  }
  if (part >= std::min(found.partitions.size(), stored.parts.size()) ||
      found.partitions[part].info.fingerprint != fingerprint ||
      std::cmp_not_equal(found.partitions[part].slices.size(), stored.parts[part].outline.slices))
    throw InputError(found.path, "has changed since it was summarised", "Summarise it again.");
  return std::move(found.partitions[part]);
}

std::string summary_of(const fs::path& file, size_t part, uint64_t fingerprint) {
  const Content stored = summary_file::read(file);
  if (part >= stored.parts.size() || stored.parts[part].fingerprint != fingerprint)
    throw InputError(file, "has changed since it was opened", "Open it again.");
  return summary_in(stored.parts[part]);
}

// An option that is not given is taken as the summary has it.
void check_reading(const fs::path& file, const Reading& stored, const Reading& asked) {
  const char* flag = nullptr;
  if (!asked.step_pattern.empty() && asked.step_pattern != stored.step_pattern) flag = "--step-name";
  if (!asked.communication_patterns.empty() && asked.communication_patterns != stored.communication_patterns)
    flag = "--communication";
  if (asked.fix_device_clock && !stored.fix_device_clock) flag = "--fix-device-clock";
  if (flag != nullptr)
    throw InputError(file, fmt::format("was not made with this {}", flag),
                     "Summarise the profiles again with it.");
}

}  // namespace

Reading reading_of(const LoadOptions& options) {
  return {options.read.step_pattern, options.communication_patterns, options.read.fix_device_clock};
}

RunContent follow_recipe(const Recipe& recipe, LoadOptions options) {
  options.read.step_pattern = recipe.reading.step_pattern;
  options.communication_patterns = recipe.reading.communication_patterns;
  options.read.fix_device_clock = recipe.reading.fix_device_clock;
  const Run run = rediscover(recipe.inputs);
  if (run.empty() || !run.front().read)
    return {
        .failures = {{recipe.path, recipe.path + ": is not a profile any more. Summarise the job again."}}};
  return RunReader(std::move(options)).read(run);
}

RunContent read_summarised_run(const Source& source, const LoadOptions& options) {
  const fs::path file = fs::absolute(source.files.front());
  if (options.read.progress != nullptr) options.read.progress->advance(size_on_disk(file));
  Content stored;
  try {
    stored = summary_file::read(source.files.front());
  } catch (const Error& error) {
    return {.failures = {{source.files.front(), error.what()}}};
  }
  check_reading(source.files.front(), stored.recipe.reading, reading_of(options));

  LoadOptions later = options;
  later.read.progress = nullptr;  // It does not outlive the load.
  later.read.keep_args = true;
  later.ranks.reset();
  RunContent content{.path = stored.path, .failures = std::move(stored.failures)};
  for (size_t at = 0; at < stored.parts.size(); ++at) {
    summary_file::Part& part = stored.parts[at];
    const uint64_t fingerprint = part.fingerprint;
    content.summarised.push_back(std::make_shared<const SummarisedRank>(SummarisedRank{
        file, info_of(part), std::move(part.outline), [=] { return summary_of(file, at, fingerprint); },
        [=] { return events_of(file, at, fingerprint, later); }}));
  }
  return content;
}

}  // namespace accelscope
