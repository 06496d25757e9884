#include <fmt/core.h>

#include <iostream>

#include "api/summaries.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common_flags.h"
#include "cli/terminal.h"
#include "render/escape.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

struct SummariseFlags {
  InputFlags input;
  std::optional<std::string> output;
};

void carry_out(std::span<const SummaryTask> tasks, int threads, Progress& progress) {
  std::vector<const SummaryTask*> open;
  for (const SummaryTask& task : tasks) {
    if (task.is_done) continue;
    open.push_back(&task);
    progress.expect(task.spec.input_bytes);
  }
  const ProgressBar bar(progress);
  const auto [in_flight, threads_each] = share_threads(threads, open.size());
  parallel_for(in_flight, open.size(), [&, each = threads_each](size_t at) {
    store_summary(*open[at], make_summary(open[at]->spec, each, &progress));
  });
}

Exit run_summarise(const SummariseFlags& flags) {
  const std::vector<fs::path> paths = flags.input.paths();
  if (!flags.output) throw Error("-o DIR is missing. It names the folder for the summaries.");
  Progress progress;
  const LoadOptions options = flags.input.options(&progress);
  const std::vector<SummaryTask> tasks = plan_summaries(paths, *flags.output, options);
  carry_out(tasks, options.read.threads, progress);

  ProblemLog problems;
  int64_t summarised = 0;
  int64_t failed = 0;
  uint64_t bytes = 0;
  for (const SummaryTask& task : tasks) {
    const summary_file::Content content = summary_file::read(task.file);
    for (const auto& [path, message] : content.failures) problems.add_failure(path, Error(message));
    const bool is_empty = content.parts.empty() && content.content.empty();
    summarised += is_empty ? 0 : 1;
    failed += is_empty && !content.failures.empty() ? 1 : 0;
    bytes += size_on_disk(task.file);
  }
  warn_about(problems.sorted());
  if (summarised == 0) throw Error("no profile could be summarised.");
  check_patterns(tasks);
  if (const std::string others = warning_of_others(tidy_summaries(tasks)); !others.empty())
    log::warning("{}", others);
  std::cerr << fmt::format(
      "Summarised {} in {}, {} of them earlier{}. To see the job{}accelscope report {}\n",
      counted(summarised, "profile"), format_bytes(static_cast<double>(bytes)),
      std::ranges::count(tasks, true, &SummaryTask::is_done),
      failed == 0 ? "" : fmt::format("; {} could not be read", counted(failed, "input")), kBeforeCommand,
      for_terminal(shell_word(*flags.output)));
  return kDone;
}

std::function<Exit()> declare_summarise(Flags& flags) {
  auto own = std::make_shared<SummariseFlags>();
  flags.text("-o,--output", "DIR", own->output, "The folder; summaries in it that are up to date are kept");
  own->input.declare_for_all_ranks(flags);
  return [own] { return run_summarise(*own); };
}

}  // namespace

const Command kSummariseCommand{"summarise", "Write a small summary of each rank, which opens in its place",
                                "summarise profiles/ -o summaries/", declare_summarise};

}  // namespace accelscope::cli
