#pragma once

#include <cstdint>
#include <string_view>

namespace accelscope {

enum class Side : uint8_t { input, output };

constexpr std::string_view name_of(Side side) { return side == Side::input ? "input" : "output"; }

}  // namespace accelscope
