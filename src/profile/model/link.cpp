#include "profile/model/link.h"

#include <array>

#include <span>
#include <tuple>

#include "base/parallel.h"
#include "base/sort.h"

namespace accelscope {
namespace {

// Splits `rows` into runs with equal keys.
template <class T, class Key, class Visit>
void for_each_run(Buffer<T>& rows, Key key, Visit visit) {
  for (T* begin = rows.begin(); begin != rows.end();) {
    T* end = std::find_if(begin, rows.end(), [&](const T& row) { return row.*key != begin->*key; });
    visit(std::span(begin, end));
    begin = end;
  }
}

Buffer<Flow> link_correlations(Buffer<Correlation> members, const Placement& placement,
                               const Partition& partition, int threads) {
  const Slices& slices = partition.slices;
  const Row first_device_row = partition.first_device_slice();

  for (Correlation& member : members) member.slice = placement.row[member.slice];
  sort_runs(
      members.begin(), members.end(), [](const Correlation& a, const Correlation& b) { return a.id < b.id; },
      threads);

  Buffer<Flow> flows;
  std::vector<Row> sources;
  const auto start_of = [&](Row row) { return slices.ts[row]; };
  const auto link_from = [&](std::span<const Correlation> group, Kind source_kind, FlowKind flow_kind) {
    sources.clear();
    for (const Correlation& member : group) {
      if (slices.kind[member.slice] == source_kind) sources.push_back(member.slice);
    }
    if (sources.empty()) return;
    if (sources.size() > 1) std::ranges::stable_sort(sources, {}, start_of);
    for (const Correlation& member : group) {
      if (member.slice < first_device_row) continue;
      // If an id is reused, the latest call before the work launched it. With a skewed device clock no call
      // may come before the work, and the first call is taken.
      const auto later = std::ranges::upper_bound(sources, start_of(member.slice), {}, start_of);
      flows.push_back({later == sources.begin() ? *later : *(later - 1), member.slice, flow_kind});
    }
  };
  for_each_run(members, &Correlation::id, [&](std::span<const Correlation> group) {
    if (group.size() < 2) return;
    link_from(group, Kind::call, FlowKind::launch);
    link_from(group, Kind::op, FlowKind::dispatch);
  });
  return flows;
}

// The first of the times that is later than `time`. Points come nearly in order on each track, so the search
// starts from the last one's row, which saves the cache misses of a search through the whole track.
const int64_t* first_later(const int64_t* first, const int64_t* last, const int64_t* near, int64_t time) {
  const int64_t* low = std::clamp(near, first, last);
  const int64_t* high = low;
  for (ptrdiff_t step = 8; low != first && *(low - 1) > time; step *= 8) low -= std::min(step, low - first);
  for (ptrdiff_t step = 8; high != last && *high <= time; step *= 8) high += std::min(step, last - high);
  return std::upper_bound(low, high, time);
}

Row bind(const FlowPoint& point, const Placement& placement, const Partition& partition,
         const int64_t*& near) {
  if (point.binding == FlowPoint::Binding::given_slice) return placement.row[point.target];
  if (placement.track[point.target] == Placement::kEmptyTrack) return kNoRow;
  const Track& track = partition.tracks[placement.track[point.target]];
  const Slices& slices = partition.slices;
  const int64_t* first = slices.ts.data() + track.begin;
  const int64_t* last = slices.ts.data() + track.end;

  if (point.binding == FlowPoint::Binding::next_slice) {
    const int64_t* next = near = first_later(first, last, near, point.ts - 1);
    return next == last ? kNoRow : static_cast<Row>(next - slices.ts.data());
  }
  const int64_t* later = near = first_later(first, last, near, point.ts);
  Row row = later == first ? kNoRow : static_cast<Row>(later - slices.ts.data() - 1);
  while (row != kNoRow && slices.ts[row] + slices.dur[row] < point.ts) row = slices.parent[row];
  return row;
}

Buffer<Flow> link_points(Buffer<FlowPoint> points, const Placement& placement, const Partition& partition,
                         int threads) {
  using Role = FlowPoint::Role;
  for_each_piece(threads, points.size(), [&](size_t begin, size_t end) {
    std::vector<const int64_t*> near(64, partition.slices.ts.data());  // by track
    for (FlowPoint& point : std::span(points).subspan(begin, end - begin))
      point.target = bind(point, placement, partition, near[point.target % near.size()]);
  });
  // Only a key's points need to lie together, so its lowest bit splits the sorting in two.
  FlowPoint* const odd =
      std::ranges::partition(points, [](const FlowPoint& p) { return p.key % 2 == 0; }).begin();
  const std::array halves{std::span(points.begin(), odd), std::span(odd, points.end())};
  parallel_for(threads, halves.size(), [&](size_t half) {
    std::ranges::sort(halves.at(half), {},
                      [](const FlowPoint& p) { return std::tie(p.key, p.ts, p.role, p.target); });
  });

  Buffer<Flow> flows;
  for_each_run(points, &FlowPoint::key, [&](std::span<FlowPoint> chain) {
    // Clocks differ, so an end can seem to precede its only start.
    if (std::ranges::count(chain, Role::start, &FlowPoint::role) == 1) {
      const auto start = std::ranges::find(chain, Role::start, &FlowPoint::role);
      std::rotate(chain.begin(), start, start + 1);
    }
    Row from = kNoRow;
    for (const FlowPoint& point : chain) {
      if (point.role != Role::start && from != kNoRow && point.target != kNoRow && point.target != from) {
        flows.push_back({from, point.target, point.kind});
      }
      if (point.role == Role::start || (point.role == Role::step && point.target != kNoRow))
        from = point.target;
    }
  });
  return flows;
}

}  // namespace

Buffer<Flow> link_slices(Draft& draft, const Placement& placement, const Partition& partition, int threads) {
  std::array<Buffer<Flow>, 2> halves;
  parallel_for(threads, halves.size(), [&](size_t half) {
    halves[half] = half == 0 ? link_correlations(std::move(draft.correlations), placement, partition, threads)
                             : link_points(std::move(draft.flow_points), placement, partition, threads);
  });

  // Launches alternate between threads, which is the worst case for sort_runs. A counting sort on the high
  // bits of the source row first leaves the flows nearly sorted.
  constexpr unsigned kNeighbourhoodBits = 8;
  std::vector<size_t> next((partition.slices.size() >> kNeighbourhoodBits) + 1);
  for (const Buffer<Flow>& half : halves) {
    for (const Flow& flow : half) ++next[flow.from >> kNeighbourhoodBits];
  }
  size_t start = 0;
  for (size_t& count : next) start += std::exchange(count, start);
  Buffer<Flow> flows(halves[0].size() + halves[1].size());
  for (const Buffer<Flow>& half : halves) {
    for (const Flow& flow : half) flows[next[flow.from >> kNeighbourhoodBits]++] = flow;
  }
  const auto key = [](const Flow& flow) { return std::tuple(flow.from, flow.to, flow.kind); };
  sort_runs(
      flows.begin(), flows.end(), [&](const Flow& a, const Flow& b) { return key(a) < key(b); }, threads);
  flows.resize(flows.size() - std::ranges::unique(flows, {}, key).size());
  return flows;
}

}  // namespace accelscope
