#include "profile/analysis/core/rank/backlog.h"

#include <numeric>

#include "base/pieces.h"

namespace accelscope {

// A stream runs its work in the order of launch. So the backlog is what comes before the stream's first known
// launch:
//
//   host      |launch A  launch B
//   stream 7  |[ ? ][ ? ][ ? ][ A ][ B ]
std::vector<Row> find_backlog(const Partition& partition, const Launches& launches,
                              const DeviceWork& device) {
  const auto is_launched = [&](const Work& work) { return launches.origin_of(work.slice) != kNoRow; };
  const std::span<const Work> all = device.work;
  const std::vector<size_t> counts = Cuts::pieces(all.size()).map([&](size_t begin, size_t end) -> size_t {
    return std::ranges::count_if(all.subspan(begin, end - begin), is_launched);
  });
  const size_t launched = std::reduce(counts.begin(), counts.end());
  if (launched == 0 || launched == device.work.size()) return {};

  struct Stream {
    std::vector<Work> head;
    bool has_launch = false;
  };
  std::vector<Stream> streams;
  const Slices& slices = partition.slices;
  for (const Track& track : std::ranges::equal_range(partition.tracks, device.device, {}, &Track::device)) {
    Stream& stream = streams.emplace_back();
    for (Row row = track.begin; row < track.end && !stream.has_launch; ++row) {
      if (!is_work(slices.kind[row]) || partition.is_outlier(row)) continue;
      stream.has_launch = launches.origin_of(row) != kNoRow;
      if (!stream.has_launch) stream.head.push_back({time_of(slices, track, row), row, slices.kind[row]});
    }
  }
  int64_t drained = std::ranges::find_if(device.work, is_launched)->time.start;
  for (const Stream& stream : streams) {
    if (stream.has_launch && !stream.head.empty()) drained = std::max(drained, stream.head.back().time.end);
  }
  std::vector<Work> backlog;
  for (const Stream& stream : streams) {
    // A stream with no known launch that is still starting work after the others' backlog has drained is no
    // backlog: it is fed by calls that the profiler does not see.
    if (!stream.head.empty() && (stream.has_launch || stream.head.back().time.start < drained))
      backlog.insert(backlog.end(), stream.head.begin(), stream.head.end());
  }
  std::ranges::sort(backlog, {}, [](const Work& work) { return work.time.start; });

  // A real backlog runs back to back and is not many times as long as the capture. And if much other work
  // lacks a launch too, a missing launch proves nothing.
  const Breakdown time = measure(backlog);
  const size_t unexplained = device.work.size() - launched - backlog.size();
  if (time.idle > time.span / 2 || backlog.size() > 10 * launched || 10 * unexplained > launched) return {};
  std::vector<Row> rows;
  rows.reserve(backlog.size());
  for (const Work& work : backlog) rows.push_back(work.slice);
  return rows;
}

}  // namespace accelscope
