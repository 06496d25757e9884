#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace accelscope {

inline uint64_t hash_text(std::string_view text, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(text.empty() ? "" : text.data(), text.size(), seed);
}

inline uint64_t hash_number(uint64_t number, uint64_t seed) {
  return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

}  // namespace accelscope
