#include "profile/model/build.h"

#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <ranges>

#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/model/launch_counters.h"
#include "profile/model/link.h"
#include "profile/model/lost_kernels.h"
#include "profile/model/names/vendor_names.h"
#include "profile/model/nest.h"
#include "profile/model/repeating_steps.h"
#include "profile/model/step_marks.h"

namespace accelscope {
namespace {

// Rows grouped by owner (a track or a counter), with owners in display order and the empty ones left out.
struct Grouping {
  struct Group {
    uint32_t owner;
    Row begin;
    Row end;
  };
  std::vector<Group> groups;
  Buffer<Row> order;  // draft rows, in final order
};

template <class Rows, class OwnerOf, class OwnerLess>
Grouping group_rows(const Rows& rows, size_t owners, OwnerOf owner_of, OwnerLess owner_less) {
  if (rows.size() > limit::kRows) {
    throw LimitError(
        fmt::format("has more than {} events, which is the limit for one rank. Record a shorter time.",
                    format_count(limit::kRows)));
  }
  // A counting sort, in which each thread takes one part of the rows. Each part has a count for every owner.
  constexpr size_t kMostOwnersInParts = 10'000;
  const Cuts cuts = owners > kMostOwnersInParts ? Cuts{rows.size(), 1} : Cuts::parts(rows.size());
  const size_t parts = cuts.count;
  const auto start_of = [&](size_t part) { return static_cast<Row>(cuts[part]); };
  std::vector<std::vector<Row>> next(parts);
  std::vector<std::vector<uint32_t>> seen(parts);
  parallel_for(parts, [&](size_t part) {
    std::vector<Row> counts(owners);
    for (const auto& row : std::span(rows.data() + start_of(part), rows.data() + start_of(part + 1))) {
      if (counts[owner_of(row)]++ == 0) seen[part].push_back(owner_of(row));
    }
    next[part] = std::move(counts);
  });
  std::vector<uint32_t> used;
  std::vector<bool> is_used(owners);
  for (const uint32_t owner : seen | std::views::join) {
    if (!is_used[owner]) used.push_back(owner);
    is_used[owner] = true;
  }
  std::ranges::stable_sort(used, owner_less);

  Grouping grouping{{}, Buffer<Row>(rows.size())};
  Row end = 0;
  for (const uint32_t owner : used) {
    const Row begin = end;
    for (std::vector<Row>& counts : next) end += std::exchange(counts[owner], end);
    grouping.groups.push_back({owner, begin, end});
  }
  parallel_for(parts, [&](size_t part) {
    std::vector<Row> own = next[part];  // A copy lies on no cache line of another thread's.
    for (Row row = start_of(part), last = start_of(part + 1); row < last; ++row)
      grouping.order[own[owner_of(rows[row])]++] = row;
  });
  return grouping;
}

bool names_less(std::string_view a_outer, std::string_view a_inner, std::string_view b_outer,
                std::string_view b_inner) {
  return a_outer == b_outer ? natural_less(a_inner, b_inner) : natural_less(a_outer, b_outer);
}

// What has to be known about each distinct name, worked out once instead of once per slice.
class NameTraits {
 public:
  struct Traits {
    uint64_t hash = 0;
    bool is_step = false;
    GraphRole graph_role = GraphRole::none;
    std::atomic<Kind> kernel_kind = Kind::other;  // until a kernel has the name
  };

  NameTraits(const StringPool& strings, const KernelRule& rule)
      : strings_(strings), rule_(rule), traits_(strings.size()) {
    for (StringId id = 0; id < strings.size(); ++id) {
      const std::string_view name = strings[id];
      traits_[id].hash = hash_text(name);
      traits_[id].is_step = name.starts_with(kStepMarker);
      traits_[id].graph_role = graph_role_of(name);
    }
  }

  const Traits& operator[](StringId id) const { return traits_[id]; }

