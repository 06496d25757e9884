#include "profile/analysis/kernels/kernels.h"

#include "profile/model/by_string.h"

namespace accelscope {
namespace {

void add_pipes(std::span<const DetailRow> details, int64_t ns, KernelType& type) {
  if (std::ranges::none_of(details, [](const DetailRow& detail) { return detail.key >= Detail::cube; }))
    return;
  type.measured_ns = saturating_add(type.measured_ns, ns);
  for (size_t pipe = 0; pipe < kPipeNames.size(); ++pipe) {
    const int64_t share =
        number_detail(details, static_cast<Detail>(static_cast<size_t>(Detail::cube) + pipe)).value_or(0);
    type.pipe_ns[pipe] = saturating_add(
        type.pipe_ns[pipe],
        static_cast<int64_t>(static_cast<double>(ns) * static_cast<double>(share) / kWholeShare));
  }
}

void add_types(const RankData& rank, KernelSummary& summary) {
  const Partition& partition = rank.partition;
  const auto is_kernels_type = [&](const DetailRow& detail) {
    return detail.key == Detail::type && partition.slices.kind[detail.slice] == Kind::compute;
  };
  if (std::ranges::none_of(partition.details, is_kernels_type)) return;
  std::map<std::pair<StringId, StringId>, std::pair<DurationsBuilder, KernelType>> by_id;
  for (const DeviceData& device : rank.devices) {
    for (const Work& work : device.launched_work()) {
      const std::span<const DetailRow> details = partition.details_of(work.slice);
      const StringId name = text_detail(details, Detail::type);
      if (work.kind != Kind::compute || name == 0) continue;
      auto& [durations, type] = by_id[{name, partition.slices.category[work.slice]}];
      durations.add(work.time.length());
      add_pipes(details, work.time.length(), type);
    }
  }
  for (auto& [key, entry] : by_id) {
    entry.second.durations = entry.first.take();
    summary.types[{std::string(partition.strings[key.first]), std::string(partition.strings[key.second])}] =
        std::move(entry.second);
  }
}

}  // namespace

void KernelSummary::summarise(const RankData& rank) {
  add_types(rank, *this);
  grids = grids_in(rank);
  const Slices& slices = rank.partition.slices;
  ByString<Family> families(rank.partition.strings, family_of_kernel);
  ByString<bool> is_on_ai_cpu(rank.partition.strings, is_ai_cpu);
  for (const DeviceData& device : rank.devices) {
    Tally& own_tiny = tiny[device.id];
    for (const auto& [time, slice, kind] : device.work) {
      if (kind != Kind::compute || time.length() <= 0) continue;
      if (time.length() < kTinyKernelNs) own_tiny.add(time.length(), time, slice);
      if (is_on_ai_cpu[slices.category[slice]]) on_ai_cpu[device.id].add(time.length(), time, slice);
      if (families[slices.name[slice]] == Family::layout)
        layout_conversions[device.id].add(time.length(), time, slice);
    }
    for (const Gap& gap : device.gaps) own_tiny.total += gap.is_before_tiny_kernel ? gap.time.length() : 0;
  }
}

void KernelSummary::merge(KernelSummary& other) {
  for (const auto& [key, more] : other.types) {
    KernelType& all = types[key];
    all.durations.merge(more.durations);
    all.measured_ns = saturating_add(all.measured_ns, more.measured_ns);
    std::ranges::transform(all.pipe_ns, more.pipe_ns, all.pipe_ns.begin(), saturating_add);
  }
  for (const auto& [name, more] : other.grids) grids[name].add(more);
  tiny.merge(other.tiny);
  on_ai_cpu.merge(other.on_ai_cpu);
  layout_conversions.merge(other.layout_conversions);
}

void KernelSummary::finish(Report& report) const {
  if (std::ranges::none_of(types, [](const auto& type) { return type.second.measured_ns > 0; }))
    report.note_missing("pipe use", Recorded::pipe_use);
}

}  // namespace accelscope
