// Highway compiles this file once for each instruction set, so it stays out of its folder's unity build.
#include "profile/formats/chrome/patterns.h"

#include <bit>

// clang-format off
#include "numeric/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "profile/formats/chrome/patterns.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace accelscope::chrome::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
PatternKernels make_kernels() { return {}; }
#else
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<uint8_t, 64> kBytes;
constexpr size_t kWidth = hn::MaxLanes(kBytes);
using Bytes = hn::Vec<decltype(kBytes)>;

HWY_INLINE Bytes load(const char* text) { return hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(text)); }
HWY_INLINE Bytes all(char c) { return hn::Set(kBytes, static_cast<uint8_t>(c)); }

HWY_INLINE uint64_t bits(hn::Mask<decltype(kBytes)> mask) {
  uint64_t word = 0;
  hn::StoreMaskBits(kBytes, mask, reinterpret_cast<uint8_t*>(&word));
  return word;
}

HWY_INLINE auto is_digit(Bytes bytes) { return hn::Lt(hn::Sub(bytes, all('0')), all(10)); }
HWY_INLINE Bytes pattern_of(Bytes bytes) { return hn::IfThenElse(is_digit(bytes), all('0'), bytes); }

// It takes a fixed number of samples, since a loop would mispredict at the end of each event.
HWY_INLINE uint32_t hash_of(const char* text, size_t size) {
  constexpr size_t kSamples = 256 / kWidth;
  constexpr hn::CappedTag<uint32_t, 16> kWords;
  if (size < kWidth) return static_cast<uint32_t>(size * 0x9e3779b1U);
  auto sum = hn::Iota(kWords, static_cast<uint32_t>(size));
#pragma GCC unroll 16
  for (size_t sample = 0; sample < kSamples; ++sample) {
    const Bytes pattern = pattern_of(load(text + ((size - kWidth) * sample / (kSamples - 1))));
    sum = hn::Mul(hn::Xor(sum, hn::BitCast(kWords, pattern)), hn::Set(kWords, 0x9e3779b1U));
    sum = hn::Xor(sum, hn::ShiftRight<15>(sum));
  }
  // GCC adds the lanes up as signed numbers, which must not overflow.
  return hn::GetLane(hn::SumOfLanes(kWords, hn::ShiftRight<5>(sum)));
}

void split(std::string_view text, Buffer<LikelyEvent>& events) {
  // A vector gives one cut at most, which spares a branch. A piece with two events is not taken for one.
  events.resize((text.size() / kWidth) + 2);
  LikelyEvent* const first = events.data();
  LikelyEvent* last = first;
  uint64_t carry = 0;
  for (size_t at = 0; at < text.size(); at += kWidth) {
    constexpr uint64_t kUnused = ~(UINT64_MAX >> (64 - kWidth));
    const Bytes bytes = load(text.data() + at);
    const uint64_t closes = bits(hn::Eq(bytes, all('}')));
    const uint64_t gaps = bits(hn::Or(hn::Lt(bytes, all(' ' + 1)), hn::Eq(bytes, all(',')))) | kUnused;
    // Adding a bit at the start of a gap carries it to the first byte after the gap.
    const uint64_t sum = gaps + ((closes << 1U) | carry);
    carry = static_cast<uint64_t>(sum < gaps) | (closes >> 63U);
    const uint64_t cuts = sum & bits(hn::Eq(bytes, all('{')));
    last->end = static_cast<uint32_t>(at + std::countr_zero(cuts | (uint64_t{1} << 63U)));
    last += (cuts | -cuts) >> 63U;
  }
  while (last != first && (last - 1)->end >= text.size()) --last;
  last->end = static_cast<uint32_t>(text.size());
  events.resize(last + 1 - first);
  for (uint32_t begin = 0; LikelyEvent & event : events) {
    event.hash = hash_of(text.data() + begin, event.end - begin);
    begin = event.end;
  }
}

Likeness compare(const char* text, std::string_view example) {
  Bytes in_pattern = all(0);
  Bytes in_digits = all(0);
  const auto add_differences = [&](size_t at, auto is_inside) HWY_ATTR {
    const Bytes stored = load(example.data() + at);
    const auto is_any = hn::Eq(stored, all(kAnyDigit));
    const Bytes expected = hn::IfThenElse(is_any, all('0'), stored);
    const Bytes found = hn::IfThenElse(is_inside, load(text + at), expected);
    in_pattern = hn::Or(in_pattern, hn::Xor(pattern_of(found), pattern_of(expected)));
    in_digits = hn::Or(in_digits, hn::IfThenZeroElse(is_any, hn::Xor(found, expected)));
  };
  size_t at = 0;
  for (; at + kWidth < example.size(); at += kWidth) add_differences(at, hn::FirstN(kBytes, kWidth));
  add_differences(at, hn::FirstN(kBytes, example.size() - at));
  if (!hn::AllTrue(kBytes, hn::Eq(in_pattern, all(0)))) return Likeness::none;
  return hn::AllTrue(kBytes, hn::Eq(in_digits, all(0))) ? Likeness::same : Likeness::same_pattern;
}

PatternKernels make_kernels() { return {split, compare}; }
#endif

}  // namespace
}  // namespace accelscope::chrome::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace accelscope::chrome {

const PatternKernels& pattern_kernels() {
  static const PatternKernels kChosen = ACCELSCOPE_BEST_VERSION(make_kernels)();
  return kChosen;
}

}  // namespace accelscope::chrome
#endif
