#pragma once

#include <cstdint>

#include "base/buffer.h"

// Numbers in seven bits a byte. The indexes store small differences, so most take one or two.
namespace accelscope {

inline void append_varint(Buffer<uint8_t>& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes.push_back(static_cast<uint8_t>(value | 0x80U));
  bytes.push_back(static_cast<uint8_t>(value));
}

inline uint64_t take_varint(const uint8_t*& at) {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const uint8_t byte = *at++;
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

}  // namespace accelscope
