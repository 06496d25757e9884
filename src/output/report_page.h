#pragma once

#include "analysis/report.h"
#include "output/page.h"

namespace accelscope {

// The report as one screen, whatever the size of the job. It lists `top` kernels.
Page report_page(const Report& report, size_t top);

// "trace.json, byte 120: what happened (3 times)"
std::string describe(const Problem& problem);

}  // namespace accelscope
