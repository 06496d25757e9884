#pragma once

#include <any>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/number_set.h"
#include "formats/format.h"
#include "load/cache.h"
#include "model/profile.h"

namespace accelscope {

struct LoadOptions {
  ReadOptions read;
  std::vector<std::string> communication_patterns;
  std::optional<NumberSet> ranks;
  std::optional<Cache::Settings> cache;

  // Fills in Partition::derived, before a freshly parsed partition goes into the cache.
  std::function<void(Partition&, const ReadOptions&)> derive;
};

struct Digests {
  std::vector<std::pair<Origin, std::any>> members;  // sorted by origin id
  std::vector<Problem> problems;                     // those that belong to no partition
  std::vector<Ceiling> ceilings;
};

// Hands each partition to `digest`, perhaps from several threads, and keeps only what that returns. Memory
// is thus needed for the few ranks in flight, not for the job. Throws Error if nothing can be read.
Digests load_digests(std::span<const fs::path> paths, const LoadOptions& options,
                     const std::function<std::any(Partition)>& digest);

Profile load_profile(std::span<const fs::path> paths, const LoadOptions& options);

}  // namespace accelscope
