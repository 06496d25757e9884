#include "profile/load/side_inputs.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "profile/load/ranks.h"
#include "profile/load/read_run.h"
#include "profile/model/rank_names.h"

namespace accelscope {
namespace {

// Each kind numbers its own inputs.
std::vector<SideInput> with_ranks(std::span<const Run> runs, const std::optional<NumberSet>& wanted) {
  std::vector<SideInput> inputs(runs.size());
  for (const InputKind* kind : input_kinds()) {
    std::vector<size_t> places;
    std::vector<fs::path> paths;
    for (size_t at = 0; at < runs.size(); ++at) {
      if (runs[at].front().kind != kind || !kind->is_of_one_rank) continue;
      places.push_back(at);
      paths.push_back(runs[at].front().path);
    }
    std::vector<std::optional<int64_t>> claims = ranks_in_names(paths);
    for (size_t at = 0; at < places.size(); ++at) {
      if (const auto& stated = runs[places[at]].front().rank) claims[at] = stated;
    }
    const std::vector<int64_t> ranks = complete_ranks(claims);
    for (size_t at = 0; at < places.size(); ++at) {
      inputs[places[at]] = {.rank = ranks[at],
                            .is_rank_stated = claims[at].has_value(),
                            .is_chosen = !wanted || wanted->contains(ranks[at])};
    }
  }
  return inputs;
}

[[noreturn]] void refuse_alone(const Source& source) {
  const bool is_one_of_many = source.kind->is_of_one_rank && !source.found_as.named_by_user;
  throw InputError(
      source.path, fmt::format("is a {}, with no profile beside it", source.kind->name),
      fmt::format("To see it{}accelscope {} {}", kBeforeCommand, source.kind->command,
                  shell_word((is_one_of_many ? source.path.parent_path() : source.path).native())));
}

// Leaves in `runs` the timelines that are wanted.
std::vector<Run> split_off_wanted(std::vector<Run>& runs, const LoadOptions& options) {
  std::vector<Run> wanted;
  for (Run& run : std::exchange(runs, {})) {
    const Source& best = run.front();
    if (best.kind == nullptr) {
      // One that cannot be read may be of any kind.
      if (options.timelines != Timelines::skipped || best.preference < 0) runs.push_back(std::move(run));
    } else if (options.only_command.empty() || options.only_command == best.kind->command) {
      wanted.push_back(std::move(run));
    }
  }
  const auto stands_alone = [&](const Run& run) {
    return options.timelines != Timelines::required && run.front().kind->decode != nullptr;
  };
  if (runs.empty() && !wanted.empty() && std::ranges::none_of(wanted, stands_alone))
    refuse_alone(wanted.front().front());
  return wanted;
}

}  // namespace

void take_side_inputs(std::span<const fs::path> paths, std::vector<Run>& runs, const LoadOptions& options,
                      Profile& profile, ProblemLog& problems) {
  std::vector<Run> own = split_off_wanted(runs, options);
  // Two files are compared as before and after, so they keep the order in which they were given.
  if (std::error_code error;
      own.size() == 2 && paths.size() == 2 && fs::equivalent(own[0].front().path, paths[1], error))
    std::swap(own[0], own[1]);
  for (const Run& run : own) {
    if (options.read.progress != nullptr && run.front().read_content)
      options.read.progress->expect(size_on_disk(run.front().path));
  }
  std::vector<SideInput> inputs = with_ranks(own, options.ranks);
  std::vector<RunContent> contents(own.size());
  RunReader reader(options);
  parallel_for(options.read.threads, own.size(), [&](size_t at) {
    try {
      contents[at] = reader.read(own[at]);
    } catch (const Error& error) {
      contents[at].failures.push_back({own[at].front().path, naming_file(own[at].front().path, error)});
    }
  });

  std::vector<Failure> failures;
  std::vector<int64_t> ranks;
  for (size_t at = 0; at < own.size(); ++at) {
    RunContent& content = contents[at];
    std::ranges::move(content.tables, std::back_inserter(profile.input_tables));
    std::ranges::move(content.failures, std::back_inserter(failures));
    for (const auto& [kind, file, position, count, message] : content.problems) {
      problems.set_file(file);
      problems.add(kind, message, position, count);
    }
    if (!content.content) continue;
    inputs[at].path = content.path;
    inputs[at].kind = own[at].front().kind;
    inputs[at].content = std::move(content.content);
    ranks.push_back(inputs[at].rank);
    profile.side_inputs.push_back(std::move(inputs[at]));
  }
  if (runs.empty() && profile.side_inputs.empty() && !failures.empty()) fail_for_nothing_read(failures);
  if (runs.empty() && options.ranks && !ranks.empty()) check_ranks(paths, *options.ranks, ranks);
  for (const auto& [path, message] : failures) problems.add_failure(path, Error(message));
}

}  // namespace accelscope
