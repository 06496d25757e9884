#pragma once

#include <unordered_map>

#include "profile/analysis/core/rank/launches.h"

// CUDA and HIP graphs in one rank's events. A capture shows each launch under its operator, and runs nothing.
// A replay runs all of that work from one call.
namespace accelscope {

struct GraphCapture {
  Row begin;                  // the call that starts it
  int32_t batch = 0;          // if an annotation around it says
  std::vector<Row> launches;  // in order of time, from any thread
};

std::vector<GraphCapture> find_graph_captures(const Partition& partition);

class GraphReplays {
 public:
  explicit GraphReplays(const Partition& partition);

  // It is the same for launches of the same kernels, and 0 for any other call.
  uint32_t signature_of(Row call) const { return signatures_.contains(call) ? signatures_.at(call) : 0; }
  // The work's place in the first replay of its graph, from 1. It is 0 outside graphs.
  uint32_t place_of(Row work) const { return places_.empty() ? 0 : places_[work - first_]; }

 private:
  Row first_;
  std::unordered_map<Row, uint32_t> signatures_;
  std::vector<uint32_t> places_;
};

}  // namespace accelscope
