#include "profile/analysis/copies/copies.h"

#include <cmath>

#include "profile/analysis/core/rank/call_sites.h"
#include "profile/model/by_string.h"

namespace accelscope {
namespace {

// Below this, a copy's fixed cost keeps it from any link's rate.
constexpr int64_t kSmallestRatedCopy = int64_t{1} << 20;

int64_t size_class(int64_t bytes) {
  int64_t bound = 1024;
  while (bound <= bytes) bound *= 32;
  return bound;
}

void add_rate(const Partition& partition, const Work& copy, std::string_view type, int64_t bytes,
              CopyRates& rates) {
  // A copy that the selection cuts keeps all its bytes, so its whole duration counts.
  const int64_t ns = partition.slices.dur[copy.slice];
  if (ns <= 0) return;
  const std::string_view name = partition.strings[partition.slices.name[copy.slice]];
  const double rate = static_cast<double>(bytes) / static_cast<double>(ns);
  CopyRates::Bin& bin = rates.bins[{copy_direction(name, type), host_memory_in(name),
                                    static_cast<int>(std::floor(16 * std::log2(rate)))}];
  bin.time.add(ns, {copy.time.start, copy.time.start + ns}, copy.slice);
  bin.bytes = saturating_add(bin.bytes, bytes);
}

// Only the part after the last kernel has ended counts.
Tally exposed_pageable_copies(const Slices& slices, std::span<const Work> sorted_work,
                              ByString<bool>& is_pageable) {
  Tally exposed;
  int64_t kernels_end = INT64_MIN;
  for (const auto& [time, slice, kind] : sorted_work) {
    if (kind != Kind::copy) {
      kernels_end = std::max(kernels_end, time.end);
    } else if (const int64_t ns = time.end - std::max(time.start, kernels_end);
               ns > 0 && is_pageable[slices.name[slice]]) {
      exposed.add(ns, time, slice);
    }
  }
  return exposed;
}

void add_copies(CopySummary::Copies& all, const CopySummary::Copies& more) {
  all.durations.merge(more.durations);
  all.bytes = saturating_add(all.bytes, more.bytes);
}

}  // namespace

void CopySummary::summarise(const RankData& rank) {
  const Partition& partition = rank.partition;
  const Strings& strings = partition.strings;
  CallSites sites(partition);
  ByString<bool> is_pageable(strings, is_pageable_device_copy);
  std::map<std::tuple<StringId, StringId, int64_t>, std::pair<DurationsBuilder, int64_t>> by_id;
  for (const DeviceData& device : rank.devices) {
    exposed_pageable[device.id] = exposed_pageable_copies(partition.slices, device.work, is_pageable);
    const Row longest = exposed_pageable[device.id].worst_slice;
    if (const Row origin = longest == kNoRow ? kNoRow : rank.launches.origin_of(longest); origin != kNoRow) {
      const std::string place = sites.place_of(origin);
      pageable_sites[device.id] = sites.call_at(origin) + (place.empty() ? "" : ", in " + place);
    }
    for (const Work& work : device.launched_work()) {
      if (work.kind != Kind::copy) continue;
      const StringId type = text_detail(partition.details_of(work.slice), Detail::type);
      const auto bytes = copy_bytes(partition, rank.launches, work.slice);
      if (bytes >= kSmallestRatedCopy) add_rate(partition, work, strings[type], *bytes, rates[device.id]);
      auto& [durations, total] =
          by_id[{partition.slices.name[work.slice], type, bytes ? size_class(*bytes) : 0}];
      durations.add(work.time.length());
      total = saturating_add(total, bytes.value_or(0));
    }
  }
  for (auto& [key, copies] : by_id) {
    const auto [name, type, size_below] = key;
    add_copies(
        classes[{copy_direction(strings[name], strings[type]), host_memory_in(strings[name]), size_below}],
        {copies.first.take(), copies.second});
  }
}

void CopySummary::merge(CopySummary& other) {
  for (const auto& [key, more] : other.classes) add_copies(classes[key], more);
  rates.merge(other.rates);
  exposed_pageable.merge(other.exposed_pageable);
  pageable_sites.merge(other.pageable_sites);
}

}  // namespace accelscope