  Kind kernel_kind(StringId id) {
    std::atomic<Kind>& kind = traits_[id].kernel_kind;
    if (kind == Kind::other) kind = rule_.classify(strings_[id]);
    return kind;
  }

 private:
  const StringPool& strings_;
  const KernelRule& rule_;
  std::vector<Traits> traits_;
};

// Whether the slices at time 0 are an artefact. Kineto writes 0 for a time that it could not get, and when
// times count from a base, 0 is too near the rest for the 30-day rule to catch. Other traces really begin at
// 0, perhaps with a long range such as the loading of a model.
bool is_clamped(int64_t end_of_slices_at_zero, int64_t first_other, int64_t last_other) {
  const int64_t length = last_other - first_other;
  return first_other - end_of_slices_at_zero > std::max(length, kMinuteNs) ||
         first_other > std::max(length, 60 * kMinuteNs);
}

// Narrows the draft's time range to the events near the median start. Events at 0 are left out of the median,
// because there can be many.
void exclude_outliers(Draft& draft) {
  Buffer<int64_t> starts;
  for (const SliceDraft& slice : draft.slices) {
    if (slice.ts != 0) starts.push_back(slice.ts);
  }
  if (starts.empty()) starts.push_back(0);
  int64_t* middle = starts.begin() + (starts.size() / 2);
  std::nth_element(starts.begin(), middle, starts.end());
  const int64_t median = *middle;

  int64_t first = median;
  int64_t last = median;
  std::optional<int64_t> end_of_slices_at_zero;
  for (const SliceDraft& slice : draft.slices) {
    if (slice.ts < median - kOutlierDistanceNs || slice.ts + slice.dur > median + kOutlierDistanceNs)
      continue;
    if (slice.ts == 0) {
      end_of_slices_at_zero = std::max(end_of_slices_at_zero.value_or(0), slice.dur);
    } else {
      first = std::min(first, slice.ts);
      last = std::max(last, slice.ts + slice.dur);
    }
  }
  if (end_of_slices_at_zero && !is_clamped(*end_of_slices_at_zero, first, last)) {
    first = std::min<int64_t>(first, 0);
    last = std::max(last, *end_of_slices_at_zero);
  }
  draft.info.first_ts = first;
  draft.info.last_ts = last;

  const int64_t outliers = std::ranges::count_if(
      draft.slices, [&](const SliceDraft& slice) { return slice.ts < first || slice.ts + slice.dur > last; });
  if (outliers > 0) {
    draft.problems.add(problem_kind::kTimeOutlier,
                       "an event lies more than 30 days from the rest, or at time 0 and far from them; "
                       "it stays a slice and is left out of totals",
                       std::nullopt, outliers);
  }
}

// One pass over all slices: kinds, time range and fingerprint.
void survey(Draft& draft, const KernelRule& rule) {
  NameTraits names(draft.strings, rule);

  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  uint64_t fingerprint = 0;
  std::mutex mutex;
  for_each_piece(draft.slices.size(), [&](size_t begin, size_t end) {
    int64_t own_first = INT64_MAX;
    int64_t own_last = INT64_MIN;
    uint64_t sum = 0;
    bool captures = false;
    bool replays = false;
    for (SliceDraft& slice : std::span(draft.slices.data() + begin, end - begin)) {
      const NameTraits::Traits& name = names[slice.name];
      if (slice.kind == Kind::compute) slice.kind = names.kernel_kind(slice.name);
      if (name.is_step && draft.tracks[slice.track].device == kHost) slice.kind = Kind::annotation;
      captures |= name.graph_role == GraphRole::begin_capture;
      replays |= name.graph_role == GraphRole::replay;
      own_first = std::min(own_first, slice.ts);
      own_last = std::max(own_last, slice.ts + slice.dur);
      sum += hash_number(static_cast<uint64_t>(slice.ts + draft.info.clock.base_ns),
                         name.hash + static_cast<uint64_t>(slice.dur));
    }
    const std::scoped_lock lock(mutex);
    draft.info.captures_graphs |= captures;
    draft.info.replays_graphs |= replays;
    first = std::min(first, own_first);
    last = std::max(last, own_last);
    fingerprint += sum;
  });
  for (const SampleDraft& sample : draft.samples) {
    fingerprint += hash_number(static_cast<uint64_t>(sample.ts), std::bit_cast<uint64_t>(sample.value));
    if (draft.slices.empty()) {
      first = std::min(first, sample.ts);
      last = std::max(last, sample.ts);
    }
  }
  for (const ReportedStep& step : draft.info.reported_steps)
    fingerprint += hash_number(step.compute, step.free);
  draft.info.fingerprint = fingerprint;
  if (first > last) return;
  draft.info.first_ts = first;
  draft.info.last_ts = last;
  if (!draft.slices.empty() && last - first > (first == 0 ? kMinuteNs : kOutlierDistanceNs))
    exclude_outliers(draft);
}

// Copies the drafts into columns in the given order, and returns where each draft row went.
Buffer<Row> fill_columns(const Draft& draft, const Buffer<Row>& order, bool has_args, Slices& out) {
  const size_t count = order.size();
  Buffer<int64_t> ts(count);
  Buffer<int64_t> dur(count);
  Buffer<StringId> name(count);
  Buffer<StringId> category(count);
  Buffer<Kind> kind(count);
  Buffer<ArgsId> args(has_args ? count : 0);
  Buffer<Row> final_row(count);
  for_each_piece(count, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const SliceDraft& slice = draft.slices[order[row]];
      ts[row] = slice.ts;
      dur[row] = slice.dur;
      name[row] = slice.name;
      category[row] = slice.category;
      kind[row] = slice.kind;
      if (has_args) args[row] = slice.args;
      final_row[order[row]] = static_cast<Row>(row);
    }
  });
  out.ts = std::move(ts);
  out.dur = std::move(dur);
  out.name = std::move(name);
  out.category = std::move(category);
  out.kind = std::move(kind);
  out.args = std::move(args);
  return final_row;
}

