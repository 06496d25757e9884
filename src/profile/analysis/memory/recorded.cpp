#include "profile/analysis/memory/recorded.h"

#include <functional>
#include <unordered_map>

#include "profile/analysis/core/rank/launches.h"
#include "profile/model/draft.h"
#include "profile/model/names/vendor_names.h"

namespace accelscope::memory {
namespace {

class SliceStacks {
 public:
  explicit SliceStacks(const Partition& partition) : partition_(partition) {}

  Stacks::Id of(const Allocation& block) {
    constexpr size_t kDeepest = 200;
    frames_.clear();
    if (block.owner != 0)
      frames_.push_back(builder.add_frame("", kCallersUnknown, partition_.strings[block.owner]));
    for (Row row = block.slice == kNoRow ? kNoRow : partition_.slices.parent[block.slice];
         row != kNoRow && frames_.size() < kDeepest; row = partition_.slices.parent[row]) {
      const StringId name = partition_.slices.name[row];
      if (!partition_.strings[name].starts_with(kStepMarker)) frames_.push_back(frame_named(name));
    }
    return builder.add_stack(frames_);
  }

  StacksBuilder builder;

 private:
  uint32_t frame_named(StringId name) {
    const auto [entry, is_new] = known_.try_emplace(name);
    if (!is_new) return entry->second;
    const std::string text(partition_.strings[name]);
    const StackFrame frame = StackFrame::of_slice(text).value_or(
        StackFrame{.function = module_class(text).empty() ? frame_name(text) : text});
    return entry->second = builder.add_frame(frame.file, frame.line, frame.function);
  }

  const Partition& partition_;
  std::unordered_map<StringId, uint32_t> known_;
  std::vector<uint32_t> frames_;
};

void for_each_reserved(const Partition& partition, int32_t device,
                       const std::function<void(int64_t time, int64_t bytes)>& visit) {
  for (const CounterTrack& counter : partition.counters) {
    const std::string_view name = partition.strings[counter.name];
    if (counter.device != device || partition.strings[counter.group] != kAllocatorGroup ||
        (name != "Reserved" && name != "PTA/Reserved"))
      continue;
    for (Row row = counter.begin; row < counter.end; ++row) {
      if (const double bytes = partition.samples.value[row]; bytes >= 0 && bytes < limit::kSnapshotBytes)
        visit(partition.info.clock(partition.samples.ts[row]), static_cast<int64_t>(bytes));
    }
  }
}

// Only the last failure can have ended the job, so only that one is told what the allocator had free.
void note_free_at_failure(const Partition& partition, int64_t in_use, Snapshot::Device& device) {
  const auto failure = std::ranges::find(device.events.rbegin(), device.events.rend(), Snapshot::Action::oom,
                                         &Snapshot::Event::action);
  if (failure == device.events.rend()) return;
  for_each_reserved(partition, device.number, [&](int64_t time, int64_t bytes) {
    if (time <= failure->ts && in_use >= 0) failure->address = std::max<int64_t>(0, bytes - in_use);
  });
}

Snapshot::Device device_of(const Partition& partition, std::span<const Allocation> events,
                           SliceStacks& stacks) {
  Snapshot::Device device{.number = events.front().device};
  std::unordered_map<int64_t, int64_t> alive;
  std::unordered_map<int64_t, std::vector<int64_t>> by_size;  // where the profile has no addresses
  int64_t sum = 0;
  std::pair<int64_t, int64_t> highest{0, 0};  // the stated total, and what it has beyond the sum
  int64_t in_use_at_failure = Allocation::kUnknown;
  for (const Allocation& event : events) {
    if (const auto request = event.bytes == 0 && event.slice != kNoRow
                                 ? number_detail(partition.details_of(event.slice), Detail::bytes)
                                 : std::nullopt;
        request && Snapshot::is_size(*request)) {
      device.events.push_back({.ts = std::max<int64_t>(1, partition.info.clock(event.ts)),
                               .bytes = *request,
                               .stack = stacks.of(event),
                               .action = Snapshot::Action::oom});
      in_use_at_failure = event.total;
    }
    const int64_t bytes = std::abs(event.bytes);
    if (bytes == 0 || !Snapshot::is_size(bytes) || !Snapshot::is_size(std::abs(sum))) continue;
    int64_t address = event.address;
    if (!Snapshot::is_address(address)) {
      std::vector<int64_t>& same = by_size[bytes];
      address = event.bytes < 0 && !same.empty() ? same.back() : std::ssize(device.events);
      if (event.bytes > 0) same.push_back(address);
      if (event.bytes < 0 && !same.empty()) same.pop_back();
    }
    device.events.push_back({.ts = std::max<int64_t>(1, partition.info.clock(event.ts)),
                             .address = address,
                             .bytes = bytes,
                             .stack = event.bytes > 0 ? stacks.of(event) : 0,
                             .action = event.bytes > 0 ? Snapshot::Action::alloc : Snapshot::Action::free});
    alive[address] = std::max<int64_t>(event.bytes, 0);
    sum += event.bytes;
    if (event.total > highest.first && Snapshot::is_size(event.total))
      highest = {event.total, event.total - sum};
  }
  note_free_at_failure(partition, in_use_at_failure, device);
  // What the totals have beyond the events was there before, and is one block.
  int64_t known = 0;
  for (const auto& [address, bytes] : alive) known += bytes;
  const int64_t older = highest.first > 0 ? std::max<int64_t>(0, highest.second + sum - known) : 0;
  if (older > 0) device.blocks.push_back({limit::kAddress - 1, older});
  if (highest.first > 0) device.totals.allocated = known + older;
  return device;
}

}  // namespace

Snapshot snapshot_of(const Partition& partition, int64_t from, int64_t to) {
  Snapshot snapshot;
  SliceStacks stacks(partition);
  const auto time_of = [&](const Allocation& event) { return partition.info.clock(event.ts); };
  for (std::span<const Allocation> rest = partition.allocations; !rest.empty();) {
    const auto own = rest.first(std::ranges::upper_bound(rest, rest.front().device, {}, &Allocation::device) -
                                rest.begin());
    rest = rest.subspan(own.size());
    const std::span<const Allocation> events(std::ranges::lower_bound(own, from, {}, time_of),
                                             std::ranges::lower_bound(own, std::max(from, to), {}, time_of));
    if (!events.empty()) snapshot.devices.push_back(device_of(partition, events, stacks));
  }
  for (const StepMark& step : partition.steps) {
    // The profiler stops within the step after the last, which leaves a marker with hardly anything in it.
    const bool is_stub = &step == &partition.steps[partition.steps.size() - 1] &&
                         step.end - step.start < (partition.steps[0].end - partition.steps[0].start) / 4;
    if (!is_stub) snapshot.optimizer_steps.push_back({0, partition.info.clock(step.end)});
  }
  snapshot.stacks = std::move(stacks.builder.stacks);
  return snapshot;
}

std::vector<Use> judge_profile(const Partition& partition, int64_t from, int64_t to) {
  std::vector<Use> uses;
  if (partition.allocations.empty()) return uses;
  const Snapshot snapshot = snapshot_of(partition, from, to);
  for (const Snapshot::Device& device : snapshot.devices) {
    Use& use = uses.emplace_back(judge(Holdings(snapshot, device)));
    for_each_reserved(partition, device.number, [&](int64_t time, int64_t bytes) {
      if (time < from || time >= to) return;
      use.at_end.reserved = bytes;
      use.peak_reserved = std::max(use.peak_reserved, use.at_end.reserved);
    });
  }
  return uses;
}

}  // namespace accelscope::memory
