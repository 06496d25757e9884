#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace accelscope {

// The rank that each path's name states, or that of the folder above it: rank3, worker3, TP-1-DP-0.
// Names of the last kind are read together, since they do not say how large each group is.
std::vector<std::optional<int64_t>> ranks_in_names(std::span<const fs::path> paths);

// Gives those without a rank the lowest numbers that nobody claims, in order.
std::vector<int64_t> complete_ranks(std::span<const std::optional<int64_t>> claims);

// For each path, the part that tells it from the others. Empty if they are all the same.
std::vector<std::string> distinguishing_names(std::span<const fs::path> paths);

}  // namespace accelscope
