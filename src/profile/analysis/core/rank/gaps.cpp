#include "profile/analysis/core/rank/gaps.h"

#include <numeric>

#include "base/sort.h"
#include "profile/model/lost_kernels.h"

namespace accelscope {
namespace {

// HTA's bound: a longer gap is not what a device needs between two kernels.
constexpr int64_t kLongestKernelGap = 30'000;

// What a synchronising call takes when there is nothing to wait for.
constexpr int64_t kIdleSynchronisation = 10'000;

// Even then the device idles until the next launch reaches it. A profiler that slows the host hides the wait,
// but not this.
constexpr int64_t kRestartAfterSynchronisation = 50'000;

// Walks a set forwards, for times that only grow.
class SetCursor {
 public:
  explicit SetCursor(const IntervalSet& set) : rest_(set.intervals()) {}

  int64_t overlap_with(Interval time) {
    while (!rest_.empty() && rest_.front().end <= time.start) rest_ = rest_.subspan(1);
    int64_t overlap = 0;
    for (size_t at = 0; at < rest_.size() && rest_[at].start < time.end; ++at)
      overlap += std::min(time.end, rest_[at].end) - std::max(time.start, rest_[at].start);
    return overlap;
  }

 private:
  std::span<const Interval> rest_;
};

// Gives each gap its cause, as far as the work before and after it shows. Every fault of the host is
// `host-late` at first.
class GapExplainer {
 public:
  GapExplainer(const Partition& partition, const Launches& launches, const HostStalls& stalls)
      : partition_(partition),
        slices_(partition.slices),
        launches_(launches),
        synchronisations_(stalls.synchronising.intervals()),
        lost_launches_(stalls.lost_launches) {}

  void explain(const Work& before, const Work& after, Gap& gap) const {
    const Interval time = gap.time;
    const Row call = launches_.call_of(after.slice);
    if (const Row origin = launches_.origin_of(after.slice); origin != kNoRow) {
      const Interval launching = host_time(call != kNoRow ? call : origin);
      if (holds_lost_kernels(before, launching.start)) return;
      const bool is_slow_call =
          call != kNoRow && std::min(launching.end, time.end) - time.start > kLongestKernelGap;
      if (launching.start > time.start || is_slow_call) {
        gap.activity = activity_during(partition_, time, origin);
        gap.blamed = time.length();
        if (!waits_for_unrecorded_work(time)) gap.cause = IdleCause::host_late;
        return;
      }
    }
    if (time.length() < kLongestKernelGap) {
      gap.cause = IdleCause::kernel_gap;
      gap.is_before_tiny_kernel = after.kind == Kind::compute && after.time.length() < kTinyKernelNs;
    } else if (waited_for_stream(before, after)) {
      gap.cause = IdleCause::stream_wait;
    }
  }

 private:
  Interval host_time(Row row) const {
    const Clock& clock = partition_.info.clock;
    return {clock(slices_.ts[row]), clock(slices_.ts[row] + slices_.dur[row])};
  }

  // Kernels that were not recorded were launched between the work before the gap and the work after it.
  bool holds_lost_kernels(const Work& before, int64_t next_launch) const {
    if (lost_launches_.empty()) return false;
    const Row call = launches_.call_of(before.slice);
    const auto lost =
        std::ranges::lower_bound(lost_launches_, call == kNoRow ? before.time.start : host_time(call).start);
    return lost != lost_launches_.end() && *lost < next_launch;
  }

  // One synchronising call outlasts the recorded work by far, so the device is busy with something else.
  bool waits_for_unrecorded_work(Interval gap) const {
    constexpr int64_t kLongestWakeUp = 10'000'000;
    if (gap.length() < kLongestWakeUp) return false;
    const auto call =
        std::ranges::upper_bound(synchronisations_, gap.start + (gap.length() / 10), {}, &Interval::end);
    return call != synchronisations_.end() &&
           std::min(call->end, gap.end) - std::max(call->start, gap.start) > gap.length() / 10 * 9;
  }

  // Work that was queued and started only after another stream's ended, or that follows a recorded wait.
  bool waited_for_stream(const Work& before, const Work& after) const {
    const Track& track = partition_.track_of(after.slice);
    if (after.slice > track.begin && slices_.kind[after.slice - 1] == Kind::wait) return true;
    return launches_.origin_of(after.slice) != kNoRow && &partition_.track_of(before.slice) != &track;
  }

