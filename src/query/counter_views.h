#pragma once

#include <string>
#include <vector>

#include "model/table.h"

namespace accelscope {

struct SqlView {
  TableSchema schema;
  std::string select;

  std::string declaration() const;
};

// Counter lanes over steps, kernels and operators. They are views, so a filter on the lane saves the work.
std::vector<SqlView> counter_views();

}  // namespace accelscope
