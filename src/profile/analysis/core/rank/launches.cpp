#include "profile/analysis/core/rank/launches.h"

#include "base/limits.h"

namespace accelscope {

Launches::Launches(const Partition& partition) : first_(partition.first_device_slice()) {
  const auto make_room = [&](Buffer<Row>& rows) {
    rows.resize(partition.slices.size() - first_);
    std::ranges::fill(rows, kNoRow);
  };
  make_room(calls_);
  for (const Flow& flow : partition.flows) {
    if (flow.to < first_ || flow.from >= first_ || flow.kind > FlowKind::dispatch) continue;
    Buffer<Row>& rows = flow.kind == FlowKind::launch ? calls_ : operators_;
    if (rows.empty()) make_room(rows);
    if (!partition.is_outlier(flow.from)) rows[flow.to - first_] = flow.from;
  }
}

Row operator_around(const Partition& partition, Row slice) {
  const Slices& slices = partition.slices;
  while (slice != kNoRow && !is_operator(partition.strings[slices.name[slice]], slices.kind[slice]))
    slice = slices.parent[slice];
  return slice;
}

std::optional<int64_t> number_detail(std::span<const DetailRow> details, Detail key) {
  std::optional<int64_t> largest;
  for (const DetailRow& detail : details) {
    if (detail.key == key) largest = std::max(largest.value_or(0), detail.value);
  }
  return largest;
}

std::optional<int64_t> copy_bytes(const Partition& partition, const Launches& launches, Row slice) {
  auto bytes = number_detail(partition.details_of(slice), Detail::bytes);
  // ROCm 6 has the size on the call alone.
  if (const Row call = launches.call_of(slice); !bytes && call != kNoRow)
    bytes = number_detail(partition.details_of(call), Detail::bytes);
  return bytes < limit::kBytes ? bytes : std::nullopt;
}

StringId text_detail(std::span<const DetailRow> details, Detail key) {
  StringId text = 0;
  for (const DetailRow& detail : details) {
    if (detail.key == key) text = static_cast<StringId>(detail.value);
  }
  return text;
}

}  // namespace accelscope
