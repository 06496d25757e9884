#pragma once

#include <span>
#include <string_view>

#include "analysis/report.h"
#include "model/table.h"

namespace accelscope {

// A part of the report. It has one name in SQL and another, the plural, in JSON and for --table.
struct ReportTable {
  std::string_view key;
  Table (*make)(const Report&);
};

std::span<const ReportTable> report_tables();

}  // namespace accelscope
