#pragma once

#include <string>

#include "numeric/dtype.h"

namespace accelscope {

// Where a tensor's elements lie. Along each axis, place i is at (i / block) * block_stride + (i % block) *
// stride, which covers strides and Ascend's blocked layouts alike.
struct Axis {
  int64_t size;
  int64_t stride;
  int64_t block = INT64_MAX;
  int64_t block_stride = 0;

  int64_t offset(int64_t place) const {
    return place < block ? place * stride : (place / block * block_stride) + (place % block * stride);
  }
};

// Row-major.
std::vector<Axis> dense_axes(std::span<const int64_t> dims);
bool is_row_major(std::span<const Axis> axes);
// Whether the elements fill one stretch of memory in some order.
bool is_dense(std::vector<Axis> axes);

// The elements in row-major order. Those smaller than a byte stay packed.
std::string gather(const void* data, DType type, std::span<const Axis> axes);

}  // namespace accelscope
