#include "profile/analysis/core/replay/host_calls.h"

#include "base/sort.h"

namespace accelscope::replay {
namespace {

constexpr uint32_t kNoLine = UINT32_MAX;

Buffer<DeviceTask> device_tasks(const Partition& partition, const Launches& launches) {
  const Slices& slices = partition.slices;
  const SharedByString<bool> is_wait(partition.strings, is_stream_wait);
  const Row first = partition.first_device_slice();
  auto tasks =
      gather_from_pieces<DeviceTask>(slices.size() - first, [&](size_t begin, size_t end, auto& found) {
        partition.for_each_slice(first + begin, first + end, [&](const Track& track, Row row) {
          const Kind kind = slices.kind[row];
          if (!is_work(kind) && (kind != Kind::wait || !is_wait[slices.name[row]])) return;
          const Row call = launches.call_of(row);
          found.emplace_back(Work{time_of(slices, track, row), row, kind},
                             static_cast<uint32_t>(&track - partition.tracks.data()),
                             call != kNoRow ? call : launches.origin_of(row));
        });
      });
  constexpr unsigned kBucketBits = 8;
  const size_t unlaunched = (first >> kBucketBits) + 1;
  const auto key = [](const DeviceTask& task) {
    return std::tuple(task.launch, task.work.time.start, task.work.slice);
  };
  return sorted_by_buckets(
      std::move(tasks), unlaunched + 1,
      [&](const DeviceTask& task) { return std::min<size_t>(task.launch >> kBucketBits, unlaunched); },
      [&](const DeviceTask& a, const DeviceTask& b) { return key(a) < key(b); });
}

std::optional<Cause> cause_of(HostStall stall) {
  switch (stall) {
    case HostStall::loading_data: return Cause::data_loader;
    case HostStall::collecting_garbage: return Cause::garbage_collection;
    case HostStall::allocating: return Cause::allocator;
    case HostStall::compiling: return Cause::compilation;
    case HostStall::profiling: return Cause::profiler;
    default: return std::nullopt;
  }
}

// Finds the calls among the host's rows: those that launch, those that block, and those that feed a queue.
class HostScan {
 public:
  HostScan(const Partition& partition, const Launches& launches, const ProfilerCost& cost,
           std::span<const DeviceTask> launched)
      : partition_(partition),
        slices_(partition.slices),
        launches_(launches),
        cost_(cost),
        tasks_(launched),
        roles_(partition.strings, call_role_of),
        blocking_(find_blocking()),
        feeders_(find_feeders()) {}

  void scan(size_t begin, size_t end, Buffer<HostCall>& found) const {
    auto task = std::ranges::lower_bound(tasks_, begin, {}, &DeviceTask::launch);
    const Row* blocking = std::ranges::lower_bound(blocking_, begin);
    const Row* feeder = std::ranges::lower_bound(feeders_, begin);
    Row after_last = std::max({task == tasks_.begin() ? 0 : task[-1].launch + 1,
                               blocking == blocking_.begin() ? 0 : blocking[-1] + 1,
                               feeder == feeders_.begin() ? 0 : feeder[-1] + 1});
    const Track* track = partition_.tracks.data();
    while (true) {
      const Row row = std::min({task == tasks_.end() ? kNoRow : task->launch, *blocking, *feeder});
      if (row >= end) return;
      if (row >= track->end) track = &partition_.track_of(row);
      found.emplace_back(track->clock(slices_.ts[row]), slices_.dur[row], row,
                         static_cast<uint32_t>(track - partition_.tracks.data()));
      HostCall& call = found.back();
      call.is_call = slices_.kind[row] == Kind::call;
      call.first_task = static_cast<uint32_t>(task - tasks_.begin());
      if (task != tasks_.end() && task->launch == row) call.feeder = feeder_of(*task);
      while (task != tasks_.end() && task->launch == row) ++task;
      call.end_task = static_cast<uint32_t>(task - tasks_.begin());
      for (; *blocking == row; ++blocking) call.role = roles_[slices_.name[row]];
      for (; *feeder == row; ++feeder) call.is_feeder = true;
      add_lead_up(*track, std::exchange(after_last, row + 1), call);
    }
  }

 private:
  Buffer<Row> find_blocking() const {
    auto rows =
        gather_from_pieces<Row>(partition_.first_device_slice(), [&](size_t begin, size_t end, auto& found) {
          for (auto row = static_cast<Row>(begin); row < end; ++row) {
            if (roles_[slices_.name[row]] != CallRole::other && slices_.kind[row] == Kind::call &&
                !partition_.is_outlier(row))
              found.push_back(row);
          }
        });
    // A runtime call can hold the driver's call that does the same.
    Row track_end = 0;
    int64_t blocked_until = 0;
    rows.erase_if([&](Row row) {
      if (row < track_end && slices_.ts[row] < blocked_until) return true;
      if (row >= track_end) track_end = partition_.track_of(row).end;
      blocked_until = slices_.ts[row] + slices_.dur[row];
      return false;
    });
    rows.push_back(kNoRow);
    return rows;
  }

