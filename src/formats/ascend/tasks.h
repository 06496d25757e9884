#pragma once

#include <string_view>

#include "model/draft.h"

// What the database, the timeline and the tables have in common: the meaning and the place of a device task.
namespace accelscope::ascend {

constexpr const char* kHardwareProcess = "Ascend Hardware";
constexpr const char* kCommunicationProcess = "Communication";

TrackDraft stream_track(int32_t device, int64_t stream);

// For a task that is known to be a kernel.
Kind kernel_kind(std::string_view name);

// For a task that is known not to be one.
Kind non_kernel_kind(std::string_view name);

// For a timeline that comes without its table of kernels.
bool looks_like_kernel(std::string_view name, std::string_view task_type);

}  // namespace accelscope::ascend
