#pragma once

#include "profile/model/draft.h"
#include "profile/model/names/kernel_rule.h"
#include "profile/model/partition.h"

namespace accelscope {

struct BuildOptions {
  bool with_launch_counters = false;
  std::string step_pattern;  // as for build_steps
};

// Sorts, classifies, nests and links. The result depends on the draft alone, never on the number of threads.
Partition build_partition(Draft draft, const KernelRule& rule, const BuildOptions& options = {});

}  // namespace accelscope
