#pragma once

namespace accelscope::cli {

// Sends log lines to stderr. `level_name` is ACCELSCOPE_LOG, or null; of the two, the more verbose wins.
void start_logging(int verbosity, const char* level_name);

}  // namespace accelscope::cli
