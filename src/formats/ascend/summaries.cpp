#include "formats/ascend/summaries.h"

#include <fmt/core.h>

#include "base/text.h"
#include "formats/ascend/run_info.h"
#include "formats/ascend/tasks.h"

namespace accelscope::ascend {
namespace {

// The database comes first, as it has no limit on size.
constexpr std::array kSummaryNames{"analysis.db", "communication.json", "communication_matrix.json",
                                   "step_trace_time.csv"};

void describe_collective(const Summaries::Collective& collective, Row slice, Draft& draft) {
  draft.add_text(slice, Detail::group, collective.group);
  int64_t bytes = 0;
  for (const auto& [transport, sent] : collective.bytes_and_ns) {
    if (transport != "SDMA" && is_valid_size(bytes + sent.first))
      bytes += sent.first;  // SDMA adds up the links within a host
    if (transport == "RDMA") draft.add_number(slice, Detail::rdma_ns, sent.second);
  }
  if (bytes > 0) draft.add_number(slice, Detail::sent_bytes, bytes);
}

Draft draft_of(Summaries all, const fs::path& file) {
  Draft draft;
  draft.info.format = "Ascend summaries";
  draft.info.step_rule = StepRule::by_window;
  draft.problems.set_file(file);
  draft.problems.add(problem_kind::kSummariesOnly,
                     "only the vendor's summaries are here, so device and step times are its figures and the "
                     "timeline has collectives alone. Pass the full *_ascend_pt folders for more");
  const int32_t device = all.steps.empty() ? 0 : all.steps.front().device;
  const StringId category = draft.strings.intern("COMMUNICATION");
  std::map<std::string, uint32_t> tracks;
  for (const Summaries::Collective& one : all.collectives) {
    const auto [track, is_new] = tracks.try_emplace(one.group);
    if (is_new)
      track->second =
          draft.add_track({device, kCommunicationProcess, fmt::format("Group {} Communication", one.group)});
    describe_collective(one,
                        draft.add_slice(track->second, one.start, one.start + one.duration,
                                        Kind::communication, draft.strings.intern(one.name), category),
                        draft);
  }
  // When a step began is not recorded, so it is drawn from its first collective.
  for (const ReportedStep& step : all.steps) {
    if (!step.number) continue;
    const auto first = all.first_collective.find(*step.number);
    if (first == all.first_collective.end()) continue;
    draft.steps.push_back({*step.number, first->second, first->second + step.span(), step.device});
  }
  draft.info.reported_steps = std::move(all.steps);
  draft.info.links = std::move(all.links);
  draft.info.is_summary = true;
  return draft;
}

}  // namespace

bool is_summary_name(const fs::path& file) { return std::ranges::count(kSummaryNames, file.filename()) > 0; }

std::vector<fs::path> summary_files(const fs::path& beside) {
  std::vector<fs::path> files;
  // In a folder of several runs' files there is no telling whose they are.
  if (contains(Layout(beside).run, "#")) return files;
  for (const char* name : kSummaryNames) {
    if (const fs::path file = beside.parent_path() / name; is_file(file)) files.push_back(file);
  }
  return files;
}

void add_summaries(const fs::path& beside, Draft& draft) {
  Summaries all = read_summaries(beside, draft.problems);
  draft.info.links = std::move(all.links);
  std::map<StringId, const Summaries::Collective*> by_name;
  for (const Summaries::Collective& one : all.collectives) by_name[draft.strings.intern(one.name)] = &one;
  for (Row row = 0; row < draft.slices.size() && !by_name.empty(); ++row) {
    if (draft.slices[row].kind != Kind::communication) continue;
    if (const auto found = by_name.find(draft.slices[row].name); found != by_name.end())
      describe_collective(*found->second, row, draft);
  }
}

Draft read_summaries_alone(const fs::path& file, const ReadOptions& options) {
  ProblemLog problems;
  Summaries all = is_summary_name(file) ? read_summaries(file, problems)
                                        : std::move(read_summary_database(file, problems)[0]);
  if (all.collectives.empty() && all.steps.empty()) {
    const std::vector<Problem> causes = problems.sorted();
    throw InputError(file,
                     "holds no step and no collective that can be read" +
                         (causes.empty() ? "" : " (" + causes[0].message + ")"),
                     "Pass the full *_ascend_pt folder.");
  }
  Draft draft = draft_of(std::move(all), file);
  draft.problems.merge(problems);
  apply_run_info(file, options, draft);
  return draft;
}

std::vector<Draft> read_cluster(const fs::path& file) {
  ProblemLog problems;
  std::vector<Draft> drafts;
  for (auto& [rank, all] : read_summary_database(file, problems)) {
    drafts.push_back(draft_of(std::move(all), file));
    drafts.back().info.rank = rank;
    if (drafts.size() > 1) drafts.back().problems.clear();
  }
  if (drafts.empty())
    throw InputError(file, "holds no step and no collective", "Pass the *_ascend_pt folders.");
  drafts.front().problems.merge(problems);
  return drafts;
}

}  // namespace accelscope::ascend
