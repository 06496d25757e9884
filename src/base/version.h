#pragma once

namespace accelscope {

// CMake and the wheel read it from here.
constexpr const char* kVersion = "0.1.0";

}  // namespace accelscope
