// The driver and NVTX look for these names.
// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
#include <atomic>

#include "inject/cupti/library.h"
#include "inject/cupti/tracer.h"

// It returns success whatever happens, since the job is to run either way.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() try {
  static std::atomic<bool> has_started = false;
  if (!has_started.exchange(true)) accelscope::cupti::start_tracing();
  return 1;
} catch (const std::exception&) {
  return 1;
}

// NVTX has to be given the libcupti in use, which only the process itself can know.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(void* get_export_table) try {
  return std::max(accelscope::cupti::api().InitializeInjectionNvtx2(get_export_table), 0);
} catch (const std::exception&) {
  return 0;
}
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
