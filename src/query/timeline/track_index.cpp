#include "query/timeline/track_index.h"

#include <array>

#include "query/timeline/varints.h"

namespace accelscope {

void Piece::absorb(const Piece& later) {
  end = std::max(end, later.end);
  count += later.count;
  busy_ns += later.busy_ns;
  const bool is_longer = later.longest_ns > longest_ns;
  longest = is_longer ? later.longest : longest;
  longest_ns = std::max(longest_ns, later.longest_ns);
}

void TrackIndex::Level::add(const Piece& slice) {
  if (open_leaf.count == 0) {
    leaf_offsets.push_back(rows.size());
    last_row = 0;
    open_leaf = slice;
  } else {
    open_leaf.absorb(slice);
  }
  append_varint(rows, slice.longest - std::exchange(last_row, slice.longest));
  free_from = slice.end;
  if (open_leaf.count == kLeafSlices) tiers[0].push_back(std::exchange(open_leaf, {}));
}

void TrackIndex::Level::finish() {
  if (open_leaf.count > 0) tiers[0].push_back(open_leaf);
  while (tiers.back().size() > 1) {
    Buffer<Piece> above;
    for (size_t node = 0; node < tiers.back().size(); ++node) {
      if (node % kFanOut == 0) {
        above.push_back(tiers.back()[node]);
      } else {
        above.back().absorb(tiers.back()[node]);
      }
    }
    tiers.push_back(std::move(above));
  }
}

std::span<Row> TrackIndex::Level::decode(size_t leaf, std::span<Row, kLeafSlices> into) const {
  const std::span<Row> own = into.first(tiers[0][leaf].count);
  const uint8_t* at = &rows[leaf_offsets[leaf]];
  Row row = 0;
  for (Row& next : own) {
    row += static_cast<Row>(take_varint(at));
    next = row;
  }
  return own;
}

inline Piece TrackIndex::piece_of(Row row) const {
  const Interval time = time_of(row);
  const auto length = static_cast<float>(time.length());
  return {time.start, time.end, row, 1, length, length};
}

TrackIndex::TrackIndex(const Slices& slices, const Track& track, int64_t zero)
    : slices_(slices), clock_{track.clock, zero} {
  // A slice's parent is the latest that is one less deep.
  std::vector<uint32_t> first_level_at_depth{0};
  for (Row row = track.begin; row < track.end; ++row) {
    const Piece slice = piece_of(row);
    const uint32_t depth = slices.depth[row];
    uint32_t level = first_level_at_depth[depth];
    while (level < std::min(levels(), kMostLevels - 1) && levels_[level].free_from > slice.start) ++level;
    if (level == levels()) levels_.emplace_back().tiers.emplace_back();
    levels_[level].add(slice);
    if (depth + 1 == first_level_at_depth.size()) first_level_at_depth.emplace_back();
    first_level_at_depth[depth + 1] = std::min(level + 1, kMostLevels - 1);
  }
  for (Level& level : levels_) level.finish();
}

template <class Visit>
void TrackIndex::descend(const Level& level, size_t tier, size_t node, Interval time, int64_t finest,
                         Visit& visit) const {
  const auto touches = [&](const Piece& piece) { return piece.start < time.end && piece.end >= time.start; };
  if (tier == 0) {
    std::array<Row, kLeafSlices> rows{};
    for (const Row row : level.decode(node, rows)) {
      if (const Piece slice = piece_of(row); touches(slice)) visit(slice);
    }
    return;
  }
  const Buffer<Piece>& below = level.tiers[tier - 1];
  for (size_t child = node * kFanOut; child < std::min((node + 1) * kFanOut, below.size()); ++child) {
    if (!touches(below[child])) continue;
    if (below[child].end - below[child].start < finest) {
      visit(below[child]);
    } else {
      descend(level, tier - 1, child, time, finest, visit);
    }
  }
}

void TrackIndex::draw(uint32_t level, const Window& window, std::vector<Piece>& pieces) const {
  Piece open{};
  int64_t bucket_end = INT64_MIN;
  const auto add = [&](const Piece& piece) {
    const bool is_narrow = piece.end - piece.start < window.step;
    if (piece.start < bucket_end && (is_narrow || piece.start < open.end)) {
      open.absorb(piece);
      return;
    }
    if (open.count > 0) pieces.push_back(open);
    open = piece;
    bucket_end = window.end_of_bucket_at(piece.start);
  };
  descend(levels_[level], levels_[level].tiers.size(), 0, {window.start, window.end()}, window.step, add);
  if (open.count > 0) pieces.push_back(open);
}

std::vector<Row> TrackIndex::running_at(int64_t time) const {
  std::vector<Row> rows;
  const auto add = [&](const Piece& slice) {
    if (slice.end > time) rows.push_back(slice.longest);
  };
  for (const Level& level : levels_) descend(level, level.tiers.size(), 0, {time, time}, 0, add);
  std::ranges::sort(rows);
  return rows;
}

TrackIndex::Place TrackIndex::locate(Row row) const {
  for (uint32_t number = 0; number < levels(); ++number) {
    const Level& level = levels_[number];
    const auto first_row = [&](uint64_t offset) {
      const uint8_t* at = &level.rows[offset];
      return take_varint(at);
    };
    const auto later = static_cast<size_t>(std::ranges::upper_bound(level.leaf_offsets, row, {}, first_row) -
                                           level.leaf_offsets.begin());
    std::vector<Row> near{kNoRow};
    for (size_t leaf = std::max<size_t>(later, 2) - 2; leaf < std::min(later + 1, level.leaf_offsets.size());
         ++leaf) {
      std::array<Row, kLeafSlices> rows{};
      std::ranges::copy(level.decode(leaf, rows), std::back_inserter(near));
    }
    near.push_back(kNoRow);
    if (const auto found = std::ranges::find(near, row); found != near.end())
      return {number, found[-1], found[1]};
  }
  return {};
}

size_t TrackIndex::bytes() const {
  size_t bytes = levels_.size() * sizeof(Level);
  for (const Level& level : levels_) {
    bytes += level.rows.size() + std::span(level.leaf_offsets).size_bytes();
    for (const Buffer<Piece>& tier : level.tiers) bytes += std::span(tier).size_bytes();
  }
  return bytes;
}

}  // namespace accelscope
