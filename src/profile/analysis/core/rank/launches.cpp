#include "profile/analysis/core/rank/launches.h"

#include <atomic>

#include "base/limits.h"
#include "base/pieces.h"

namespace accelscope {

Launches::Launches(const Partition& partition) : first_(partition.first_device_slice()) {
  const std::span<const Flow> flows = partition.flows;
  const auto fill = [&](Buffer<Row>& rows, FlowKind kind) {
    rows = filled_buffer(partition.slices.size() - first_, kNoRow);
    for_each_piece(flows.size(), [&](size_t begin, size_t end) {
      for (const Flow& flow : flows.subspan(begin, end - begin)) {
        if (flow.kind != kind || flow.to < first_ || flow.from >= first_ || partition.is_outlier(flow.from))
          continue;
        // Of several, the last row wins.
        const std::atomic_ref row(rows[flow.to - first_]);
        for (Row known = kNoRow; !row.compare_exchange_strong(known, flow.from, std::memory_order_relaxed) &&
                                 known < flow.from;) {
        }
      }
    });
  };
  in_parallel({[&] {
                 if (std::ranges::any_of(flows, [&](const Flow& flow) {
                       return flow.kind == FlowKind::dispatch && flow.to >= first_ && flow.from < first_;
                     }))
                   fill(operators_, FlowKind::dispatch);
               },
               [&] { fill(calls_, FlowKind::launch); }});
}

Row operator_around(const Partition& partition, Row slice) {
  const Slices& slices = partition.slices;
  while (slice != kNoRow && !is_operator(partition.strings[slices.name[slice]], slices.kind[slice]))
    slice = slices.parent[slice];
  return slice;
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
