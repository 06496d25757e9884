#pragma once

// How `record` tells the library in the command's processes what to do.
namespace accelscope::recording::variable {

constexpr const char* kFolder = "ACCELSCOPE_RECORD_FOLDER";

// "START END", in Unix nanoseconds.
constexpr const char* kWindow = "ACCELSCOPE_RECORD_WINDOW";

// The driver's CUDA release, as 12.
constexpr const char* kDriverRelease = "ACCELSCOPE_RECORD_DRIVER";

// The libcupti that the user chose, and the one for a process that brings none.
constexpr const char* kChosenCupti = "ACCELSCOPE_CUPTI";
constexpr const char* kFoundCupti = "ACCELSCOPE_RECORD_CUPTI";

}  // namespace accelscope::recording::variable
