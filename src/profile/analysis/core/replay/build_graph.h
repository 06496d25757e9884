#pragma once

#include "profile/analysis/core/replay/host_calls.h"
#include "profile/analysis/core/replay/work_labels.h"

namespace accelscope::replay {

// The graph of the steps that make up one rank's step time. Empty if the rank has no events of a device.
// It may run beside RankData::complete().
std::optional<UnlabelledGraph> build_graph(const RankData& rank, const ProfilerCost& cost,
                                           const HostCalls& host);

}  // namespace accelscope::replay
