#include "base/pieces.h"
#include "profile/analysis/core/rank/build_call_tree.h"
#include "profile/analysis/core/rank/by_name.h"
#include "profile/analysis/core/rank/rank_data.h"

namespace accelscope {
namespace {

void count_work(const RankData& rank, DeviceData& data, Summary::Device& row) {
  const std::span<const Work> work = data.work;
  const auto count = [&](size_t begin, size_t end) {
    Summary::Device own;
    for (const Work& one : work.subspan(begin, end - begin)) {
      own.kernels += one.kind == Kind::compute ? 1 : 0;
      own.launched += rank.launches.origin_of(one.slice) == kNoRow ? 0 : 1;
      if (!rank.steps->is_before_capture(one)) continue;
      ++own.before_capture;
      own.before_capture_ns = saturating_add(own.before_capture_ns, one.time.length());
    }
    return own;
  };
  for (const Summary::Device& piece : Cuts::pieces(work.size()).map(count)) {
    row.kernels += piece.kernels;
    row.launched += piece.launched;
    row.before_capture += piece.before_capture;
    row.before_capture_ns = saturating_add(row.before_capture_ns, piece.before_capture_ns);
  }
  if (row.before_capture == 0) return;
  data.without_backlog = gather_from_pieces<Work>(work.size(), [&](size_t begin, size_t end, auto& found) {
    for (const Work& one : work.subspan(begin, end - begin)) {
      if (!rank.steps->is_before_capture(one)) found.push_back(one);
    }
  });
}

void add_durations(RankData& rank) {
  const Partition& partition = rank.partition;
  ByName<DurationsBuilder> by_name(partition.strings.size());
  for (const DeviceData& device : rank.devices) {
    for (const Work& one : device.launched_work())
      by_name.at(partition.slices.name[one.slice], one.kind).add(one.time.length());
  }
  for (auto& [key, durations] : by_name.all())
    rank.summary.work[{std::string(partition.strings[key.first]), key.second}] = durations.take();
}

// The other ranks waited for the backlog's collectives too, whenever they were launched.
void add_collectives(RankData& rank) {
  for (const DeviceData& device : rank.devices) {
    const Collectives collectives =
        collect_collectives(rank.partition, rank.launches, device.id.device, device.work);
    if (!collectives.calls.empty()) rank.summary.collectives.push_back(PackedCollectives::of(collectives));
  }
}

void add_call_tree(RankData& rank) {
  const Partition& partition = rank.partition;
  std::vector<TreeInput> inputs;
  for (const DeviceData& device : rank.devices) inputs.push_back({device.id.device, device.launched_work()});
  rank.summary.trees.push_back(
      build_call_tree(partition, rank.launches, *rank.steps, rank.window, inputs, rank.leaves));
  if (auto captures = tree_of_captures(partition, rank.launches))
    rank.summary.graph_captures.push_back(std::move(*captures));
}

}  // namespace

void RankData::complete() {
  std::vector<std::function<void()>> tasks;
  for (size_t at = 0; at < devices.size(); ++at) {
    DeviceData& device = devices[at];
    // The vendor's summaries have rows of their own.
    if (Summary::Device unused; partition.info.is_summary) {
      count_work(*this, device, unused);
      continue;
    }
    count_work(*this, device, summary.devices[at]);
    // The work of the steps that are left out still keeps the device busy.
    tasks.emplace_back([&] {
      device.gaps = explain_gaps(partition, launches, stalls,
                                 device.with_other_steps ? *device.with_other_steps : device.work,
                                 device.chosen_spans, device.idle);
    });
    if (!chosen_steps) tasks.emplace_back([&, at] { summary.devices[at].time = measure(device.work); });
  }
  for (const auto add : {add_durations, add_collectives, add_call_tree})
    tasks.emplace_back([this, add] { add(*this); });
  in_parallel(tasks);
}

}  // namespace accelscope
