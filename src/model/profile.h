#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/ceiling.h"
#include "model/partition.h"

namespace accelscope {

// Where a partition stands in a job. Known only once every input has stated its rank.
struct Origin {
  int64_t id = 0;  // position among the inputs; rank filters do not change it
  int64_t rank = 0;
  std::string label;  // tells apart partitions that share a rank or a file; usually empty
  std::string path;
  int run = 0;  // how many other captures of its rank come before it; different runs share no collective
  bool is_companion = false;
  bool is_machine = false;
};

// Ids of slices and tracks: the partition above the row, below 2^53 so that JavaScript holds them exactly.
constexpr int64_t global_id(int64_t origin, size_t row) { return (origin << 32) | static_cast<int64_t>(row); }
constexpr int64_t origin_of(int64_t id) { return id >> 32; }
constexpr Row row_of(int64_t id) { return static_cast<Row>(id); }

struct Profile {
  struct Member {
    Origin origin;
    Partition partition;
  };

  std::vector<Member> members;    // sorted by origin id
  std::vector<Problem> problems;  // those that belong to no partition
  std::vector<Ceiling> ceilings;
};

}  // namespace accelscope
