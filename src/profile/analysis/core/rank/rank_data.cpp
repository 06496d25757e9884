#include "profile/analysis/core/rank/rank_data.h"

#include "profile/analysis/core/rank/step_bounds.h"

namespace accelscope {
namespace {

class RankPass {
 public:
  RankPass(RankData& rank, const Selection& selection)
      : rank_(rank),
        partition_(rank.partition),
        selection_(selection),
        window_(rank.window),
        launches_(rank.launches),
        summary_(rank.summary),
        step_has_work_(partition_.steps.size()),
        devices_(collect_work(partition_)),
        steps_(rank.steps.emplace(partition_, launches_, devices_)),
        run_of_(runs_of_steps()) {
    rank.step_bounds = find_step_bounds(partition_, launches_, steps_, devices_);
    const PartitionInfo& info = partition_.info;
    Summary::Source source{.format = info.format,
                           .slices = static_cast<int64_t>(partition_.slices.size()),
                           .time = {info.clock(info.first_ts), info.clock(info.last_ts)},
                           .facts = info.facts,
                           .links = info.links,
                           .is_summary = info.is_summary,
                           .profiler = info.profiler};
    for (const StepMark& step : partition_.steps) source.steps.push_back(step.number);
    summary_.sources[0] = std::move(source);
  }

  void run() && {
    for (DeviceWork& device : devices_) add_device(device.device, std::move(device.work));
    if (partition_.info.is_summary) add_reported_steps();
    summary_.sources[0].as_one_step = as_one_step();

    for (size_t index = 0; index < partition_.steps.size(); ++index) {
      const Interval marked = interval_of(partition_.steps[index], partition_);
      if (!step_has_work_[index] && is_selected(index) && marked.end > window_.start &&
          marked.start < window_.end) {
        add_step(kHost, index, {});
      }
    }

    rank_.sample_window = sample_window();
  }

 private:
  bool is_selected(std::optional<size_t> step) const { return selection_.has_step(partition_, step); }

  Interval as_one_step() const {
    if (!partition_.steps.empty() || summary_.devices.empty()) return {};
    if (partition_.info.is_summary) return {0, summary_.devices[0].time.span};
    const int64_t start = std::max(rank_.step_bounds[0].start, window_.start);
    return {start, std::max(start, std::min(rank_.step_bounds[0].end, window_.end))};
  }

  void add_device(int32_t device, Buffer<Work> work) {
    if (selection_.from || selection_.to) clip(work, window_);
    Summary::Device row{.device = device};
    DeviceData data{.id = row.id(), .work = std::move(work)};
    if (!partition_.info.is_summary) data.step_times = steps_.times(device, data.work);
    std::erase_if(data.step_times, [&](const auto& entry) { return !is_selected(entry.first); });
    for (const auto& [index, time] : data.step_times) {
      add_step(device, index, time);
      row.time += time.time;
    }
    if (selection_.steps) keep_chosen_steps(row, data);
    if (data.work.empty()) return;
    row.start = data.work[0].time.start;
    rank_.devices.push_back(std::move(data));
    if (!partition_.info.is_summary) summary_.devices.push_back(row);
  }

  void keep_chosen_steps(Summary::Device& row, DeviceData& data) {
    const Buffer<Work>& all = data.with_other_steps.emplace(std::move(data.work));
    const std::vector<Buffer<Work>> runs = selected_runs(all);
    data.chosen_spans = spans_of(runs);
    // Windows never share an instant, so the steps' own figures add up. Launched work can interleave.
    if (partition_.info.step_rule == StepRule::by_launch) row.time = BreakdownSets(all).measure_parts(runs);
    data.work = {};
    for (const Work& one : all) {
      if (!is_selected(steps_.step_of(one))) continue;
      data.work.push_back(one);
      if (!steps_.is_before_capture(one)) extend(selected_time_, one.time);
    }
  }

  // The vendor's totals cannot be cut to a time range.
  void add_reported_steps() {
    if (selection_.from || selection_.to) return;
    std::map<int32_t, Breakdown> totals;
    for (const ReportedStep& step : partition_.info.reported_steps) {
      const auto mark = std::ranges::find(partition_.steps, step.number, &StepMark::number);
      std::optional<size_t> index;
      if (mark != partition_.steps.end()) index = mark - partition_.steps.begin();
      if (!is_selected(index)) continue;
      const Breakdown time{step.span(), step.compute, step.communication, step.exposed_communication,
                           0,           step.free,    step.free};
      totals[step.device] += time;
      if (index) add_step(step.device, *index, {time, step.bubble, Interval{0, time.span}});
    }
    for (const auto& [device, total] : totals)
      summary_.devices.push_back({0, device, summary_.sources[0].time.start, total});
  }

