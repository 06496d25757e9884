#include <unordered_map>

#include "profile/analysis/core/columns.h"
#include "profile/analysis/core/named_work.h"
#include "profile/analysis/kernels/kernels.h"
#include "profile/model/names/short_name.h"
#include "render/ranking.h"

namespace accelscope {
namespace {

int64_t part_of(int64_t ns, int64_t part, int64_t whole) {
  return static_cast<int64_t>(static_cast<double>(ns) * share_of(std::clamp<int64_t>(part, 0, whole), whole));
}

// Work comes nearly in the order of its rows, so a search seldom has to go far from the last one.
class DetailCursor {
 public:
  explicit DetailCursor(const Partition& partition) : partition_(partition) {}

  std::span<const DetailRow> of(Row slice) {
    const std::span<const DetailRow> all = partition_.details;
    if (next_ == 0 || next_ >= all.size() || all[next_].slice != slice || all[next_ - 1].slice == slice)
      next_ = std::ranges::lower_bound(all, slice, {}, &DetailRow::slice) - all.begin();
    const size_t first = next_;
    while (next_ < all.size() && all[next_].slice == slice) ++next_;
    return all.subspan(first, next_ - first);
  }

 private:
  const Partition& partition_;
  size_t next_ = 0;
};

}  // namespace

void KernelGrids::add(const KernelGrids& other) {
  fewest_blocks = std::min(fewest_blocks, other.fewest_blocks);
  most_blocks = std::max(most_blocks, other.most_blocks);
  for (const auto sum : {&KernelGrids::count, &KernelGrids::ns, &KernelGrids::with_cores_ns,
                         &KernelGrids::unused_ns, &KernelGrids::estimated_ns, &KernelGrids::occupied_ns})
    this->*sum = saturating_add(this->*sum, other.*sum);
}

std::map<std::string, KernelGrids> grids_in(const RankData& rank) {
  const Partition& partition = rank.partition;
  const auto first = std::ranges::find(partition.details, Detail::blocks, &DetailRow::key);
  if (first == partition.details.end()) return {};
  // HIP states the grid with the call, and only there is it clear what the grid counts.
  const bool calls_have_grids = first->slice < rank.first_device_slice;
  DetailCursor kernels(partition);
  DetailCursor calls(partition);
  std::unordered_map<StringId, KernelGrids> by_name;
  for (const DeviceData& device : rank.devices) {
    const auto* cores =
        find_fact<int64_t>(partition.info.facts, fmt::format("device.{}.cores", device.id.device));
    for (const auto& [time, slice, kind] : device.launched_work()) {
      if (kind != Kind::compute) continue;
      const std::span<const DetailRow> details = kernels.of(slice);
      std::optional<int64_t> blocks;
      if (calls_have_grids) blocks = number_detail(calls.of(rank.launches.call_of(slice)), Detail::blocks);
      if (!blocks) blocks = number_detail(details, Detail::blocks);
      if (!blocks) continue;
      const int64_t ns = time.length();
      KernelGrids one{1, ns, *blocks, *blocks};
      if (cores != nullptr && *cores > 0)
        std::tie(one.with_cores_ns, one.unused_ns) = std::pair(ns, part_of(ns, *cores - *blocks, *cores));
      // The profiler writes 0 where it cannot work the occupancy out.
      if (const auto percent = number_detail(details, Detail::occupancy);
          percent && (*percent > 0 || one.unused_ns > ns / 2))
        std::tie(one.estimated_ns, one.occupied_ns) = std::pair(ns, part_of(ns, *percent, 100));
      by_name[partition.slices.name[slice]].add(one);
    }
  }
  std::map<std::string, KernelGrids> grids;
  for (const auto& [name, own] : by_name) grids[short_name(partition.strings[name])].add(own);
  return grids;
}

Table grid_table(const Report& report) {
  Table table{
      {"kernel_grid",
       "How well each kernel's launches fill the device, over all ranks.",
       {{"name", Type::text, "The kernel's short name."},
        {"count", Type::integer, "Launches that state their grids."},
        {"total_ns", Type::integer, "Sum of their durations."},
        {"min_blocks", Type::integer, "The smallest grid."},
        {"max_blocks", Type::integer, "The largest grid."},
        {"occupancy", Type::real,
         "The profiler's estimate from 0 to 1, weighted by time. NULL if it gives none."},
        {"unused_ns", Type::integer,
         "Each duration times the share of the cores that got no block. NULL if the cores are not known."}}}};
  for (const auto& [name, grids] : report.topics.get<KernelSummary>().grids) {
    table.rows.push_back({name, grids.count, grids.ns, grids.fewest_blocks, grids.most_blocks,
                          ratio_or_null(grids.occupied_ns, grids.estimated_ns),
                          grids.with_cores_ns > 0 ? grids.unused_ns : Value()});
  }
  sort_by(table, "total_ns");
  return table;
}

Section grid_section(const Report& report, size_t top) {
  using Entry = const decltype(KernelSummary::grids)::value_type*;
  std::vector<Entry> rows;
  for (const auto& entry : report.topics.get<KernelSummary>().grids) rows.push_back(&entry);
  Section section{.title = "Grids and occupancy",
                  .remark = "by the time that cores have no block",
                  .headings = {"", "count", "total", "blocks", "occupancy", "cores unused"},
                  .table = "kernel_grid"};
  keep_top(rows, top, [](Entry row) { return std::pair(row->second.unused_ns, row->second.ns); }, section);
  for (const Entry row : rows) {
    const auto& [name, grids] = *row;
    section.lines.push_back(
        {.cells = {name, format_count(grids.count), format_duration(grids.ns),
                   format_count(grids.fewest_blocks) +
                       (grids.most_blocks > grids.fewest_blocks ? "-" + format_count(grids.most_blocks) : ""),
                   grids.estimated_ns > 0 ? format_share(share_of(grids.occupied_ns, grids.estimated_ns))
                                          : "-",
                   grids.with_cores_ns > 0 ? format_share(share_of(grids.unused_ns, grids.with_cores_ns))
                                           : "-"},
         .share = share_of(grids.unused_ns, total_time(report.kernels))});
  }
  return section;
}

}  // namespace accelscope