Placement build_slices(Draft& draft, Partition& partition) {
  Grouping grouping = group_rows(
      draft.slices, draft.tracks.size(), [](const SliceDraft& slice) -> uint32_t { return slice.track; },
      [&](uint32_t left, uint32_t right) {
        const TrackDraft& a = draft.tracks[left];
        const TrackDraft& b = draft.tracks[right];
        return a.device != b.device ? a.device < b.device : names_less(a.process, a.name, b.process, b.name);
      });
  parallel_for(grouping.groups.size(), [&](size_t index) {
    const Grouping::Group& group = grouping.groups[index];
    sort_runs(&grouping.order[group.begin], grouping.order.data() + group.end, [&](Row left, Row right) {
      const SliceDraft& a = draft.slices[left];
      const SliceDraft& b = draft.slices[right];
      return a.ts != b.ts ? a.ts < b.ts : a.dur > b.dur;
    });
  });

  Placement placement;
  placement.track.assign(draft.tracks.size(), Placement::kEmptyTrack);
  Buffer<Track> tracks;
  for (const auto& [owner, begin, end] : grouping.groups) {
    const TrackDraft& track = draft.tracks[owner];
    Clock clock;
    if (draft.device_clocks.contains(track.device)) clock = draft.device_clocks[track.device];
    clock.base_ns = draft.info.clock.base_ns;
    placement.track[owner] = static_cast<uint32_t>(tracks.size());
    tracks.push_back({clock, begin, end, track.device, draft.strings.intern(track.process),
                      draft.strings.intern(track.name)});
  }
  partition.tracks = std::move(tracks);
  placement.row = fill_columns(draft, grouping.order, !partition.args.blocks.empty(), partition.slices);
  draft.slices = {};
  grouping.order = {};

  nest(partition.tracks, partition.slices);
  return placement;
}

