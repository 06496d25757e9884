#include "profile/query/timeline/totals.h"

#include <map>
#include <numeric>

#include "base/parallel.h"
#include "profile/analysis/core/rank/backlog.h"
#include "profile/analysis/core/rank/by_name.h"
#include "profile/model/names/short_name.h"

namespace accelscope {
namespace {

class TotalsByName {
 public:
  void add(NameTotals more) {
    const auto [found, is_new] = all_.try_emplace({more.name, more.kind});
    if (is_new) {
      found->second = std::move(more);
    } else {
      found->second.merge(more);
    }
  }

  std::vector<NameTotals> longest_first() && {
    std::vector<NameTotals> totals;
    for (auto& [key, one] : all_) totals.push_back(std::move(one));
    std::ranges::stable_sort(totals, std::greater(),
                             [](const NameTotals& one) { return one.durations.total(); });
    return totals;
  }

 private:
  std::map<std::pair<std::string, Kind>, NameTotals> all_;
};

// How much of `child` no earlier sibling covers. Children can overlap, so a parent's self time excludes their
// union and not their sum.
int64_t newly_covered(int64_t& covered_until, Interval child) {
  const int64_t from = std::max(child.start, covered_until);
  covered_until = std::max(covered_until, child.end);
  return covered_until - from;
}

// The totals of a whole profile leave it out, as the report's do.
std::vector<Row> work_before_capture(const Partition& partition) {
  if (partition.info.step_rule != StepRule::by_launch) return {};
  const Launches launches(partition);
  std::vector<Row> rows;
  for (const DeviceWork& device : collect_work(partition))
    std::ranges::copy(find_backlog(partition, launches, device), std::back_inserter(rows));
  std::ranges::sort(rows);
  return rows;
}

class Totaller {
 public:
  Totaller(const TimelineSource& source, std::optional<Interval> time)
      : source_(source),
        slices_(source.partition.slices),
        time_(time),
        groups_(source.partition.strings.size()) {
    if (!time) before_capture_ = work_before_capture(source.partition);
  }

  void add_track(size_t number) {
    const TrackIndex* index = time_ ? &source_.track(number) : nullptr;
    const Track& track = source_.partition.tracks[number];
    const TimelineClock clock = source_.clock_of(track);
    if (index != nullptr) {
      for (const Row row : index->running_at(time_->start - source_.time().start)) add(row, clock);
    }
    const Row end = time_ ? source_.first_from(track, time_->end) : track.end;
    for (Row row = time_ ? source_.first_from(track, time_->start) : track.begin; row < end; ++row)
      add(row, clock);
  }

  void merge_into(TotalsByName& all) {
    for (auto& [key, group] : groups_.all()) {
      all.add({std::string(source_.partition.strings[key.first]), key.second, group.durations.take(),
               group.self_ns, global_id(source_.origin.id, group.longest)});
    }
  }

 private:
  struct Group {
    DurationsBuilder durations;
    int64_t self_ns = 0;
    int64_t longest_ns = -1;
    Row longest = 0;
  };

  struct Open {
    Row row = kNoRow;
    Group* group = nullptr;
    int64_t covered_until = 0;
  };

  void add(Row row, const TimelineClock& clock) {
    if (source_.partition.is_outlier(row) || std::ranges::binary_search(before_capture_, row)) return;
    Interval time{clock(slices_.ts[row]), clock(slices_.ts[row] + slices_.dur[row])};
    if (time_) time = {std::max(time.start, time_->start), std::min(time.end, time_->end)};

    Group& group = groups_.at(slices_.name[row], slices_.kind[row]);
    group.durations.add(time.length());
    group.self_ns = saturating_add(group.self_ns, time.length());
    if (time.length() > group.longest_ns) {
      group.longest_ns = time.length();
      group.longest = row;
    }

    const uint32_t depth = slices_.depth[row];
    if (depth >= open_at_depth_.size()) open_at_depth_.resize(depth + 1);
    open_at_depth_[depth] = {row, &group, time.start};
    if (depth > 0 && open_at_depth_[depth - 1].row == slices_.parent[row]) {
      Open& parent = open_at_depth_[depth - 1];
      parent.group->self_ns -= newly_covered(parent.covered_until, time);
    }
  }

  const TimelineSource& source_;
  const Slices& slices_;
  std::optional<Interval> time_;
  ByName<Group> groups_;
  std::vector<Row> before_capture_;
  std::vector<Open> open_at_depth_;
};

}  // namespace

void NameTotals::merge(const NameTotals& other) {
  if (std::pair(other.durations.max(), -other.longest_id) > std::pair(durations.max(), -longest_id))
    longest_id = other.longest_id;
  durations.merge(other.durations);
  self_ns = saturating_add(self_ns, other.self_ns);
}

std::vector<NameTotals> totals_by_name(std::span<const SourceTracks> sources, std::optional<Interval> time,
                                       int threads) {
  TotalsByName all;
  std::mutex mutex;
  parallel_for(threads, sources.size(), [&](size_t number) {
    Totaller totaller(*sources[number].source, time);
    for (const size_t track : sources[number].tracks) totaller.add_track(track);
    const std::scoped_lock lock(mutex);
    totaller.merge_into(all);
  });
  return std::move(all).longest_first();
}

std::vector<NameTotals> by_short_name(std::span<const NameTotals> totals) {
  TotalsByName all;
  for (NameTotals one : totals) {
    if (is_work(one.kind)) one.name = short_name(one.name);
    all.add(std::move(one));
  }
  return std::move(all).longest_first();
}

std::vector<NameTotals> totals_by_name(const Timeline& timeline) {
  std::vector<SourceTracks> everything;
  for (const TimelineSource* source : timeline.sources()) {
    everything.push_back({source, std::vector<size_t>(source->partition.tracks.size())});
    std::iota(everything.back().tracks.begin(), everything.back().tracks.end(), 0);
  }
  return totals_by_name(everything, std::nullopt, timeline.threads());
}

int64_t self_time(const TimelineSource& source, Row slice) {
  const Track& track = source.partition.track_of(slice);
  const Interval time = source.time_of(slice);
  int64_t self = time.length();
  int64_t covered_until = time.start;
  const Row end = source.first_from(track, time.end);
  for (Row row = slice + 1; row < end; ++row) {
    if (source.partition.slices.parent[row] == slice)
      self -= newly_covered(covered_until, source.time_of(row));
  }
  return self;
}

}  // namespace accelscope
