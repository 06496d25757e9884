#include "profile/model/partition.h"
#include "base/sort.h"

namespace accelscope {

int64_t Clock::rescaled(int64_t ns) const {
  __extension__ using Wide = __int128;
  const Wide scaled = (Wide{ns} - anchor_ns) * rate;
  const Wide half = scaled < 0 ? -kUnitRate / 2 : kUnitRate / 2;
  return static_cast<int64_t>(
      std::clamp<Wide>(anchor_ns + ((scaled + half) / kUnitRate), INT64_MIN, INT64_MAX));
}

Row Partition::first_device_slice() const {
  const auto track = std::ranges::upper_bound(tracks, kHost, {}, &Track::device);
  return track == tracks.end() ? static_cast<Row>(slices.size()) : track->begin;
}

std::vector<Arg> Partition::args_of(Row slice, ArgsReader& reader) const {
  std::vector<Arg> all;
  if (slices.args.empty()) return all;
  reader.append_args(slices.args[slice], all);
  for (const ExtraArgs& extra : std::ranges::equal_range(extra_args, slice, {}, &ExtraArgs::slice)) {
    std::vector<Arg> later;
    reader.append_args(extra.args, later);
    std::erase_if(all, [&](const Arg& arg) { return std::ranges::count(later, arg.key, &Arg::key) > 0; });
    all.insert(all.end(), later.begin(), later.end());
  }
  return all;
}

// Analyses go through a few tracks at once, each in order. So the search starts where the last one for a
// nearby row ended.
std::span<const DetailRow> Partition::details_of(Row slice) const {
  thread_local std::array<size_t, 256> recent{};
  size_t& near = recent.at((slice >> 12U) % recent.size());
  const auto* first =
      partition_point_near<DetailRow>(details, near, [&](const DetailRow& row) { return row.slice < slice; });
  near = static_cast<size_t>(first - details.data());
  return {first, std::find_if(first, details.data() + details.size(),
                              [&](const DetailRow& row) { return row.slice != slice; })};
}

}  // namespace accelscope
