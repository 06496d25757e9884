#pragma once

#include <vector>

#include "analysis/report.h"

// Each is defined in a file of its own and listed in finish().
namespace accelscope {

std::vector<Finding> find_exposed_communication(const Report& report);

}  // namespace accelscope
