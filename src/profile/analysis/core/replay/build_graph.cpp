#include "profile/analysis/core/replay/build_graph.h"

#include <ranges>
#include <unordered_map>

#include "profile/analysis/core/replay/host_lines.h"
#include "profile/analysis/core/replay/work_nodes.h"

namespace accelscope::replay {
namespace {

// Goes through the host's calls in order of time, so that each node comes after all that it waits for. What a
// call waits for depends on all the calls before it, so this is one thread's work.
class GraphBuilder {
 public:
  GraphBuilder(const RankData& rank, const ProfilerCost& cost, const HostCalls& host,
               const JobStepTime& step_time)
      : rank_(rank),

        cost_(cost),
        host_(host),
        steps_(rank, host_, step_time),
        start_(steps_.start()),
        graph_(steps_.first_begin()),
        work_(rank, host_, steps_, graph_),
        streams_(work_.streams()),
        lines_(host_.lines, HostLine(graph_)),
        line_waits_(host_.lines),
        markers_(steps_.markers()),
        records_syncs_(std::ranges::any_of(
            host_.calls, [](const HostCall& call) { return waits_for_device(call.role); })) {
    graph_.nodes.reserve(host_.calls.size() + host_.tasks.size());
    graph_.edges.reserve(host_.calls.size() + (2 * host_.tasks.size()));
    for (Stall stall : host_.stalls) {
      stall.time = steps_.since_start(stall.time);
      lines_[host_.line_of_track[stall.track]].add_stall(stall);
    }
  }

  UnlabelledGraph build() && {
    for (const HostCall& call : host_.calls) {
      if (call.time - start_ > steps_.last_end()) break;
      work_.add_unlaunched_until(call.time - start_);
      add_markers_until(call.time - start_);
      add_call(call);
    }
    work_.add_unlaunched_until(steps_.last_end());
    add_markers_until(INT64_MAX);
    if (rank_.partition.steps.empty()) {
      mark_set_up(graph_.nodes);
      mark_set_up(graph_.nodes | std::views::reverse);
    }

    RankLayout layout{.start_ns = start_,
                      .head_start = graph_.begin().node,
                      .steps = steps_.add_nodes(graph_),
                      .event_ns = cost_.event_ns,
                      .has_host = host_.launched_tasks > 0,
                      .marks_steps = !rank_.partition.steps.empty(),
                      .early_streams = work_.early_streams(),
                      .length_ns = steps_.last_end(),
                      .last = static_cast<NodeId>(graph_.nodes.size())};
    layout.omitted_steps = steps_.count() - std::ssize(layout.steps);

    return {std::move(graph_.nodes), std::move(graph_.edges), std::move(layout)};
  }

 private:
  static void mark_set_up(auto&& nodes) {
    for (Node& node : nodes) {
      if (node.cause <= Cause::waiting) return;
      if (node.cause == Cause::host) node.traits = bits(Trait::set_up);
    }
  }

  void add_markers_until(int64_t time) {
    HostLine& main = lines_[kMainLine];
    for (; !markers_.empty() && markers_[0].first <= time; markers_ = markers_.subspan(1)) {
      const auto [marked, moment] = markers_[0];
      if (!records_syncs_) infer_unrecorded_sync(main, marked);
      main.advance(marked, kNoRow, 0);
      *moment = main.now();
    }
  }

  // A host that pauses for long, and goes on just as the device finishes, was waiting for it in a call that
  // is not recorded. Where a profile has no synchronising calls at all, it is then taken to wait in later
  // pauses too.
  void infer_unrecorded_sync(HostLine& line, int64_t time) {
    constexpr int64_t kAtOnce = 50'000;
    constexpr int64_t kSoonAfter = 200'000;
    const int64_t pause = time - line.now().time;
    if (pause < kLongPause || line.has_stall_before(time)) return;
    const Streams::Entry* last = streams_.last_to_end(time + (records_syncs_ ? 0 : kClockSlack));
    if (last == nullptr || last != streams_.last_of(last->stream) || last->end.time <= line.now().time)
      return;
    const int64_t after = time - last->end.time;
    has_unrecorded_syncs_ |= !records_syncs_ && after < std::max(kSoonAfter, pause / 20);
    if (has_unrecorded_syncs_ || after < kAtOnce)
      line.wait_for({&last->end, 1}, Dependency::sync, std::min(time, last->end.time),
                    {.slice = kNoRow, .cause = Cause::synchronisation});
  }

