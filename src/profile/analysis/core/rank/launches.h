#pragma once

#include "profile/model/names/vendor_names.h"
#include "profile/model/partition.h"

namespace accelscope {

// What on the host put each device slice there.
class Launches {
 public:
  explicit Launches(const Partition& partition);

  // These give kNoRow if there is none.
  Row call_of(Row slice) const { return slice < first_ ? kNoRow : calls_[slice - first_]; }

  // The operator that the profile links it to, else its call. With a task queue only the first is on the
  // thread that has the program's stack.
  Row origin_of(Row slice) const {
    return slice < first_ || operators_.empty() || operators_[slice - first_] == kNoRow
               ? call_of(slice)
               : operators_[slice - first_];
  }

  // With a task queue the launch call comes later than its operator, perhaps after the step has ended. So
  // where operators are linked to their work, this is never a call.
  Row launcher_of(Row slice) const {
    return operators_.empty() || slice < first_ ? call_of(slice) : operators_[slice - first_];
  }

  bool has_operators() const { return !operators_.empty(); }

 private:
  Row first_;
  Buffer<Row> calls_;
  Buffer<Row> operators_;
};

// The innermost operator at or above a host slice, or kNoRow.
Row operator_around(const Partition& partition, Row slice);

// The largest of a slice's details with that key.
inline std::optional<int64_t> number_detail(std::span<const DetailRow> details, Detail key) {
  std::optional<int64_t> largest;
  for (const DetailRow& detail : details) {
    if (detail.key == key) largest = std::max(largest.value_or(0), detail.value);
  }
  return largest;
}

std::optional<int64_t> copy_bytes(const Partition& partition, const Launches& launches, Row slice);

// The last of a slice's details with that key, or 0.
StringId text_detail(std::span<const DetailRow> details, Detail key);

}  // namespace accelscope
