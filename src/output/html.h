#pragma once

#include "analysis/report.h"
#include "output/page.h"

namespace accelscope {

// One file with no script, which asks for nothing outside. The charts are drawn from `report`.
std::string html_report(const Page& page, const Report& report);

}  // namespace accelscope