  const Partition& partition_;
  const Slices& slices_;
  const Launches& launches_;
  std::span<const Interval> synchronisations_;
  std::span<const int64_t> lost_launches_;
};

// Shares out the gaps that are the host's fault. They must come in order.
class HostBlame {
 public:
  HostBlame(const HostStalls& stalls, const IntervalSet& only_communicating)
      : synchronisations_(stalls.synchronising.intervals()),
        only_communicating_(only_communicating),
        stalls_{{{IdleCause::profiler, SetCursor(stalls.profiling)},
                 {IdleCause::compilation, SetCursor(stalls.compiling)},
                 {IdleCause::garbage_collection, SetCursor(stalls.collecting_garbage)},
                 {IdleCause::allocator, SetCursor(stalls.allocating)},
                 {IdleCause::data_loader, SetCursor(stalls.loading_data)}}} {}

  // Had the host not waited for the device, it would be that much further ahead. So lateness is put down to
  // synchronisation until the time spent waiting is used up. A wait for a collective does not count: it is a
  // wait for the other ranks.
  void share_out(Gap& gap, IdleTimes& idle) {
    const Interval time = gap.time;
    int64_t restarts = 0;
    for (; !synchronisations_.empty() && synchronisations_.front().end <= time.end;
         synchronisations_ = synchronisations_.subspan(1)) {
      const Interval call = synchronisations_.front();
      lead_lost_ +=
          std::max<int64_t>(0, call.length() - kIdleSynchronisation - only_communicating_.overlap_with(call));
      if (call.end >= time.start) restarts += kRestartAfterSynchronisation;
    }

    int64_t left = time.length();
    int64_t largest = 0;
    const auto blame = [&](IdleCause cause, int64_t most) {
      const int64_t ns = std::min(left, most);
      if (ns > 0) idle[cause].add(ns, time, gap.next);
      if (ns > std::exchange(largest, std::max(largest, ns))) gap.cause = cause;
      gap.blamed = largest;
      left -= ns;
      return ns;
    };
    for (auto& [cause, cursor] : stalls_) blame(cause, cursor.overlap_with(time));
    lead_lost_ -= std::min(lead_lost_, blame(IdleCause::synchronisation, lead_lost_ + restarts));
    blame(IdleCause::host_late, left);
  }

