#pragma once

#include <array>
#include <optional>

#include "base/limits.h"
#include "profile/model/stacks.h"

namespace accelscope {

// A process's caching allocator: its state at the end, and the latest events that led there.
struct Snapshot {
  // `reserve` and `release` are of segments, or of ranges of an expandable one.
  enum class Action : uint8_t { alloc, free, reserve, release, oom };
  friend constexpr std::array<std::string_view, 5> names_of(Action /*any*/) {
    return {"alloc", "free", "reserve", "release", "oom"};
  }

  static bool is_size(int64_t bytes) { return bytes >= 0 && bytes < limit::kSnapshotBytes; }
  static bool is_address(int64_t address) { return address >= 0 && address < limit::kAddress; }

  struct Event {
    int64_t ts = 0;       // 0 if there are no times
    int64_t address = 0;  // of an oom, the bytes free on the device, or in a profile in the allocator
    int64_t bytes = 0;    // as requested
    Stacks::Id stack = 0;
    uint16_t stream = 0;  // streams are numbered as they appear
    Action action = Action::alloc;
    bool is_mapped = false;  // a range of an expandable segment

    bool is_consistent() const { return ts >= 0 && is_address(address) && is_size(bytes); }
    void fields(auto& f) { f(1, ts)(2, address)(3, bytes)(4, stack)(5, stream)(6, action)(7, is_mapped); }
  };

  // One that is in use, or waits for another stream before it is free.
  struct Block {
    int64_t address = 0;
    int64_t bytes = 0;  // as requested
    Stacks::Id stack = 0;

    bool is_consistent() const { return is_address(address) && is_size(bytes); }
    void fields(auto& f) { f(1, address)(2, bytes)(3, stack); }
  };

  struct Segment {
    int64_t address = 0;
    int64_t bytes = 0;
    uint16_t stream = 0;
    bool is_private = false;  // to a graph's pool or a MemPool
    bool is_expandable = false;

    bool is_consistent() const { return is_address(address) && is_size(bytes); }
    void fields(auto& f) { f(1, address)(2, bytes)(3, stream)(4, is_private)(5, is_expandable); }
  };

  struct Totals {
    std::optional<int64_t> reserved;
    std::optional<int64_t> allocated;
    std::optional<int64_t> requested;
    std::optional<int64_t> largest_free;

    void fields(auto& f) { f(1, reserved)(2, allocated)(3, requested)(4, largest_free); }
  };

  struct Device {
    int32_t number = 0;
    std::vector<Event> events;
    std::vector<Segment> segments;
    std::vector<Block> blocks;
    Totals totals;

    void fields(auto& f) { f(1, number)(2, events)(3, segments)(4, blocks)(5, totals); }
  };

  struct OptimizerStep {
    int64_t start = 0;
    int64_t end = 0;

    void fields(auto& f) { f(1, start)(2, end); }
  };

  bool is_consistent() const {
    const auto has_stack = [&](const auto& one) { return one.stack < stacks.stacks.size(); };
    return std::ranges::all_of(devices, [&](const Device& device) {
      return std::ranges::all_of(device.events, has_stack) && std::ranges::all_of(device.blocks, has_stack);
    });
  }
  void fields(auto& f) { f(1, devices)(2, stacks)(3, optimizer_steps)(4, lacks_last_events); }

  std::vector<Device> devices;
  Stacks stacks;
  std::vector<OptimizerStep> optimizer_steps;  // in order
  bool lacks_last_events = false;              // The file is cut off, so they do not lead to the final state.
};

}  // namespace accelscope
