#pragma once

#include "profile/analysis/core/rank/rank_data.h"
#include "profile/analysis/core/replay/host_calls.h"

namespace accelscope::replay {

// The graph of the steps that make up one rank's step time. Empty if the rank has no events of a device.
// Only its last stage needs the rank's call tree.
std::optional<Graph> build_graph(const RankData& rank, const ProfilerCost& cost, const HostCalls& host,
                                 const std::function<void()>& await_call_tree);

}  // namespace accelscope::replay
