#include "query/timeline/device_strip.h"

namespace accelscope {

DeviceStrip::DeviceStrip(const DeviceWork& device, int64_t zero) : device_(device.device) {
  VarintWriter stretches;
  Buffer<Checkpoint> checkpoints;
  Buffer<int64_t> checkpoint_times;
  Parts total{};
  size_t stored = 0;
  const auto store = [&](size_t part, Interval time) {
    constexpr size_t kStretchesPerCheckpoint = 32;
    if (stored++ % kStretchesPerCheckpoint == 0) {
      checkpoints.push_back({total, stretches.bytes()});
      checkpoint_times.push_back(time.start);
    }
    stretches.append((static_cast<uint64_t>(time.length()) << 2U) | part);
    total[part] += time.length();
    if (time.length() > longest_[part].length()) longest_[part] = time;
  };

  const int64_t start = device.work.empty() ? 0 : device.work[0].time.start - zero;
  std::array<int64_t, 4> runs_until{start, start, start, INT64_MAX};
  size_t open_part = 0;
  Interval open{start, start};
  const auto advance_to = [&](int64_t time) {
    for (size_t part = 0; open.end < time; ++part) {
      if (runs_until[part] <= open.end) continue;
      if (part != open_part) {
        store(open_part, open);
        open_part = part;
        open.start = open.end;
      }
      open.end = std::min(time, runs_until[part]);
    }
  };
  for (const Work& work : device.work) {
    advance_to(work.time.start - zero);
    int64_t& until = runs_until[static_cast<size_t>(work.kind)];
    until = std::max(until, work.time.end - zero);
  }
  advance_to(std::max({runs_until[0], runs_until[1], runs_until[2]}));
  store(open_part, open);
  stretches_ = stretches.finish();
  checkpoints_ = std::move(checkpoints);
  checkpoint_times_ = std::move(checkpoint_times);
}

std::vector<DeviceStrip::Parts> DeviceStrip::draw(const Window& window) const {
  std::vector<Parts> buckets(static_cast<size_t>(window.buckets));

  // Finding all the checkpoints first lets them be fetched while others are in use.
  std::vector<size_t> checkpoint_of(buckets.size() + 1);
  size_t later = 1;
  for (size_t edge = 0; edge < checkpoint_of.size(); ++edge) {
    const int64_t time = window.edge(static_cast<int64_t>(edge));
    later = gallop(checkpoint_times_, later, [&](int64_t start) { return start <= time; });
    checkpoint_of[edge] = later - 1;
    __builtin_prefetch(&checkpoints_[later - 1]);
  }

  size_t checkpoint = SIZE_MAX;
  Parts passed{};
  int64_t now = 0;
  size_t offset = 0;
  const auto parts_before = [&](size_t edge) {
    stretches_.prefetch(checkpoints_[checkpoint_of[std::min(edge + 4, buckets.size())]].offset);
    if (std::exchange(checkpoint, checkpoint_of[edge]) != checkpoint_of[edge]) {
      passed = checkpoints_[checkpoint].before;
      offset = checkpoints_[checkpoint].offset;
      now = checkpoint_times_[checkpoint];
    }
    for (const int64_t time = window.edge(static_cast<int64_t>(edge));
         now < time && offset < stretches_.bytes();) {
      size_t next = offset;
      const uint64_t stretch = stretches_.take(next);
      const auto length = static_cast<int64_t>(stretch >> 2U);
      if (now + length > time) {
        Parts parts = passed;
        parts[stretch & 3U] += time - now;
        return parts;
      }
      passed[stretch & 3U] += length;
      now += length;
      offset = next;
    }
    return passed;
  };
  Parts before{};
  for (size_t edge = 0; edge <= buckets.size(); ++edge) {
    const Parts after = parts_before(edge);
    if (edge > 0) std::ranges::transform(after, before, buckets[edge - 1].begin(), std::minus());
    before = after;
  }
  return buckets;
}

}  // namespace accelscope
