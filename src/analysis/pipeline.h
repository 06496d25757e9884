#pragma once

#include "analysis/summary.h"

namespace accelscope {

// Each source's pipeline stage, from the parallel layout that the profile records. Empty without a pipeline.
std::map<int64_t, int64_t> pipeline_stages(const std::map<int64_t, Summary::Source>& sources);

// The numbers in "[0, 2]" or "(0, 2)".
std::vector<int64_t> ranks_in(std::string_view list);

}  // namespace accelscope
