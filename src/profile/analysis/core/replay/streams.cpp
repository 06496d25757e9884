#include "profile/analysis/core/replay/streams.h"

namespace accelscope::replay {

void Streams::add(uint32_t stream, Moment end, uint32_t launch, bool is_collective) {
  Buffer<Entry>& entries = streams_[stream].entries;
  entries.emplace_back(end, stream, static_cast<uint32_t>(entries.size()), launch, is_collective);
  if (!recent_.empty() && recent_[0] == stream) return;

  // Only recent streams are searched, so that a profile with thousands of them takes linear time.
  constexpr size_t kMostRecent = 64;
  std::erase(recent_, stream);
  recent_.insert(recent_.begin(), stream);
  if (recent_.size() > kMostRecent) recent_.pop_back();
}

const Streams::Entry* Streams::last_to_end_on(uint32_t stream, int64_t time) const {
  const Buffer<Entry>& entries = streams_[stream].entries;
  if (last_of(stream)->end.time <= time) return last_of(stream);
  const Entry* later =
      std::ranges::partition_point(entries, [&](const Entry& one) { return one.end.time <= time; });
  return later == entries.begin() ? nullptr : later - 1;
}

const Streams::Entry* Streams::last_to_end(int64_t time, uint32_t except) const {
  const Entry* last = nullptr;
  for (const uint32_t stream : recent_) {
    const Entry* one = stream == except ? nullptr : last_to_end_on(stream, time);
    if (one != nullptr && (last == nullptr || one->end.time > last->end.time)) last = one;
  }
  return last;
}

void Streams::resolve_waits(uint32_t stream, size_t count, int64_t start, std::vector<Entry>& awaited) {
  const size_t first = awaited.size();
  const Entry* own = last_of(stream);
  std::map<uint32_t, uint32_t>& done = streams_[stream].awaited;
  for (const uint32_t other : recent_) {
    const Entry* one = other == stream ? nullptr : last_to_end_on(other, start);
    if (one == nullptr || one->position < done[other]) continue;
    // A stream that is still busy with kernels was not what held this one.
    if (one != last_of(other) && !one->is_collective) continue;
    // To prefetch, a job launches the next collective and then waits for the one before it.
    const bool is_prefetched = count == 1 && one->is_collective && one->position == done[other] + 1 &&
                               own != nullptr && one->launch > own->launch &&
                               start - one->end.time > kLongestStartDelay;
    awaited.push_back(is_prefetched ? *(one - 1) : *one);
  }
  std::sort(awaited.begin() + static_cast<ptrdiff_t>(first), awaited.end(),
            [](const Entry& a, const Entry& b) {
              return std::pair(a.end.time, a.stream) > std::pair(b.end.time, b.stream);
            });
  awaited.resize(std::min(awaited.size(), first + count));
  for (const Entry& one : std::span(awaited).subspan(first)) done[one.stream] = one.position + 1;
}

}  // namespace accelscope::replay
