#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace accelscope::record {

// The "NAME=value" that make the CUDA driver load our library into each of the command's processes, but for
// the window of time. Throws Error, with the cause alone, if that cannot work.
std::vector<std::string> cuda_injection_variables(const fs::path& folder);

}  // namespace accelscope::record