 private:
  std::span<const Interval> synchronisations_;
  SetCursor only_communicating_;
  std::array<std::pair<IdleCause, SetCursor>, 5> stalls_;
  int64_t lead_lost_ = 0;
};

Buffer<Gap> find_gaps(const GapExplainer& explainer, std::span<const Work> sorted_work) {
  const auto later = [](const Work* a, const Work* b) { return b->time.end > a->time.end ? b : a; };
  const Cuts cuts = Cuts::pieces(sorted_work.size());
  // The work that ends last, in each piece and then up to its end.
  std::vector<const Work*> lasts = cuts.map([&](size_t begin, size_t end) {
    return &*std::ranges::max_element(sorted_work.subspan(begin, end - begin), {},
                                      [](const Work& work) { return work.time.end; });
  });
  std::partial_sum(lasts.begin(), lasts.end(), lasts.begin(), later);
  return gather_from_pieces<Gap>(sorted_work.size(), [&](size_t begin, size_t end, Buffer<Gap>& gaps) {
    const Work* last = begin == 0 ? sorted_work.data() : lasts[cuts.index_at(begin) - 1];
    for (const Work& work : sorted_work.subspan(begin, end - begin)) {
      if (work.time.start > last->time.end) {
        gaps.emplace_back(Interval{last->time.end, work.time.start}, work.slice);
        explainer.explain(*last, work, gaps.back());
      }
      last = later(last, &work);
    }
  });
}

}  // namespace

HostStalls::HostStalls(const Partition& partition) {
  const Slices& slices = partition.slices;
  const SharedByString<HostStall> by_name(partition.strings, host_stall_of);
  const auto stall_of = [&](Row row) {
    if (slices.kind[row] != Kind::overhead) return by_name[slices.name[row]];
    return is_profilers_own_work(partition.strings[slices.name[row]]) ? HostStall::profiling
                                                                      : HostStall::none;
  };
  all = gather_from_pieces<Stall>(partition.first_device_slice(), [&](size_t begin, size_t end, auto& found) {
    for (auto row = static_cast<Row>(begin); row < end; ++row) {
      const HostStall kind = stall_of(row);
      if (kind == HostStall::none || partition.is_outlier(row)) continue;
      const Clock& clock = partition.track_of(row).clock;
      found.push_back({{clock(slices.ts[row]), clock(slices.ts[row] + slices.dur[row])}, row, kind});
    }
  });
  sort_runs(all.begin(), all.end(),
            [](const Stall& a, const Stall& b) { return a.time.start < b.time.start; });
  const std::array<IntervalSet*, 7> by_kind{nullptr,     &synchronising, &loading_data, &collecting_garbage,
                                            &allocating, &compiling,     &profiling};
  for (const auto& [time, slice, kind] : all) by_kind.at(static_cast<size_t>(kind))->add(time);
  if (std::ranges::count(partition.info.problems, problem_kind::kMissingDeviceWork, &Problem::kind) == 0)
    return;
  for (const Row call : launches_of_lost_kernels(partition))
    lost_launches.push_back(partition.info.clock(slices.ts[call]));
}

Buffer<Gap> explain_gaps(const Partition& partition, const Launches& launches, const HostStalls& stalls,
                         std::span<const Work> sorted_work, const std::optional<IntervalSet>& within,
                         IdleTimes& idle) {
  IntervalSet only_communicating;
  Buffer<Gap> gaps;
  in_parallel({[&] {
                 if (stalls.synchronising.intervals().empty() ||
                     std::ranges::count(sorted_work, Kind::communication, &Work::kind) == 0)
                   return;
                 IntervalSet computing;
                 for (const Work& work : sorted_work)
                   (work.kind == Kind::communication ? only_communicating : computing).add(work.time);
                 only_communicating = only_communicating.minus(computing);
               },
               [&] { gaps = find_gaps(GapExplainer(partition, launches, stalls), sorted_work); }});

  // A gap that does not count still uses up the host's waits before it.
  const auto is_left_out = [&](const Gap& gap) { return within && !within->contains(gap.time.start); };
  HostBlame host(stalls, only_communicating);
  IdleTimes left_out;
  for (Gap& gap : gaps) {
    IdleTimes& times = is_left_out(gap) ? left_out : idle;
    if (gap.cause == IdleCause::host_late) {
      host.share_out(gap, times);
    } else {
      times[gap.cause].add(gap.time.length(), gap.time, gap.next);
    }
  }
  if (within) gaps.erase_if(is_left_out);
  return gaps;
}

Row activity_during(const Partition& partition, Interval time, Row origin) {
  const Slices& slices = partition.slices;
  const Track& track = partition.track_of(origin);
  const int64_t middle = time.start + (time.length() / 2) - partition.info.clock.base_ns;
  // It is nearly always just before the launch.
  constexpr Row kNear = 16;
  const int64_t* starts = slices.ts.data();
  const bool is_near =
      origin >= track.begin + kNear && starts[origin - kNear] <= middle && starts[origin] > middle;
  const auto later = static_cast<Row>(std::upper_bound(starts + (is_near ? origin - kNear : track.begin),
                                                       starts + (is_near ? origin : track.end), middle) -
                                      starts);
  for (Row row = later == track.begin ? kNoRow : later - 1; row != kNoRow; row = slices.parent[row]) {
    const Interval own{partition.info.clock(slices.ts[row]),
                       partition.info.clock(slices.ts[row] + slices.dur[row])};
    if (std::min(own.end, time.end) - std::max(own.start, time.start) >= (time.length() + 1) / 2) return row;
  }
  return kNoRow;
}

std::string activity_name(const Partition& partition, Row activity) {
  const std::string_view name = activity == kNoRow ? "" : partition.strings[partition.slices.name[activity]];
  return name.empty() || name.starts_with(kStepMarker) ? kUntracedCode : frame_name(name);
}

}  // namespace accelscope
