#include "profile/model/nest.h"

#include "base/pieces.h"

// A long track is cut by time. Each part is first nested as if the track began there, and its outermost
// slices are then put into those that are still open from earlier parts.
namespace accelscope {
namespace {

// The slices that are still open, as the innermost and how many there are.
struct Stack {
  Row top = kNoRow;
  uint32_t depth = 0;
};

struct Part {
  Row begin;
  Row end;
  Row last_root = kNoRow;
  int64_t latest_end = INT64_MIN;
  Stack before;
};

class Nesting {
 public:
  explicit Nesting(const Slices& slices) : depth(slices.size()), parent(slices.size()), slices_(slices) {}

  void nest_alone(Part& part) {
    Stack open;
    Row last_root = kNoRow;
    int64_t latest_end = INT64_MIN;
    for (Row row = part.begin; row < part.end; ++row) {
      close(open, slices_.ts[row], end_of(row));
      if (open.top == kNoRow) last_root = row;
      latest_end = std::max(latest_end, end_of(row));
      parent[row] = std::exchange(open.top, row);
      depth[row] = open.depth++;
    }
    part.last_root = last_root;
    part.latest_end = latest_end;
  }

  // Parts must come in order. Gives what is open after this one.
  Stack attach_last_root(Part& part, Stack open) {
    part.before = open;
    close(open, slices_.ts[part.last_root], part.latest_end);
    parent[part.last_root] = open.top;
    return {part.end - 1, open.depth + depth[part.end - 1] + 1};
  }

  // It changes no parent that a later part reads, since only the last root can still be open there.
  void attach_the_rest(const Part& part) {
    Stack open = part.before;
    for (Row row = part.begin; row < part.end && open.top != kNoRow; ++row) {
      if (depth[row] == 0) {
        close(open, slices_.ts[row], end_of(row));
        if (row != part.last_root) parent[row] = open.top;
      }
      depth[row] += open.depth;
    }
  }

  Buffer<uint32_t> depth;
  Buffer<Row> parent;

 private:
  int64_t end_of(Row row) const { return slices_.ts[row] + slices_.dur[row]; }

  // Closes the slices that do not hold the whole of that time.
  void close(Stack& open, int64_t start, int64_t end) const {
    while (open.top != kNoRow && (start >= end_of(open.top) || end > end_of(open.top)))
      open = {parent[open.top], open.depth - 1};
  }

  const Slices& slices_;
};

}  // namespace

void nest(std::span<const Track> tracks, Slices& slices) {
  std::vector<Part> parts;
  for (const Track& track : tracks) {
    const Cuts cuts = Cuts::parts(track.end - track.begin);
    for (size_t at = 0; at < cuts.count; ++at)
      parts.push_back(
          {static_cast<Row>(track.begin + cuts[at]), static_cast<Row>(track.begin + cuts[at + 1])});
  }
  Nesting nesting(slices);
  parallel_for(parts.size(), [&](size_t at) { nesting.nest_alone(parts[at]); });
  auto part = parts.begin();
  for (const Track& track : tracks) {
    for (Stack open; part != parts.end() && part->end <= track.end; ++part)
      open = nesting.attach_last_root(*part, open);
  }
  parallel_for(parts.size(), [&](size_t at) { nesting.attach_the_rest(parts[at]); });
  slices.depth = std::move(nesting.depth);
  slices.parent = std::move(nesting.parent);
}

}  // namespace accelscope
