#include "query/timeline/device_strip.h"

#include "query/timeline/varints.h"

namespace accelscope {

DeviceStrip::DeviceStrip(const DeviceWork& device, int64_t zero) : device_(device.device) {
  if (device.work.empty()) return;
  const int64_t start = device.work[0].time.start - zero;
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
}

void DeviceStrip::store(size_t part, Interval time) {
  constexpr size_t kStretchesPerCheckpoint = 64;
  if (stored_++ % kStretchesPerCheckpoint == 0)
    checkpoints_.push_back({time.start, total_, stretches_.size()});
  append_varint(stretches_, (static_cast<uint64_t>(time.length()) << 2U) | part);
  total_[part] += time.length();
  if (time.length() > longest_[part].length()) longest_[part] = time;
}

std::vector<DeviceStrip::Parts> DeviceStrip::draw(const Window& window) const {
  std::vector<Parts> buckets(static_cast<size_t>(window.buckets));
  if (checkpoints_.empty()) return buckets;
  Checkpoint at = checkpoints_[0];
  size_t next_checkpoint = 0;
  const auto parts_before = [&](int64_t time) {
    const size_t later = gallop(std::span(checkpoints_), next_checkpoint,
                                [&](const Checkpoint& checkpoint) { return checkpoint.time <= time; });
    if (std::exchange(next_checkpoint, later) != later) at = checkpoints_[later - 1];
    while (at.time < time && at.offset < stretches_.size()) {
      const uint8_t* next = &stretches_[at.offset];
      const uint64_t stretch = take_varint(next);
      const auto length = static_cast<int64_t>(stretch >> 2U);
      if (at.time + length > time) {
        Parts parts = at.before;
        parts[stretch & 3U] += time - at.time;
        return parts;
      }
      at.before[stretch & 3U] += length;
      at.time += length;
      at.offset = static_cast<size_t>(next - stretches_.data());
    }
    return at.before;
  };
  Parts before = parts_before(window.start);
  for (int64_t bucket = 0; bucket < window.buckets; ++bucket) {
    const Parts after = parts_before(window.edge(bucket + 1));
    std::ranges::transform(after, before, buckets[bucket].begin(), std::minus());
    before = after;
  }
  return buckets;
}

}  // namespace accelscope
