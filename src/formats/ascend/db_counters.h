#pragma once

#include "formats/sqlite/names.h"
#include "model/draft.h"

namespace accelscope::ascend {

// Reads every lane of lane_kinds() that the database has.
void read_counters(sqlite::Database& database, const sqlite::Names& strings, Draft& draft);

}  // namespace accelscope::ascend