  void add_call(const HostCall& call) {
    const std::span<const DeviceTask> tasks(host_.tasks.data() + call.first_task,
                                            call.end_task - call.first_task);
    const Interval time{call.time - start_, call.time - start_ + call.ns};
    const uint32_t number = host_.line_of_track[call.track];
    const DeviceTask* work = tasks.empty() || !is_work(tasks[0].work.kind) ? nullptr : tasks.data();
    if (work != nullptr) work_.note_launch(tasks);
    if (time.start < 0) {
      for (const DeviceTask& task : tasks) work_.add_task(task, nullptr, 0);
      return;
    }

    HostLine& line = lines_[number];
    line.charge_profiler(call.profiler_ns);
    if (call.role == CallRole::wait_for_event) {
      if (tasks.empty()) ++line_waits_[number];
      for (const DeviceTask& task : tasks) work_.add_task(task, nullptr, 0);
      return;
    }
    follow_other_lines(call, number);
    if (!records_syncs_ || call.follows_silence) infer_unrecorded_sync(line, time.start);

    const uint32_t label = work == nullptr ? 0 : first_label_of(work->work);
    const bool is_call = call.is_call;
    // A copy of pageable memory passes through a staging buffer, and holds its call until that is done.
    const bool is_staged = is_call && work != nullptr && work_.traits().is_pageable(work->work) &&
                           work->work.time.start - start_ < time.end;
    const bool blocks = is_staged || call.role != CallRole::other;
    const Streams::Entry* making_room =
        is_call && !blocks && work != nullptr ? work_.awaited_for_room(time) : nullptr;

    int64_t launched = time.start;
    if (making_room != nullptr) {
      const Moment room = making_room->end;
      line.advance(time.start, call.slice, label);
      line.wait_for({&room, 1}, Dependency::full_queue, room.time,
                    {.slice = call.slice, .cause = Cause::host});
      launched = room.time;
    }
    if (is_call && !blocks && work != nullptr)
      launched = std::clamp(work->work.time.start - start_, launched, time.end);
    line.advance(launched, call.slice, label);
    if (call.is_feeder) feeders_[call.slice] = line.now();

    if (!tasks.empty()) work_.add_tasks(tasks, line.now(), std::exchange(line_waits_[number], 0));
    if (blocks) add_return(call, time, work, line);
    if (waits_for_device(call.role)) work_.mark_read_back();
  }

  // A thread that serves a queue starts on a task once that is queued. A helper thread that has paused for
  // long is taken to have waited for the main line.
  void follow_other_lines(const HostCall& call, uint32_t number) {
    HostLine& line = lines_[number];
    const Moment& main = lines_[kMainLine].now();
    const int64_t time = call.time - start_;
    if (const auto feeder = call.feeder == kNoRow ? feeders_.end() : feeders_.find(call.feeder);
        feeder != feeders_.end()) {
      line.wait_for(feeder->second);
    } else if (number != kMainLine && time - line.now().time > kLongPause && main.time <= time) {
      line.wait_for(main);
    }
  }

  void add_return(const HostCall& call, Interval time, const DeviceTask* own_work, HostLine& line) {
    moments_.clear();
    if (own_work != nullptr) {
      moments_.push_back(streams_.last_of(own_work->stream)->end);
    } else {
      // An event can be for any earlier work, and a stream is most likely the one that was used last.
      const Streams::Entry* last = streams_.last_to_end(time.end);
      if (last != nullptr && (last->end.time > time.start || call.role == CallRole::sync_event))
        moments_.push_back(last->end);
      const std::span<const uint32_t> recent = streams_.recent();
      const bool waits_for_all = call.role == CallRole::sync_device || call.role == CallRole::free;
      for (const uint32_t stream :
           recent.first(waits_for_all ? recent.size() : std::min<size_t>(recent.size(), 1))) {
        if (const Moment& end = streams_.last_of(stream)->end; end.time <= time.end + kClockSlack)
          moments_.push_back(end);
      }
    }
    const bool frees = call.role == CallRole::free;
    line.wait_for(moments_, frees ? Dependency::free : Dependency::sync, time.end,
                  {.slice = call.slice, .cause = frees ? Cause::allocator : Cause::synchronisation});
    // The call then waited for something that the profile lacks.
    constexpr int64_t kLongestReturn = 1'000'000;
    if (Node& node = graph_.nodes.back();
        !frees && node.ns > kLongestReturn && own_work == nullptr && call.role != CallRole::blocking_copy)
      node.cause = Cause::unexplained;
  }

  const RankData& rank_;

  const ProfilerCost& cost_;
  const HostCalls& host_;
  StepNodes steps_;
  int64_t start_;
  GraphWriter graph_;

  WorkNodes work_;
  const Streams& streams_;
  std::vector<HostLine> lines_;
  std::vector<size_t> line_waits_;                        // for whichever stream the line launches on next
  std::span<const std::pair<int64_t, Moment*>> markers_;  // those still to come
  bool records_syncs_;
  bool has_unrecorded_syncs_ = false;
  std::unordered_map<Row, Moment> feeders_;
  std::vector<Moment> moments_;
};

}  // namespace

std::optional<UnlabelledGraph> build_graph(const RankData& rank, const ProfilerCost& cost,
                                           const HostCalls& host) {
  std::vector<Summary::Step> steps = rank.summary.steps;
  std::ranges::stable_sort(
      steps, {}, [](const Summary::Step& step) { return std::pair(step.marked.start, step.device); });
  const auto step_time = find_step_time(rank.summary.sources, steps);
  if (!step_time || rank.devices.empty() || rank.partition.info.is_summary) return std::nullopt;

  return GraphBuilder(rank, cost, host, *step_time).build();
}

}  // namespace accelscope::replay