void build_counters(Draft& draft, Partition& partition) {
  Grouping grouping = group_rows(
      draft.samples, draft.counters.size(), [](const SampleDraft& sample) { return sample.counter; },
      [&](uint32_t left, uint32_t right) {
        const CounterTrackDraft& a = draft.counters[left];
        const CounterTrackDraft& b = draft.counters[right];
        // The launch counter tracks are optional, so they come last, where they shift no other track's id.
        const auto place = [](const CounterTrackDraft& counter) {
          return std::pair(counter.group == kLaunchGroup, counter.device);
        };
        return place(a) != place(b) ? place(a) < place(b) : names_less(a.group, a.name, b.group, b.name);
      });
  parallel_for(grouping.groups.size(), [&](size_t index) {
    const auto& [owner, begin, end] = grouping.groups[index];
    sort_runs(&grouping.order[begin], grouping.order.data() + end,
              [&](Row a, Row b) { return draft.samples[a].ts < draft.samples[b].ts; });
  });
  Buffer<CounterTrack> counters;
  for (const auto& [owner, begin, end] : grouping.groups) {
    const CounterTrackDraft& counter = draft.counters[owner];
    counters.push_back({begin, end, counter.device, draft.strings.intern(counter.group),
                        draft.strings.intern(counter.name), draft.strings.intern(counter.unit)});
  }
  Buffer<int64_t> ts(grouping.order.size());
  Buffer<double> value(grouping.order.size());
  for_each_piece(grouping.order.size(), [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      ts[row] = draft.samples[grouping.order[row]].ts;
      value[row] = draft.samples[grouping.order[row]].value;
    }
  });
  partition.counters = std::move(counters);
  partition.samples = {std::move(ts), std::move(value)};
}

void place_side_rows(Draft& draft, const Placement& placement, Partition& partition) {
  for (ExtraArgs& extra : draft.extra_args) extra.slice = placement.row[extra.slice];
  std::ranges::stable_sort(draft.extra_args, {}, &ExtraArgs::slice);
  partition.extra_args = std::move(draft.extra_args);

  for_each_piece(draft.details.size(), [&](size_t begin, size_t end) {
    for (DetailRow& detail : std::span(draft.details).subspan(begin, end - begin))
      detail.slice = placement.row[detail.slice];
  });
  sort_runs(draft.details.begin(), draft.details.end(),
            [](const DetailRow& a, const DetailRow& b) { return a.slice < b.slice; });
  partition.details = std::move(draft.details);

  for (Allocation& one : draft.allocations)
    one.slice = one.slice == kNoRow ? kNoRow : placement.row[one.slice];
  sort_runs(draft.allocations.begin(), draft.allocations.end(), [](const Allocation& a, const Allocation& b) {
    return std::pair(a.device, a.ts) < std::pair(b.device, b.ts);
  });
  partition.allocations = std::move(draft.allocations);
}

}  // namespace

Partition build_partition(Draft draft, const KernelRule& rule, const BuildOptions& options) {
  const log::Stage stage("build columns");
  Partition partition;
  partition.args = std::move(draft.args).freeze();
  survey(draft, rule);
  partition.steps = build_steps(draft, options.step_pattern);
  const Placement placement = build_slices(draft, partition);
  in_parallel({[&] { partition.flows = link_slices(draft, placement, partition); },
               [&] { place_side_rows(draft, placement, partition); }});
  partition.info = std::move(draft.info);
  if (options.with_launch_counters) add_launch_counters(partition, draft);
  build_counters(draft, partition);

  partition.strings = std::move(draft.strings).freeze();
  if (partition.steps.empty() && options.step_pattern.empty()) {
    partition.steps = repeating_steps(partition);
    if (!partition.steps.empty()) partition.info.facts.push_back({std::string(kStepsFact), "inferred"});
  }
  check_for_lost_kernels(partition, draft.problems);
  partition.info.problems = draft.problems.sorted();
  return partition;
}

}  // namespace accelscope
