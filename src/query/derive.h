#pragma once

#include "analysis/summary.h"
#include "query/timeline/timeline.h"

namespace accelscope {

// Works out what is worth keeping in the cache. Only an entry with arguments can serve the viewer.
inline void derive(Partition& partition, bool has_arguments, int threads) {
  keep_summary(partition);
  if (has_arguments) TimelineSource::keep_indexes(partition, threads);
}

}  // namespace accelscope
