#pragma once

#include "tensor/dump.h"

namespace accelscope {

struct Converted {
  int64_t files = 0;
  int64_t without_values = 0;
  int64_t widened = 0;  // from a type that NumPy lacks
};

// Writes each tensor as a .npy file in row-major order. It replaces no file.
Converted convert_to_npy(const Dump& dump, const fs::path& folder);

}  // namespace accelscope
