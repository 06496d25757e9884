#include "profile/analysis/core/replay/step_nodes.h"

#include <set>

#include "profile/analysis/core/rank/step_bounds.h"

namespace accelscope::replay {
namespace {

// A node of no length at `time`, which follows the latest of the moments.
Moment add_milestone(GraphWriter& graph, std::span<const Moment> moments, int64_t time) {
  const Moment* latest = &*std::ranges::max_element(moments, {}, &Moment::time);
  for (const Moment& one : moments)
    graph.depend_on(one, Dependency::order,
                    &one == latest ? time - one.time : std::min<int64_t>(0, time - one.time));
  return graph.add({.slice = kNoRow, .cause = Cause::unexplained}, time);
}

}  // namespace

StepNodes::StepNodes(const RankData& rank, const HostCalls& host, const JobStepTime& step_time)
    : rank_(rank) {
  const Partition& partition = rank_.partition;
  if (step_time.steps.empty()) {
    const Interval bounds = rank_.summary.sources.at(0).as_one_step;
    const Interval hull = range_of_host(partition).value_or(bounds);
    steps_.push_back({0, bounds,
                      Interval{std::clamp(hull.start, rank_.window.start, bounds.start),
                               std::clamp(hull.end, bounds.start, bounds.end)},
                      kHost, true});
  }
  std::multiset<std::pair<int64_t, int64_t>> counted;
  for (const Summary::Step* step : step_time.steps) counted.emplace(step->number, step->marked.start);
  for (size_t index = 0; !counted.empty() && index < partition.steps.size(); ++index) {
    const StepMark& mark = partition.steps[index];
    const Interval marked = interval_of(mark, partition);
    const bool counts = !counted.extract({mark.number, marked.start}).empty();
    if (steps_.empty() && !counts) continue;
    if (steps_.empty()) first_step_ = index;
    steps_.push_back({mark.number, rank_.step_bounds[index], marked, mark.device, counts});
  }
  // Without launches, nothing ties the host's time to the device's.
  for (StepPlan& step : steps_) {
    if (step.device != kHost || host.launched_tasks == 0) step.marked.reset();
  }
  start_ = steps_[0].marked.value_or(steps_[0].bounds).start;
  for (StepPlan& step : steps_) {
    step.bounds = since_start(step.bounds);
    end_ = std::max(end_, step.bounds.end);
    if (!step.marked) continue;
    step.marked = since_start(*step.marked);
    markers_.emplace_back(step.marked->start, &step.marker_start);
    markers_.emplace_back(step.marked->end, &step.marker_end);
  }
  std::ranges::stable_sort(markers_, {}, &std::pair<int64_t, Moment*>::first);
}

void StepNodes::add_to_step(const DeviceTask& task, Moment end) {
  const std::optional<size_t> index =
      rank_.partition.steps.empty() ? 0 : rank_.steps->launching_step(task.work);
  if (!index || *index < first_step_ || *index - first_step_ >= steps_.size()) return;
  if (rank_.steps->is_before_capture(task.work)) return;
  if (const std::pair key(*index, task.stream); latest_ == nullptr || latest_key_ != key) {
    latest_ = &steps_[*index - first_step_].last_work[task.stream];
    latest_key_ = key;
  }
  if (end.time >= latest_->time) *latest_ = end;
}

std::vector<RankLayout::Step> StepNodes::add_nodes(GraphWriter& graph) const {
  std::vector<RankLayout::Step> counted;
  std::map<int32_t, Moment> latest_ends;  // Steps that devices mark follow one another on each device.
  for (const StepPlan& step : steps_) {
    Moment& latest = latest_ends.try_emplace(step.device, graph.begin()).first->second;
    Moment begin = latest;
    if (begin.time != step.bounds.start)
      begin = add_milestone(graph, std::array{latest, step.marker_start}, step.bounds.start);
    std::vector moments{begin, step.marker_end};
    for (const auto& [stream, end] : step.last_work) moments.push_back(end);
    latest = add_milestone(graph, moments, step.bounds.end);
    if (step.counts)
      counted.push_back(
          {step.number, begin.node, latest.node, step.marked ? step.marker_end.node : latest.node});
  }
  return counted;
}

}  // namespace accelscope::replay