  Buffer<Row> find_feeders() const {
    auto rows = gather_from_pieces<Row>(launches_.has_operators() ? tasks_.size() : 0,
                                        [&](size_t begin, size_t end, auto& found) {
                                          for (const DeviceTask& task : tasks_.subspan(begin, end - begin)) {
                                            if (const Row feeder = feeder_of(task); feeder != kNoRow)
                                              found.push_back(feeder);
                                          }
                                        });
    sort_runs(rows.begin(), rows.end(), std::less());
    rows.push_back(kNoRow);
    return rows;
  }

  // Notes what lies on the call's track between the row `from` and the call.
  void add_lead_up(const Track& track, Row from, HostCall& call) const {
    int64_t profiler_ns = 0;
    for (Row row = std::max(from, track.begin); row <= call.slice; ++row) {
      if (partition_.is_outlier(row)) continue;
      profiler_ns += cost_.of(slices_.kind[row]);
      if (row > track.begin && slices_.ts[row] - slices_.ts[row - 1] >= kLongPause && is_silent_before(row))
        call.follows_silence = true;
    }
    call.profiler_ns = static_cast<uint32_t>(std::min<int64_t>(profiler_ns, UINT32_MAX));
  }

  bool is_silent_before(Row row) const {
    Row before = row - 1;
    for (; before != kNoRow && before != slices_.parent[row]; before = slices_.parent[before]) {
      if (slices_.ts[row] - (slices_.ts[before] + slices_.dur[before]) < kLongPause) return false;
    }
    return true;
  }

  Row feeder_of(const DeviceTask& task) const {
    const Row origin = launches_.origin_of(task.work.slice);
    return origin != task.launch && &partition_.track_of(origin) != &partition_.track_of(task.launch)
               ? origin
               : kNoRow;
  }

  const Partition& partition_;
  const Slices& slices_;
  const Launches& launches_;
  const ProfilerCost& cost_;

  std::span<const DeviceTask> tasks_;
  SharedByString<CallRole> roles_;
  // Both are in order, and end with kNoRow.
  Buffer<Row> blocking_;
  Buffer<Row> feeders_;
};

// A thread that launches nothing, such as a watchdog, holds nothing up.
void assign_lines(HostCalls& host, size_t tracks) {
  struct Thread {
    size_t launches = 0;
    size_t fed = 0;
    size_t turns = 0;
    bool has_other_calls = false;
  };
  std::vector<Thread> threads(tracks);
  uint32_t last = UINT32_MAX;
  for (const HostCall& call : host.calls) {
    Thread& thread = threads[call.track];
    if (call.end_task == call.first_task && !call.is_feeder) {
      thread.has_other_calls = true;
      continue;
    }
    ++thread.launches;
    if (call.feeder != kNoRow) {
      ++thread.fed;
    } else if (std::exchange(last, call.track) != call.track) {
      ++thread.turns;
    }
  }
  const auto is_fed = [](const Thread& thread) { return thread.fed > thread.launches / 2; };
  const auto busiest = std::ranges::max_element(
      threads, {}, [&](const Thread& thread) { return is_fed(thread) ? 0 : thread.launches; });
  constexpr size_t kShortestTurn = 4;
  for (const Thread& thread : threads) {
    const bool takes_turns = !is_fed(thread) && thread.launches >= kShortestTurn * thread.turns;
    if (thread.launches == 0) {
      host.line_of_track.push_back(kNoLine);
    } else {
      host.line_of_track.push_back(&thread == &*busiest || takes_turns ? kMainLine : host.lines++);
    }
  }
  if (std::ranges::any_of(
          threads, [](const Thread& thread) { return thread.launches == 0 && thread.has_other_calls; }))
    host.calls.erase_if([&](const HostCall& call) { return host.line_of_track[call.track] == kNoLine; });
  // Python's collector and the profiler stop every thread, and can have tracks of their own.
  std::erase_if(host.stalls, [&](const Stall& stall) {
    return host.line_of_track[stall.track] == kNoLine && stall.cause != Cause::garbage_collection &&
           stall.cause != Cause::profiler;
  });
  std::ranges::replace(host.line_of_track, kNoLine, kMainLine);
}

}  // namespace

HostCalls::HostCalls(const RankData& rank, const ProfilerCost& cost)
    : tasks(device_tasks(rank.partition, rank.launches)),
      launched_tasks(std::ranges::lower_bound(tasks, kNoRow, {}, &DeviceTask::launch) - tasks.begin()) {
  const Partition& partition = rank.partition;
  const HostScan scan(partition, rank.launches, cost, {tasks.data(), launched_tasks});
  calls =
      gather_from_pieces<HostCall>(partition.first_device_slice(), std::bind_front(&HostScan::scan, &scan));
  sort_runs(calls.begin(), calls.end(), [](const HostCall& a, const HostCall& b) { return a.time < b.time; });
  for (const auto& [time, slice, kind] : rank.stalls.all) {
    // A call that frees memory waits for the device first, so it is among the calls.
    if (const auto cause = cause_of(kind);
        cause && call_role_of(partition.strings[partition.slices.name[slice]]) != CallRole::free)
      stalls.push_back(
          {time, slice, static_cast<uint32_t>(&partition.track_of(slice) - partition.tracks.data()), *cause});
  }
  assign_lines(*this, partition.tracks.size());
}

}  // namespace accelscope::replay
