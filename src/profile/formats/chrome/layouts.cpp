#include "profile/formats/chrome/layouts.h"

#include "base/text.h"

namespace accelscope::chrome {
namespace {

// Learning a layout takes several times as long as parsing an event. So a text may have only this many new
// ones, and one more for every few events that were known.
constexpr size_t kFreeLayouts = 32;
constexpr size_t kEventsForLayout = 4;

// Past these, all are forgotten. Real traces stay under a half of each.
constexpr size_t kMostLayouts = 8192;
constexpr size_t kMostExampleBytes = size_t{4} << 20;

constexpr size_t kSlots = 2 * kMostLayouts;
constexpr size_t kMostProbes = 32;

}  // namespace

std::span<const KnownEvent> KnownLayouts::take_events(std::string_view& padded_text) {
  if (kernels_.split == nullptr) return {};
  if (slots_.empty() || layouts_.size() == kMostLayouts || examples_.size() > kMostExampleBytes) forget_all();
  kernels_.split(padded_text, likely_);
  events_.clear();
  size_t learnt = 0;
  uint32_t begin = 0;
  for (const auto [end, hash] : likely_) {
    const std::string_view text(padded_text.data() + begin, end - begin);
    Slot* slot = slot_of(text, hash);
    if (slot == nullptr) break;
    if (slot->size == 0 &&
        (++learnt > kFreeLayouts + (events_.size() / kEventsForLayout) || !learn(text, hash, *slot)))
      break;
    events_.push_back({{text.data(), &layouts_[slot->layout]}, slot->layout, slot->variant});
    begin = end;
  }
  padded_text.remove_prefix(begin);
  return events_;
}

// The pattern's slot, or else a free one for it, if there is one near.
KnownLayouts::Slot* KnownLayouts::slot_of(std::string_view text, uint32_t hash) {
  for (size_t probe = 0; probe < kMostProbes; ++probe) {
    Slot& slot = slots_[(hash + probe) % kSlots];
    if (slot.size == 0) return &slot;
    if (slot.hash != hash || slot.size != text.size()) continue;
    const Likeness likeness = kernels_.compare(text.data(), {&examples_[slot.example], slot.size});
    if (likeness == Likeness::same_pattern) start_variant(text.data(), slot);
    if (likeness != Likeness::none) return &slot;
  }
  return nullptr;
}

void KnownLayouts::start_variant(const char* text, Slot& slot) {
  constexpr uint64_t kVarying = EventLayout::bit(Field::ts) | EventLayout::bit(Field::dur) |
                                EventLayout::bit(Field::id) | EventLayout::bit(Field::correlation) |
                                EventLayout::bit(Field::args);
  const EventLayout& layout = layouts_[slot.layout];
  for (uint64_t fields = layout.present & ~kVarying; fields != 0; fields &= fields - 1) {
    const auto [begin, end] = layout.fields[std::countr_zero(fields)];
    std::memcpy(&examples_[slot.example + begin], text + begin, end - begin);
  }
  slot.variant = ++variants_;
}

// Returns false unless the text is one well-formed event.
bool KnownLayouts::learn(std::string_view text, uint32_t hash, Slot& slot) {
  if (!text.starts_with('{') || text.size() > kMostExampleBytes / 64 || layouts_.size() == kMostLayouts)
    return false;
  const size_t begin = examples_.size();
  examples_.reserve(begin + text.size() + kPadding);
  const std::string_view pattern(examples_.end(), text.size());
  std::fill_n(
      std::ranges::transform(text, examples_.end(), [](char c) { return c >= '0' && c <= '9' ? '0' : c; })
          .out,
      kPadding, '\0');
  // `id2` is the one key in which the value of a digit matters.
  const uint32_t* tokens = contains(pattern, R"("id0")") ? nullptr : index_.build(pattern);
  if (tokens == nullptr) return false;
  EventCursor cursor(pattern, tokens);
  if (cursor.next() != EventCursor::Step::event || cursor.next() != EventCursor::Step::end) return false;
  slot = {hash, static_cast<uint32_t>(text.size()), static_cast<uint32_t>(begin),
          static_cast<uint32_t>(layouts_.size())};
  examples_.resize(begin + text.size());
  std::replace(&examples_[begin], examples_.end(), '0', kAnyDigit);
  layouts_.push_back(*cursor.event().layout);
  start_variant(text.data(), slot);
  return true;
}

void KnownLayouts::forget_all() {
  slots_.assign(kSlots, {});
  examples_.clear();
  layouts_.clear();
  layouts_.reserve(kMostLayouts);  // Events point into it.
}

}  // namespace accelscope::chrome
