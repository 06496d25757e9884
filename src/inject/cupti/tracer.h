#pragma once

namespace accelscope::cupti {

// Starts recording this process's CUDA work, if `record` runs it. A failure is explained on stderr and in
// the recording, and leaves the program as it was.
void start_tracing();

}  // namespace accelscope::cupti
