#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"

// An event's pattern is its text with every digit written as 0. All texts here are padded.
namespace accelscope::chrome {

// What is probably one event, with the comma and the white space after it.
struct LikelyEvent {
  uint32_t end;
  uint32_t hash;  // of its pattern
};

enum class Likeness : uint8_t { none, same_pattern, same };

// In an example, this stands for a digit whose value does not matter.
constexpr char kAnyDigit = '\0';

struct PatternKernels {
  // Cuts the text before each opening brace that follows a closing one.
  void (*split)(std::string_view text, Buffer<LikelyEvent>& events);
  Likeness (*compare)(const char* text, std::string_view example);
};

// The best that this processor can run. They are null without vectors, where parsing is quicker.
const PatternKernels& pattern_kernels();

}  // namespace accelscope::chrome
