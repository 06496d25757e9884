#pragma once

#include <vector>

#include "analysis/intervals.h"
#include "query/timeline/window.h"

namespace accelscope {

// One slice, or several that share a bucket.
struct Piece {
  int64_t start;
  int64_t end;
  Row longest;
  uint32_t count;
  float longest_ns;
  float busy_ns;  // the sum of their durations

  void absorb(const Piece& later);
};

// Lays a track's slices out on levels, and draws a level at a cost that follows pixels and not slices.
//
// A slice takes the first level below its parent's that is free, so one that crosses its neighbour is
// drawn under it. Each level has a tree of pieces over runs of its slices:
//
//   [                64 slices                ]    A node narrower than a bucket is drawn whole,
//   [   16    ][   16   ][   16   ][    16    ]    and only wider ones are opened.
//    |||| | |||  || |||||  ||| ||||  | ||||  ||
class TrackIndex {
 public:
  // Slices that would lie deeper share the last level, where they can overlap.
  static constexpr uint32_t kMostLevels = 512;

  // The slices must outlive the index.
  TrackIndex(const Slices& slices, const Track& track, int64_t zero);

  uint32_t levels() const { return static_cast<uint32_t>(levels_.size()); }
  Interval time_of(Row row) const {
    return {clock_(slices_.ts[row]), clock_(slices_.ts[row] + slices_.dur[row])};
  }

  // Appends at most two pieces a bucket, in order. Together they hold every slice that touches the window.
  void draw(uint32_t level, const Window& window, std::vector<Piece>& pieces) const;

  // In row order: those that start before `time` and end after it.
  std::vector<Row> running_at(int64_t time) const;

  struct Place {
    uint32_t level = 0;
    Row before = kNoRow;  // its neighbours on that level
    Row after = kNoRow;
  };
  Place locate(Row row) const;

  size_t bytes() const;

 private:
  static constexpr size_t kLeafSlices = 16;
  static constexpr size_t kFanOut = 4;

  struct Level {
    Buffer<uint8_t> rows;  // varints: a leaf's first row, then the steps to its others
    Buffer<uint64_t> leaf_offsets;
    std::vector<Buffer<Piece>> tiers;  // leaves first; the last has one node
    Piece open_leaf{};
    Row last_row = 0;
    int64_t free_from = INT64_MIN;

    void add(const Piece& slice);
    void finish();
    std::span<Row> decode(size_t leaf, std::span<Row, kLeafSlices> into) const;
  };

  Piece piece_of(Row row) const;

  // Visits in order what touches `time`, whole nodes if they are narrower than `finest`.
  template <class Visit>
  void descend(const Level& level, size_t tier, size_t node, Interval time, int64_t finest,
               Visit& visit) const;

  const Slices& slices_;
  TimelineClock clock_;
  std::vector<Level> levels_;
};

}  // namespace accelscope
