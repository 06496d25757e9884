#pragma once

#include "output/page.h"
#include "query/timeline/alignment.h"

namespace accelscope::server {

struct Presentation {
  Alignment alignment = Alignment::collectives;
  std::optional<Page> comparison;  // if the profile is two runs
};

}  // namespace accelscope::server
