#pragma once

#include <span>

#include "base/problem.h"
#include "render/page.h"

namespace accelscope {

// `flag` is what lists them all.
Section problem_section(std::span<const Problem> problems, std::string_view flag);

// "trace.json, byte 120: what happened (3 times)"
std::string describe(const Problem& problem);

// Logs the first few, for output that has no place for them.
void warn_about(std::span<const Problem> problems);

}  // namespace accelscope
