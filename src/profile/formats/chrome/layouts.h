#pragma once

#include <span>

#include <vector>

#include "profile/formats/chrome/patterns.h"
#include "profile/formats/chrome/tokens.h"

namespace accelscope::chrome {

struct KnownEvent {
  Event event;
  uint32_t layout;  // a small number
  // Events of one variant differ only in `ts`, `dur`, `id`, `correlation` and members that are no Field.
  uint64_t variant;
};

// Spares most events from being parsed. Two events that differ only in the values of digits are equally well
// formed and have their fields in the same places, and a real trace has only a few thousand such layouts:
//
//   {"name": "aten::mm", "ts": 1712.250, "dur": 31}     an event
//   {"name": "aten::mm", "ts": 0000.000, "dur": 00}     its pattern, by which its layout is looked up
class KnownLayouts {
 public:
  // Takes events off the front of the text, which must start between two. The rest has to be parsed. The
  // events are valid until the next call.
  std::span<const KnownEvent> take_events(std::string_view& padded_text);

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t size = 0;     // 0 while the slot is free
    uint32_t example = 0;  // where the last event with this layout begins in `examples_`
    uint32_t layout = 0;
    uint64_t variant = 0;
  };

  Slot* slot_of(std::string_view text, uint32_t hash);
  void start_variant(const char* text, Slot& slot);
  bool learn(std::string_view text, uint32_t hash, Slot& slot);
  void forget_all();

  const PatternKernels& kernels_ = pattern_kernels();
  std::vector<Slot> slots_;
  Buffer<char> examples_;  // padded
  uint64_t variants_ = 0;
  Buffer<EventLayout> layouts_;
  Buffer<LikelyEvent> likely_;
  Buffer<KnownEvent> events_;
  TokenIndex index_;
};

}  // namespace accelscope::chrome
