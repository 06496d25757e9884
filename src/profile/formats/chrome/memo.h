#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/model/strings.h"

// Per-thread caches of lookups by text, so that a decoder seldom has to lock the shared TraceSink.
namespace accelscope::chrome {

template <class Answer>
class Memo {
 public:
  template <class Ask>
  Answer get(std::string_view text, Ask ask) {
    constexpr size_t kMostTexts = 1 << 16;
    if (answers_.size() > kMostTexts) *this = {};
    const StringId id = texts_.intern(text);
    if (id >= answers_.size()) answers_.resize(id + 1);
    std::optional<Answer>& answer = answers_[id];
    if (!answer) answer = ask();
    return *answer;
  }

 private:
  StringPool texts_;
  std::vector<std::optional<Answer>> answers_;
};

// Up to eight bytes of padded JSON as one number. JSON has no zero bytes, so equal numbers mean equal text.
inline uint64_t word_at(std::string_view padded, size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  if (offset >= padded.size()) return 0;
  uint64_t word = 0;
  std::memcpy(&word, padded.data() + offset, sizeof word);
  const size_t size = padded.size() - offset;
  return size >= sizeof word ? word : word & ((uint64_t{1} << (8 * size)) - 1);
}

// A direct-mapped cache in front of a Memo, for the short texts that nearly every event repeats: categories,
// pids and tids.
template <class Answer, size_t kWords>
class ShortMemo {
 public:
  using Key = std::array<uint64_t, kWords>;

  template <class Ask>
  [[gnu::always_inline]] const Answer& get(const Key& key, Ask ask) {
    uint64_t mixed = 0;
#pragma GCC unroll 8
    for (size_t index = 0; index < kWords; ++index)
      mixed ^= std::rotl(key[index], static_cast<int>(13 * index));
    Slot& slot = slots_[(mixed * 0x9e3779b97f4a7c15) >> 56U];
    uint64_t differences = slot.is_set ? 0 : 1;
#pragma GCC unroll 8
    for (size_t index = 0; index < kWords; ++index) differences |= slot.key[index] ^ key[index];
    if (differences != 0) [[unlikely]]
      slot = {key, ask(), true};
    return slot.answer;
  }

 private:
  struct Slot {
    Key key;
    Answer answer;
    bool is_set;
  };

  std::array<Slot, 256> slots_{};
};

}  // namespace accelscope::chrome
