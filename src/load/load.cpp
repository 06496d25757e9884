#include "load/load.h"

#include <fmt/core.h>

#include <map>

#include "base/file.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "load/discover.h"
#include "load/ranks.h"
#include "model/build.h"
#include "model/step_marks.h"

namespace accelscope {
namespace {

// Each run in flight holds its columns, so this bounds memory on a machine with many cores.
constexpr int kMostRunsInFlight = 8;

// A partition, or the place of one that was not read: its number must not pass to the next.
struct Entry {
  fs::path path;
  size_t run = 0;
  std::optional<int64_t> rank;
  std::string process;
  uint64_t fingerprint = 0;
  bool is_companion = false;
  bool is_machine = false;
  std::optional<std::pair<int64_t, int64_t>> time_in_task;  // set if the rank is only its task's
  std::any digest;
  bool is_duplicate = false;
};

struct Outcome {
  std::vector<Entry> entries;
  std::vector<std::pair<fs::path, std::string>> failures;
};

std::vector<Partition> read_source(const Source& source, const ReadOptions& options, const KernelRule& rule) {
  std::vector<Partition> partitions;
  for (Draft& draft : source.read(options))
    partitions.push_back(
        build_partition(std::move(draft), rule, {options.threads, options.keep_args, options.step_pattern}));
  const auto is_empty = [](const Partition& one) {
    return one.slices.size() == 0 && one.samples.ts.empty() && !one.info.is_summary;
  };
  if (std::ranges::all_of(partitions, is_empty)) {
    const std::vector<Problem>& problems = partitions.front().info.problems;
    if (problems.empty())
      throw InputError(source.path, "holds no events", "Check that profiling was on while the job ran.");
    throw InputError(source.path,
                     fmt::format("holds no event that can be read ({})", problems.front().message),
                     "Copy or record it again.");
  }
  return partitions;
}

Outcome read_run(const Run& run, const std::function<std::vector<Partition>(const Source&)>& read,
                 const std::function<std::any(Partition)>& digest) {
  Outcome outcome;
  for (const Source& source : run) {
    if (source.preference < 0 && !outcome.failures.empty()) break;
    std::vector<Partition> partitions;
    try {
      partitions = read(source);
    } catch (const Error& error) {
      outcome.failures.emplace_back(source.path, naming_file(source.path, error));
    } catch (const fs::filesystem_error& error) {
      outcome.failures.emplace_back(source.path, naming_file(source.path, error));
    } catch (const std::bad_alloc&) {
      throw InputError(source.path, "does not fit in memory",
                       "Pass fewer ranks or --threads 1, or use a larger machine.");
    }
    for (Partition& partition : partitions) {
      const PartitionInfo& info = partition.info;
      log::info("read {}: {}, {}, {}", source.path.native(), info.format,
                counted(static_cast<int64_t>(partition.slices.size()), "slice"),
                counted(static_cast<int64_t>(partition.lanes.size()), "counter lane"));
      outcome.entries.push_back({.path = source.path,
                                 .rank = info.rank,
                                 .process = info.process,
                                 .fingerprint = info.fingerprint,
                                 .is_companion = info.is_companion,
                                 .is_machine = info.is_machine});
      if (info.is_rank_of_task && !info.is_companion)
        outcome.entries.back().time_in_task = {info.first_ts, info.last_ts};
      outcome.entries.back().digest = digest(std::move(partition));
    }
    if (!outcome.entries.empty()) break;
  }
  return outcome;
}

std::vector<Outcome> read_runs(const std::vector<Run>& runs, const LoadOptions& options,
                               const std::function<std::any(Partition)>& digest) {
  const KernelRule rule(options.communication_patterns);
  check_step_pattern(options.read.step_pattern);
  std::vector<size_t> wanted;
  for (size_t index = 0; index < runs.size(); ++index) {
    const Source& best = runs[index].front();
    if (options.ranks && best.rank && !options.ranks->contains(*best.rank)) continue;
    wanted.push_back(index);
    for (const fs::path& file : best.files) {
      if (options.read.progress != nullptr) options.read.progress->expect(size_on_disk(file));
    }
  }
  const int in_flight =
      std::clamp(static_cast<int>(wanted.size()), 1, std::min(options.read.threads, kMostRunsInFlight));
  ReadOptions per_run = options.read;
  per_run.threads = (options.read.threads + in_flight - 1) / in_flight;

  std::optional<Cache> cache;
  if (options.cache) cache.emplace(*options.cache);
  const auto read = [&](const Source& source) {
    const auto parse = [&] {
      std::vector<Partition> partitions = read_source(source, per_run, rule);
      for (Partition& partition : partitions) {
        if (cache && options.derive) options.derive(partition, per_run);
      }
      return partitions;
    };
    return cache ? cache->get(source, per_run, options.communication_patterns, parse) : parse();
  };
  std::vector<Outcome> outcomes(runs.size());
  parallel_for(in_flight, wanted.size(),
               [&](size_t index) { outcomes[wanted[index]] = read_run(runs[wanted[index]], read, digest); });
  if (cache) cache->trim_if_written();
  return outcomes;
}

// Every run's entries in one list, with the ranks that their names state where their content states none.
std::vector<Entry> list_entries(const std::vector<Run>& runs, std::vector<Outcome>& outcomes) {
  std::vector<fs::path> named;
  for (const Run& run : runs) {
    named.push_back(run.front().named_folder.empty() ? run.front().path : run.front().named_folder);
  }
  const std::vector<std::optional<int64_t>> named_ranks = ranks_in_names(named);
  std::vector<Entry> entries;
  for (size_t run = 0; run < runs.size(); ++run) {
    if (outcomes[run].entries.empty()) outcomes[run].entries.push_back({.rank = runs[run].front().rank});
    for (Entry& entry : outcomes[run].entries) {
      entry.run = run;
      if (!entry.rank) entry.rank = named_ranks[run];
      entries.push_back(std::move(entry));
    }
  }
  if (entries.size() > limit::kPartitions) {
    throw Error(fmt::format("more than {} ranks, which is the limit", format_count(limit::kPartitions)));
  }
  return entries;
}

// If a task ran several workers at once, task numbers are no ranks, and all workers are numbered in order.
void forget_ranks_of_tasks(std::vector<Entry>& entries) {
  std::map<std::pair<fs::path, std::optional<int64_t>>, std::vector<std::pair<int64_t, int64_t>>> tasks;
  for (const Entry& entry : entries) {
    if (entry.time_in_task && !entry.is_duplicate)
      tasks[{entry.path.parent_path(), entry.rank}].push_back(*entry.time_in_task);
  }
  bool has_workers = false;
  for (auto& [task, times] : tasks) {
    std::ranges::sort(times);
    const auto overlap = [](const auto& one, const auto& next) { return next.first < one.second; };
    has_workers |= std::ranges::adjacent_find(times, overlap) != times.end();
  }
  for (Entry& entry : entries) {
    if (has_workers && entry.time_in_task) entry.rank.reset();
  }
}

void drop_duplicates(std::vector<Entry>& entries, const std::optional<NumberSet>& wanted,
                     ProblemLog& problems) {
  std::map<std::pair<uint64_t, std::optional<int64_t>>, const Entry*> seen;
  for (Entry& entry : entries) {
    if (!entry.digest.has_value()) continue;
    const Entry& first = *seen.try_emplace({entry.fingerprint, entry.rank}, &entry).first->second;
    entry.is_duplicate = first.run != entry.run;
    if (entry.is_duplicate && (!wanted || !entry.rank || wanted->contains(*entry.rank))) {
      problems.set_file(entry.path);
      problems.add(problem_kind::kDuplicateRun,
                   fmt::format("holds the same events as {}, so it is left out", first.path.native()));
    }
  }
}

void label_shared_ranks(Digests& digests, ProblemLog& problems) {
  std::map<int64_t, std::vector<Origin*>> by_rank;
  for (auto& [origin, digest] : digests.members) {
    if (!origin.is_companion) by_rank[origin.rank].push_back(&origin);
  }
  for (const auto& [rank, origins] : by_rank) {
    std::vector<fs::path> paths;
    for (const Origin* origin : origins) paths.emplace_back(origin->path);
    const std::vector<std::string> names = distinguishing_names(paths);
    for (size_t index = 0; index < origins.size(); ++index) {
      if (index > 0)
        origins[index]->run = origins[index - 1]->run + (paths[index] == paths[index - 1] ? 0 : 1);
      if (names[index].empty()) continue;
      origins[index]->label = trim(names[index] + " " + origins[index]->label);
      if (paths[index] == paths.front()) continue;
      problems.set_file(paths[index]);
      problems.add(problem_kind::kSharedRank,
                   "claims the rank of another capture; both are kept, apart and labelled");
    }
  }
}

// Bandwidth results belong to the whole job, and are no runs.
std::vector<Ceiling> take_ceilings(std::vector<Run>& runs, ProblemLog& problems) {
  const auto is_result = [](const Run& run) { return run.front().read_ceilings != nullptr; };
  if (!runs.empty() && std::ranges::all_of(runs, is_result)) {
    const fs::path& path = runs.front().front().path;
    throw InputError(
        path, "is a bandwidth result, with no profile beside it",
        fmt::format("To see it{}accelscope bandwidth {}", kBeforeCommand, shell_word(path.native())));
  }
  std::vector<Ceiling> ceilings;
  for (const Run& run : runs) {
    try {
      if (is_result(run)) std::ranges::move(run.front().read_ceilings(), std::back_inserter(ceilings));
    } catch (const Error& error) {
      problems.add_failure(run.front().path, error);
    }
  }
  std::erase_if(runs, is_result);
  return ceilings;
}

[[noreturn]] void fail_for_nothing_read(const std::vector<Outcome>& outcomes, const LoadOptions& options,
                                        const std::vector<int64_t>& other_ranks) {
  std::vector<std::string> messages;
  for (const Outcome& outcome : outcomes) {
    for (const auto& [path, message] : outcome.failures) messages.push_back(message);
  }
  if (options.ranks && !other_ranks.empty() && messages.empty()) {
    throw Error(fmt::format("no input has rank {}. The ranks are {}.", options.ranks->text(),
                            NumberSet::of(other_ranks).text()));
  }
  const auto more = static_cast<int64_t>(messages.size()) - 1;
  throw Error((more > 0 ? fmt::format("none of {} inputs can be read. The first, ", more + 1) : "") +
              messages.front());
}

}  // namespace

Digests load_digests(std::span<const fs::path> paths, const LoadOptions& options,
                     const std::function<std::any(Partition)>& digest) {
  const log::Stage stage("load");
  std::vector<Run> runs = discover(paths);
  ProblemLog problems;
  Digests digests{.ceilings = take_ceilings(runs, problems)};
  std::vector<Outcome> outcomes = read_runs(runs, options, digest);
  std::vector<Entry> entries = list_entries(runs, outcomes);

  drop_duplicates(entries, options.ranks, problems);
  forget_ranks_of_tasks(entries);
  std::vector<std::optional<int64_t>> claims;
  for (const Entry& entry : entries) {
    if (!entry.is_duplicate && !entry.is_companion) claims.push_back(entry.rank);
  }
  const std::vector<int64_t> ranks = complete_ranks(claims);

  std::vector<int64_t> other_ranks;
  auto next_rank = ranks.begin();
  for (size_t id = 0; id < entries.size(); ++id) {
    Entry& entry = entries[id];
    if (entry.is_duplicate) continue;
    const int64_t rank = entry.is_companion ? entry.rank.value_or(0) : *next_rank++;
    if (options.ranks && !options.ranks->contains(rank) && !entry.is_machine) {
      other_ranks.push_back(rank);
      outcomes[entry.run].failures.clear();
    } else if (entry.digest.has_value()) {
      digests.members.emplace_back(Origin{static_cast<int64_t>(id), rank, entry.process, entry.path, 0,
                                          entry.is_companion, entry.is_machine},
                                   std::move(entry.digest));
    }
  }
  const auto is_machine = [](const auto& member) { return member.first.is_machine; };
  if (digests.members.empty() || (!other_ranks.empty() && std::ranges::all_of(digests.members, is_machine)))
    fail_for_nothing_read(outcomes, options, other_ranks);

  for (const Outcome& outcome : outcomes) {
    for (const auto& [path, message] : outcome.failures) problems.add_failure(path, Error(message));
  }
  label_shared_ranks(digests, problems);
  digests.problems = problems.sorted();
  return digests;
}

Profile load_profile(std::span<const fs::path> paths, const LoadOptions& options) {
  Digests digests = load_digests(paths, options, [](Partition partition) { return partition; });
  Profile profile{.problems = std::move(digests.problems), .ceilings = std::move(digests.ceilings)};
  for (auto& [origin, partition] : digests.members) {
    profile.members.push_back({std::move(origin), std::any_cast<Partition>(std::move(partition))});
  }
  return profile;
}

}  // namespace accelscope
