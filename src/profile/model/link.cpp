#include "profile/model/link.h"

#include <bit>
#include <span>
#include <tuple>

#include "base/hash.h"
#include "base/sort.h"

namespace accelscope {
namespace {

// Gathers what `link(run, flows)` adds for each run of rows with equal keys.
template <class T, class Key, class Link>
Buffer<Flow> link_runs(const Buffer<T>& rows, Key key, Link link) {
  return gather_from_pieces<Flow>(rows.size(), [&](size_t begin, size_t end, Buffer<Flow>& flows) {
    Link own = link;
    while (begin > 0 && begin < end && rows[begin].*key == rows[begin - 1].*key) ++begin;
    for (const T* first = rows.data() + begin; first < rows.data() + end;) {
      const T* last = std::find_if(first, rows.end(), [&](const T& row) { return row.*key != first->*key; });
      if (last - first > 1) own(std::span(first, last), flows);
      first = last;
    }
  });
}

struct CorrelationLinker {
  void operator()(std::span<const Correlation> group, Buffer<Flow>& flows) {
    link_from(group, Kind::call, FlowKind::launch, flows);
    link_from(group, Kind::op, FlowKind::dispatch, flows);
  }

  void link_from(std::span<const Correlation> group, Kind source_kind, FlowKind flow_kind,
                 Buffer<Flow>& flows) {
    const auto start_of = [&](Row row) { return slices.ts[row]; };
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
      const auto later =
          std::ranges::upper_bound(sources.begin() + 1, sources.end(), start_of(member.slice), {}, start_of);
      flows.emplace_back(*(later - 1), member.slice, flow_kind);
    }
  }

  const Slices& slices;
  Row first_device_row;
  std::vector<Row> sources;
};

Buffer<Flow> link_correlations(Buffer<Correlation> members, const Placement& placement,
                               const Partition& partition) {
  for_each_piece(members.size(), [&](size_t begin, size_t end) {
    for (size_t at = begin; at < end; ++at) members[at].slice = placement.row[members[at].slice];
  });
  sort_runs(members.begin(), members.end(),
            [](const Correlation& a, const Correlation& b) { return a.id < b.id; });

  return link_runs(members, &Correlation::id,
                   CorrelationLinker{partition.slices, partition.first_device_slice()});
}

// Points come nearly in order on each track, so the search starts `near` the last one.
Row bind(const FlowPoint& point, const Placement& placement, const Partition& partition, size_t& near) {
  if (point.binding == FlowPoint::Binding::given_slice) return placement.row[point.target];
  if (placement.track[point.target] == Placement::kEmptyTrack) return kNoRow;
  const Track& track = partition.tracks[placement.track[point.target]];
  const Slices& slices = partition.slices;
  const std::span<const int64_t> starts = slices.ts.subspan(track.begin, track.end - track.begin);
  const bool takes_next = point.binding == FlowPoint::Binding::next_slice;
  const int64_t time = takes_next ? point.ts - 1 : point.ts;
  near = partition_point_near(starts, near, [&](int64_t start) { return start <= time; }) - starts.data();
  const auto later = static_cast<Row>(track.begin + near);
  if (takes_next) return later == track.end ? kNoRow : later;
  Row row = later == track.begin ? kNoRow : later - 1;
  while (row != kNoRow && slices.ts[row] + slices.dur[row] < point.ts) row = slices.parent[row];
  return row;
}

Buffer<Flow> link_points(Buffer<FlowPoint> points, const Placement& placement, const Partition& partition) {
  using Role = FlowPoint::Role;
  for_each_piece(points.size(), [&](size_t begin, size_t end) {
    std::vector<size_t> near(64);  // by track
    for (FlowPoint& point : std::span(points).subspan(begin, end - begin))
      point.target = bind(point, placement, partition, near[point.target % near.size()]);
  });
  // Only a key's points need to lie together.
  const size_t buckets = std::bit_floor(std::clamp<size_t>(points.size() / 16, 1, 4096));
  const auto order = [](const FlowPoint& p) { return std::tie(p.key, p.ts, p.role, p.target, p.kind); };
  points = sorted_by_buckets(
      std::move(points), buckets, [&](const FlowPoint& p) { return hash_number(p.key, 0) & (buckets - 1); },
      [&](const FlowPoint& a, const FlowPoint& b) { return order(a) < order(b); });

  return link_runs(points, &FlowPoint::key, [](std::span<const FlowPoint> chain, Buffer<Flow>& flows) {
    // Clocks differ, so an end can seem to precede its only start.
    const bool has_one_start = std::ranges::count(chain, Role::start, &FlowPoint::role) == 1;
    Row from = has_one_start ? std::ranges::find(chain, Role::start, &FlowPoint::role)->target : kNoRow;

    for (const FlowPoint& point : chain) {
      if (point.role != Role::start && from != kNoRow && point.target != kNoRow && point.target != from) {
        flows.push_back({from, point.target, point.kind});
      }
      if (point.role == Role::start ? !has_one_start : point.role == Role::step && point.target != kNoRow)
        from = point.target;
    }
  });
}

}  // namespace

Buffer<Flow> link_slices(Draft& draft, const Placement& placement, const Partition& partition) {
  Buffer<Flow> flows;
  Buffer<Flow> of_points;
  in_parallel({[&] { flows = link_correlations(std::move(draft.correlations), placement, partition); },
               [&] { of_points = link_points(std::move(draft.flow_points), placement, partition); }});
  if (flows.size() < of_points.size()) std::swap(flows, of_points);
  flows.append(std::exchange(of_points, {}));

  constexpr unsigned kBucketBits = 8;
  const auto key = [](const Flow& flow) { return std::tuple(flow.from, flow.to, flow.kind); };
  flows = sorted_by_buckets(
      std::move(flows), (partition.slices.size() >> kBucketBits) + 1,
      [](const Flow& flow) { return flow.from >> kBucketBits; },
      [&](const Flow& a, const Flow& b) { return key(a) < key(b); });
  flows.resize(flows.size() - std::ranges::unique(flows, {}, key).size());
  return flows;
}

}  // namespace accelscope
