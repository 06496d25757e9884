#pragma once

#include "model/draft.h"
#include "model/kernel_rule.h"
#include "model/partition.h"

namespace accelscope {

// Sorts, classifies, nests and links. The result depends on the draft alone, never on `threads`.
Partition build_partition(Draft draft, const KernelRule& rule, int threads);

}  // namespace accelscope
