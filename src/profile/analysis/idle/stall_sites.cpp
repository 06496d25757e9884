#include "profile/analysis/idle/stall_sites.h"

#include "profile/analysis/core/rank/call_sites.h"

namespace accelscope {
namespace {

std::optional<IdleCause> idle_cause_of(HostStall stall) {
  switch (stall) {
    case HostStall::synchronising: return IdleCause::synchronisation;
    case HostStall::loading_data: return IdleCause::data_loader;
    case HostStall::collecting_garbage: return IdleCause::garbage_collection;
    case HostStall::allocating: return IdleCause::allocator;
    case HostStall::compiling: return IdleCause::compilation;
    default: return std::nullopt;
  }
}

class SiteFinder {
 public:
  explicit SiteFinder(const RankData& rank)
      : rank_(rank), partition_(rank.partition), slices_(partition_.slices), names_(partition_) {
    std::optional<Interval> counted;
    for (const Summary::Step& step : rank.summary.steps) extend(counted, step.marked);
    // There can be a synchronising call for every launch.
    const bool wants_syncs = std::ranges::any_of(rank.devices, [](const DeviceData& device) {
      return device.idle[IdleCause::synchronisation].total > 0;
    });

    for (const auto& [time, slice, kind] : rank.stalls.all) {
      const auto cause = idle_cause_of(kind);
      if (!cause || (cause == IdleCause::synchronisation && !wants_syncs)) continue;
      std::vector<Stall>& earlier = stalls_[*cause];
      if (!earlier.empty() && time.end <= earlier.back().time.end) continue;  // It is a part of that one.
      StallSite& site = site_for(
          *cause, cause == IdleCause::synchronisation ? names_.call_at(slice) : std::string(name_at(slice)),
          names_.place_of(slice));
      const Interval window = counted.value_or(rank.window);
      site.calls += time.start >= window.start && time.start < window.end ? 1 : 0;
      earlier.push_back({time, slice, &site});
    }
  }

  StallSites sites_of(const DeviceData& device) {
    StallSites sites;
    idle_.clear();
    for (const Gap& gap : device.gaps) add(gap);
    std::optional<Interval> steps;
    for (const auto& [index, time] : device.step_times) extend(steps, rank_.step_bounds[index]);
    if (steps) {
      const Work last = std::ranges::max(device.work, {}, [](const Work& work) { return work.time.end; });
      add_outside_span({std::max(steps->start, rank_.window.start), device.work[0].time.start},
                       device.work[0], sites.outside_span);
      add_outside_span({last.time.end, std::min(steps->end, rank_.window.end)}, last, sites.outside_span);
    }

    for (const auto& [site, idle] : idle_) sites.all.emplace_back(*site).idle = idle;
    std::ranges::sort(sites.all, [](const StallSite& a, const StallSite& b) {
      return std::tie(b.idle.total, a.cause, a.call, a.place) <
             std::tie(a.idle.total, b.cause, b.call, b.place);
    });
    constexpr int kMostOfOneCause = 3;
    std::map<IdleCause, int> kept;
    std::erase_if(sites.all, [&](const StallSite& site) { return ++kept[site.cause] > kMostOfOneCause; });
    return sites;
  }

 private:
  void add(const Gap& gap) {
    if (gap.cause == IdleCause::host_late) {
      // Short gaps lie all over the code.
      constexpr int64_t kLongGap = 500'000;
      if (gap.blamed >= kLongGap && gap.activity != kNoRow)
        idle_[&site_for(gap.cause, name_of_pause(gap), names_.place_of(gap.activity))].add(
            gap.blamed, gap.time, gap.activity);
      return;
    }
    const auto stalls = stalls_.find(gap.cause);
    if (stalls == stalls_.end()) return;
    const auto later = std::ranges::lower_bound(stalls->second, gap.time.end, {},
                                                [](const Stall& stall) { return stall.time.start; });
    if (later != stalls->second.begin())
      idle_[std::prev(later)->site].add(gap.blamed, gap.time, std::prev(later)->slice);
  }

  // The host waits for the device in a synchronising call, so that is no stall where the device is idle.
  void add_outside_span(Interval time, const Work& nearest, IdleTimes& idle) {
    int64_t left = time.length() - IntervalSet::of(time).length_within(rank_.stalls.synchronising) -
                   IntervalSet::of(time).length_within(rank_.stalls.profiling);
    for (const auto& [cause, stalls] : stalls_) {
      if (cause == IdleCause::synchronisation || time.length() <= 0) continue;
      for (auto stall = std::ranges::upper_bound(stalls, time.start, {},
                                                 [](const Stall& one) { return one.time.end; });
           stall != stalls.end() && stall->time.start < time.end; ++stall) {
        const Interval shared{std::max(time.start, stall->time.start), std::min(time.end, stall->time.end)};
        idle_[stall->site].add(shared.length(), shared, stall->slice);
        idle[cause].add(shared.length(), shared, stall->slice);
        left -= shared.length();
      }
    }
    // Every step needs a moment to launch its first work.
    constexpr int64_t kLongPause = 1'000'000;
    const Row origin = rank_.launches.origin_of(nearest.slice);
    if (left < kLongPause || origin == kNoRow || rank_.devices.size() > 1) return;
    idle[IdleCause::host_late].add(left, time, nearest.slice);
    add({time, nearest.slice, activity_during(partition_, time, origin), left, IdleCause::host_late});
  }

  struct Stall {
    Interval time;
    Row slice;
    StallSite* site;
  };

  std::string_view name_at(Row row) const { return partition_.strings[slices_.name[row]]; }

  StallSite& site_for(IdleCause cause, const std::string& call, const std::string& place) {
    return sites_.try_emplace({cause, call, place}, StallSite{cause, call, place}).first->second;
  }

  // Directly in a step's marker, nothing says what the host does but the call before.
  std::string name_of_pause(const Gap& gap) const {
    if (!names_.is_step(gap.activity)) return frame_name(name_at(gap.activity));
    const int64_t middle = gap.time.start + (gap.time.length() / 2) - partition_.info.clock.base_ns;
    const int64_t* starts = slices_.ts.data();
    auto row = static_cast<Row>(
        std::upper_bound(starts + gap.activity, starts + partition_.track_of(gap.activity).end, middle) -
        starts - 1);
    if (row <= gap.activity) return "";
    for (int level = 0; level < CallSites::kMostLevels && row != kNoRow; row = slices_.parent[row], ++level) {
      if (slices_.parent[row] == gap.activity)
        return "code that is not recorded, after " + frame_name(name_at(row));
    }
    return "";
  }

  const RankData& rank_;
  const Partition& partition_;
  const Slices& slices_;
  CallSites names_;
  std::map<std::tuple<IdleCause, std::string, std::string>, StallSite> sites_;
  std::map<IdleCause, std::vector<Stall>> stalls_;  // by start, and so by end
  std::map<const StallSite*, Tally> idle_;          // of one device
};

}  // namespace

std::map<DeviceId, StallSites> find_stall_sites(const RankData& rank) {
  SiteFinder finder(rank);
  const std::span<const Kind> kinds = rank.partition.slices.kind;
  const bool has_stacks = std::ranges::find(kinds, Kind::python) != kinds.end();
  std::map<DeviceId, StallSites> sites;
  for (const DeviceData& device : rank.devices)
    (sites[device.id] = finder.sites_of(device)).has_stacks = has_stacks;
  return sites;
}

}  // namespace accelscope
