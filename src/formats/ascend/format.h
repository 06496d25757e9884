#pragma once

#include "formats/ascend/layout.h"
#include "formats/format.h"

// Everything that msprof and torch_npu leave behind.
namespace accelscope::ascend {

std::optional<Source> claim(const FileHead& head);

}  // namespace accelscope::ascend
