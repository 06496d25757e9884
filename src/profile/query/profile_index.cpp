#include "profile/query/profile_index.h"

#include <numeric>

#include "profile/analysis/core/rank/steps.h"
#include "profile/model/args_order.h"

namespace accelscope {
namespace {

std::vector<Row> steps_of_slices(const Partition& partition, const Launches& launches) {
  std::vector<Row> owners(partition.slices.size(), kNoRow);
  for (Row step = 0; step < partition.steps.size(); ++step) {
    if (partition.steps[step].device != kHost) continue;
    const Interval time = interval_of(partition.steps[step], partition);
    const int64_t* ts = partition.slices.ts.data();
    for (const Track& track : partition.tracks) {
      if (track.device != kHost) break;
      const auto first_from = [&](int64_t start) {
        return owners.begin() +
               (std::ranges::lower_bound(ts + track.begin, ts + track.end, start, {}, track.clock) - ts);
      };
      std::fill(first_from(time.start), first_from(std::max(time.start, time.end)), step);
    }
  }
  const std::vector<DeviceWork> devices = collect_work(partition);
  const Steps steps(partition, launches, devices);
  for (const DeviceWork& device : devices) {
    for (const Work& one : device.work)
      owners[one.slice] = static_cast<Row>(steps.step_of(one).value_or(kNoRow));
  }
  return owners;
}

}  // namespace

std::span<const Profile::Member> ProfileIndex::members_with(int64_t low, int64_t high) const {
  const auto id_of = [](const Member& member) { return member.origin.id; };
  const auto first = std::ranges::lower_bound(profile_.members, origin_of(low), {}, id_of);
  return {first, std::ranges::upper_bound(first, profile_.members.end(), origin_of(high), {}, id_of)};
}

const std::vector<Arg>& ProfileIndex::args_of(int64_t slice_id) {
  if (std::exchange(args_slice_, slice_id) == slice_id) return args_;
  args_.clear();
  for (const auto& [origin, partition, precomputed] : members_with(slice_id, slice_id)) {
    Args& own = args_by_origin_.try_emplace(origin.id, partition).first->second;
    // Only one member's blocks stay decompressed.
    if (Args* before = std::exchange(latest_args_, &own); before != nullptr && before != &own)
      before->reader = ArgsReader(before->partition.args);
    // By now, look-ups in scattered arguments have cost as much as putting them in order does.
    if (++own.look_ups == kArgsPasses * partition.args.blocks.size()) {
      own.partition = with_args_in_row_order(partition);
      own.reader = ArgsReader(own.partition.args);
    }
    if (row_of(slice_id) < partition.slices.size())
      args_ = own.partition.args_of(row_of(slice_id), own.reader);
  }
  return args_;
}

const std::vector<Row>& ProfileIndex::flows_by_target(const Member& member) {
  const Column<Flow>& flows = member.partition.flows;
  std::vector<Row>& order = flows_by_target_[member.origin.id];
  if (order.size() != flows.size()) {
    order.resize(flows.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Row flow) { return flows[flow].to; });
  }
  return order;
}

std::optional<int64_t> ProfileIndex::step_of(const Member& member, Row slice) {
  const Partition& partition = member.partition;
  if (partition.steps.empty()) return std::nullopt;
  std::vector<Row>& owners = steps_[member.origin.id];
  if (owners.empty()) owners = steps_of_slices(partition, launches(member));
  return owners[slice] == kNoRow ? std::nullopt : std::optional(partition.steps[owners[slice]].number);
}

const Cut* ProfileIndex::cut_of(const Member& member) {
  const Selection& selection = member.origin.is_machine ? selections_.second : selections_.first;
  if (selection.is_everything()) return nullptr;
  return &cuts_.try_emplace(member.origin.id, member.partition, selection).first->second;
}

}  // namespace accelscope
