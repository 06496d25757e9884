#pragma once

#include <optional>
#include <string_view>

#include "profile/formats/chrome/trace.h"

// What PyTorch's profiler means by its categories and its header. Other producers borrow from it.
namespace accelscope::chrome {

struct CategoryMeaning {
  Kind kind = Kind::other;
  bool on_device = false;
  bool name_decides = false;      // kernels and copies share the category
  bool repeats_launches = false;  // its flow events only repeat what correlation ids say
  FlowKind flow = FlowKind::other;
};

CategoryMeaning meaning_of(std::string_view category);

// The kind of an event whose category has `name_decides` set.
Kind device_kind_by_name(std::string_view name);

// The name of the instants that carry allocator totals, and of the series made from them.
constexpr std::string_view kMemoryEvent = "[memory]";
constexpr std::string_view kOutOfMemoryEvent = "[OutOfMemory]";

// Reads the rank, the time base and the facts, and reports what a truncated file has lost.
void read_header(Trace& trace);

}  // namespace accelscope::chrome