  // For each step, the first of the adjacent selected steps that it follows.
  std::vector<size_t> runs_of_steps() const {
    std::vector<size_t> run_of;
    for (size_t index = 0; index < partition_.steps.size(); ++index) {
      run_of.push_back(index > 0 && follows_a_selected_step(index) ? run_of.back() : index);
    }
    return run_of;
  }

  // A step that is left out can also be absent from the profile, as it is from an export.
  bool follows_a_selected_step(size_t index) const {
    const int64_t number = partition_.steps[index].number;
    return is_selected(index - 1) && (!selection_.steps || partition_.steps[index - 1].number >= number ||
                                      selection_.steps->contains(number - 1));
  }

  // The work of each run of adjacent steps, so that the steps left out between them do not count as idle.
  std::vector<Buffer<Work>> selected_runs(std::span<const Work> work) const {
    std::map<size_t, size_t> places;
    std::vector<Buffer<Work>> runs;
    for (const Work& one : work) {
      const auto step = steps_.step_of(one);
      if (!step || !is_selected(step)) continue;
      const auto [place, is_new] = places.try_emplace(run_of_[*step], runs.size());
      if (is_new) runs.emplace_back();
      runs[place->second].push_back(one);
    }
    return runs;
  }

  void add_step(int32_t device, size_t index, const StepTime& time) {
    const StepMark& mark = partition_.steps[index];
    const Interval marked = interval_of(mark, partition_);
    // The vendor's summaries give a step's length, but not when it ran.
    const Interval bounds = partition_.info.is_summary ? marked : rank_.step_bounds[index];
    if (!step_has_work_[index])
      rank_.selected_steps.emplace_back(
          Interval{std::max(bounds.start, window_.start), std::min(bounds.end, window_.end)}, mark.number);
    step_has_work_[index] = true;
    extend(selected_time_, bounds);
    Summary::Step step{.device = device,
                       .number = mark.number,
                       .marked = marked,
                       .time = time.time,
                       .bubble = time.bubble,
                       .stage = time.ranges ? time.ranges->length() - time.bubble : 0,
                       .phase = mark.phase,
                       .batch = mark.batch,
                       .bounds = bounds};
    if (time.first_kernel && mark.device == kHost) step.preparing = *time.first_kernel - marked.start;
    summary_.steps.push_back(step);
  }

  // Samples are not surveyed for outliers as slices are, so the same distance is applied here.
  std::optional<Interval> sample_window() const {
    const PartitionInfo& info = partition_.info;
    Interval window = window_;
    if (selection_.steps) {
      if (!selected_time_) return std::nullopt;
      window = {std::max(window.start, selected_time_->start), std::min(window.end, selected_time_->end)};
    }
    window.start = std::max(window.start, info.clock(info.first_ts) - kOutlierDistanceNs);
    window.end =
        std::min(window.end, info.clock(info.last_ts) + (rank_.is_filtered ? 1 : kOutlierDistanceNs));
    return window;
  }

  RankData& rank_;
  const Partition& partition_;
  const Selection& selection_;
  Interval window_;
  const Launches& launches_;
  Summary& summary_;
  std::optional<Interval> selected_time_;
  std::vector<bool> step_has_work_;
  std::vector<DeviceWork> devices_;
  const Steps& steps_;
  std::vector<size_t> run_of_;
};

}  // namespace

RankData::RankData(const Partition& partition, const Selection& selection)
    : partition(partition),
      chosen_steps(selection.steps),
      is_filtered(!selection.is_everything()),
      window(selection.window_in(partition)),
      launches(partition),
      stalls(partition),
      first_device_slice(partition.first_device_slice()) {
  RankPass(*this, selection).run();
}

bool RankData::selects_host_time(int64_t time) const {
  if (time < window.start || time >= window.end) return false;
  if (!chosen_steps) return true;
  const auto marker = [&](const StepMark& step) { return interval_of(step, partition); };
  const auto later = std::ranges::upper_bound(partition.steps, time, {},
                                              [&](const StepMark& step) { return marker(step).start; });
  return later != partition.steps.begin() && time < marker(*std::prev(later)).end &&
         chosen_steps->contains(std::prev(later)->number);
}

}  // namespace accelscope
