#pragma once

#include <string>

#include "profile/model/draft.h"

namespace accelscope {

// An event at time 0 can be an outlier only if all other events begin later than this.
constexpr int64_t kMinuteNs = 60'000'000'000;

// Throws Error if the text is no regular expression.
void check_step_pattern(const std::string& pattern);

// The draft's steps in order: the host slices in whose name `pattern` is found, if there is one; else the
// profile's markers; else the annotations of a serving engine. The draft must know its time range.
Buffer<StepMark> build_steps(Draft& draft, const std::string& pattern);

}  // namespace accelscope
