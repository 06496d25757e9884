#include "profile/analysis/core/replay/work_nodes.h"

#include <set>

#include "base/statistics.h"

namespace accelscope::replay {

WorkNodes::UsualDelays::UsualDelays(const HostCalls& host) {
  constexpr size_t kSampledCalls = 4'000;
  std::vector<int64_t> gaps;
  std::map<uint32_t, int64_t> ends;
  for (const HostCall& call : std::span(host.calls.data(), std::min(host.calls.size(), kSampledCalls))) {
    for (uint32_t at = call.first_task; at < call.end_task; ++at) {
      const auto& [work, stream, launch] = host.tasks[at];
      if (!is_work(work.kind)) continue;
      const int64_t free_at = std::exchange(ends.try_emplace(stream, INT64_MIN).first->second, work.time.end);
      if (call.time + kLongestStartDelay < free_at) gaps.push_back(work.time.start - free_at);
    }
  }
  if (!gaps.empty()) on_stream = std::clamp<int64_t>(median_of(std::move(gaps)), 0, kLongestStartDelay);
}

WorkNodes::WorkNodes(const RankData& rank, const HostCalls& host, StepNodes& steps, GraphWriter& graph)
    : steps_(steps),
      graph_(graph),
      begin_(graph.begin()),
      usual_(host),
      traits_(rank.partition),
      streams_(rank.partition.tracks.size()),
      stream_waits_(rank.partition.tracks.size()),
      unlaunched_by_start_(std::span(host.tasks).subspan(host.launched_tasks)),
      unlaunched_(rank.partition.tracks.size()) {
  for (size_t at = host.tasks.size(); at-- > host.launched_tasks;)
    unlaunched_[host.tasks[at].stream].push_back(&host.tasks[at]);
}

void WorkNodes::add_unlaunched_until(int64_t time) {
  for (auto& left = unlaunched_by_start_; !left.empty() && left[0].work.time.start - steps_.start() <= time;
       left = left.subspan(1))
    add_unlaunched(left[0].stream, left[0].work.slice + 1);
}

std::vector<RankLayout::EarlyStream> WorkNodes::early_streams() const {
  std::vector<RankLayout::EarlyStream> all;
  for (const auto& [stream, node] : early_streams_) all.push_back({node, streams_.last_of(stream)->end.node});
  return all;
}

// A device queues only so many launches. Past that, a launch takes as long as it takes earlier work to end.
const Streams::Entry* WorkNodes::awaited_for_room(Interval call) const {
  constexpr size_t kDeepQueue = 100;
  if (call.length() < kLongestStartDelay || launch_ends_.size() <= kDeepQueue ||
      launch_ends_[launch_ends_.size() - kDeepQueue] < call.end)
    return nullptr;
  const Streams::Entry* last = streams_.last_to_end(call.end);
  return last != nullptr && last->end.time > call.start ? last : nullptr;
}

// Reading a value back takes a small copy, and in a loop of such reads a few kernels that reduce a tensor
// to that value. They go when the reads do.
void WorkNodes::mark_read_back() {
  constexpr size_t kMostPieces = 6;
  const std::vector<NodeId> pieces = std::exchange(since_sync_, {});
  if (pieces.empty() || graph_.nodes[pieces.back()].ns > kLongestStartDelay ||
      !traits_.is_copy_to_host(graph_.nodes[pieces.back()]))
    return;
  const auto family = [&](NodeId id) { return traits_.family_of(graph_.nodes[id]); };
  const bool only_reduces = pieces.size() > 1 && pieces.size() <= kMostPieces &&
                            family(pieces[pieces.size() - 2]) == Family::reduction &&
                            std::ranges::all_of(pieces, [&](NodeId id) {
                              return family(id) == Family::reduction || family(id) == Family::elementwise ||
                                     family(id) == Family::copy;
                            });
  const auto mark = [&](NodeId id) {
    graph_.nodes[id].traits |= static_cast<uint8_t>(bits(Trait::read_back));
  };
  for (const NodeId id : std::span(pieces).last(only_reduces ? pieces.size() : 1)) mark(id);
  // So does the host's time to launch them, unless that is long enough to hold other code.
  constexpr int64_t kLongestLaunch = 200'000;
  for (NodeId id = pieces.front() - 1; only_reduces && id < graph_.nodes.size(); ++id) {
    if (graph_.nodes[id].cause == Cause::host && graph_.nodes[id].ns < kLongestLaunch) mark(id);
  }
}

// A graph that runs on several streams counts as one piece of work for what is launched after it.
void WorkNodes::add_tasks(std::span<const DeviceTask> tasks, const Moment& launch, size_t waits) {
  for (const DeviceTask& task : tasks) add_task(task, &launch, std::exchange(waits, 0));
  if (tasks.size() < 2) return;
  std::set<uint32_t> used;
  for (const DeviceTask& task : tasks) {
    if (is_work(task.work.kind) && streams_.last_of(task.stream) != nullptr) used.insert(task.stream);
  }
  for (const uint32_t stream : used) {
    if (used.size() > 1) branch_ends_.push_back(*streams_.last_of(stream));
  }
}

// Work with no known launch takes its place by the order of its stream.
void WorkNodes::add_unlaunched(uint32_t stream, Row before) {
  for (auto& left = unlaunched_[stream]; !left.empty() && left.back()->work.slice < before;) {
    const DeviceTask& task = *left.back();
    left.pop_back();
    add_task(task, nullptr, 0);
  }
}

// `waits` counts the calls that made the task's stream wait, as far as is known.
void WorkNodes::add_task(const DeviceTask& task, const Moment* launch, size_t waits) {
  if (!is_work(task.work.kind)) {
    ++stream_waits_[task.stream];
    return;
  }
  if (task.launch != kNoRow) add_unlaunched(task.stream, task.work.slice);
  const Interval time = steps_.since_start(task.work.time);
  const bool is_collective = task.work.kind == Kind::communication;
  const auto count = static_cast<uint32_t>(launch_ends_.size());
  // A collective works on what was computed before it, whether or not the profile shows it waiting.
  waits = std::max<size_t>(waits + std::exchange(stream_waits_[task.stream], 0), is_collective ? 1 : 0);
  if (launch == nullptr && time.end <= begin_.time) {
    if (task.launch == kNoRow) launch_ends_.push_back(time.end);
    streams_.add(task.stream, {time.end, begin_.node}, count, is_collective);
    return;
  }

  add_edges(task.stream, time.start, launch, waits);
  const Node node = traits_.node_of(task.work);
  if (is_collective) {
    const Node before_transfer{.slice = node.slice, .label = node.label, .cause = Cause::waiting};
    const Moment arrival = graph_.add(before_transfer, time.start);
    graph_.depend_on(arrival, Dependency::order);
    graph_.depend_on(arrival, Dependency::none);  // Joining the ranks fills it in.
    graph_.depend_on(graph_.add(before_transfer, time.start), Dependency::order);
  }
  const Moment end = graph_.add(node, time.end);
  streams_.add(task.stream, end, count, is_collective);
  steps_.add_to_step(task, end);
  since_sync_.push_back(end.node);
}

void WorkNodes::add_edges(uint32_t stream, int64_t start, const Moment* launch, size_t waits) {
  std::vector<Before>& all = before_;
  all.clear();
  const Streams::Entry* previous = streams_.last_of(stream);
  if (previous != nullptr) all.emplace_back(previous->end, Dependency::stream, usual_.on_stream);
  if (launch != nullptr)
    all.emplace_back(Moment{launch->time, launch->node}, Dependency::launch, usual_.after_launch);
  // The first step can begin when earlier work ends that the profile lacks.
  if (previous == nullptr || previous->end.node == begin_.node) {
    Moment ready = begin_;
    if (start < begin_.time) {
      graph_.depend_on(begin_, Dependency::order);
      ready = graph_.add({.ns = start - begin_.time, .slice = kNoRow, .cause = Cause::unexplained}, start);
      early_streams_[stream] = ready.node;
    }
    // A launch or earlier work explains an early start better than the start itself does.
    all.push_back({ready, Dependency::stream, start < begin_.time ? -kLongestStartDelay : 0});
  }

  awaited_.clear();
  for (const Streams::Entry& branch : branch_ends_) {
    if (branch.end.time <= start) awaited_.push_back(branch);
  }
  branch_ends_.clear();
  if (waits > 0) streams_.resolve_waits(stream, waits, start, awaited_);
  for (const Streams::Entry& one : awaited_) all.push_back({one.end, Dependency::stream, usual_.on_stream});

  const auto ready = [](const Before& one) { return one.moment.time + one.usual; };
  const Before* binding = &*std::ranges::max_element(all, {}, ready);
  // Work that starts late, but just as another stream's work ends, has waited for that.
  if (start - binding->moment.time > kLongestStartDelay) {
    const Streams::Entry* other = streams_.last_to_end(start, stream);
    if (other != nullptr && other->end.time > binding->moment.time &&
        start - other->end.time < (start - binding->moment.time) / 2)
      binding = &all.emplace_back(Before{other->end, Dependency::stream, 0});
  }
  for (const Before& one : all) {
    const int64_t delay = start - one.moment.time;
    graph_.depend_on(one.moment, one.kind,
                     &one == binding ? delay : std::min(delay, std::max<int64_t>(one.usual, 0)));
  }
}

}  // namespace accelscope::replay
