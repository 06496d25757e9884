#pragma once

#include "profile/analysis/core/replay/graph.h"

namespace accelscope::replay {

// A time in the profile, tied to the node that it moves with. It is that node's end, or for work that ended
// before the first step, earlier.
struct Moment {
  int64_t time = 0;
  NodeId node = 0;
};

// Appends nodes, each after its edges. Times count from the rank's time 0.
class GraphWriter {
 public:
  // The first step begins at that time.
  explicit GraphWriter(int64_t begin) {
    add({.slice = kNoRow, .cause = Cause::host}, 0);
    depend_on({}, Dependency::order);
    begin_ = add({.ns = begin, .slice = kNoRow, .cause = Cause::unexplained}, begin);
  }

  Moment begin() const { return begin_; }

  // The next node starts no sooner than `lag` after the moment.
  void depend_on(Moment moment, Dependency kind, int64_t lag = 0) {
    edges.emplace_back(moment.node == begin_.node ? lag + moment.time - begin_.time : lag, moment.node, kind);
  }

  Moment add(const Node& node, int64_t end) {
    nodes.emplace_back(node.ns, node.slice, node.label, static_cast<uint32_t>(edges.size()),
                       node.profiler_share, node.cause, node.traits);
    return {end, static_cast<NodeId>(nodes.size() - 1)};
  }

  Buffer<Node> nodes;
  Buffer<Edge> edges;

 private:
  Moment begin_;
};

}  // namespace accelscope::replay
