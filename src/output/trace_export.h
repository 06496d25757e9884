#pragma once

#include "analysis/selection.h"
#include "base/output_file.h"
#include "model/profile.h"

namespace accelscope {

// Chrome JSON, in the form that docs/export.md describes. The profile must have its arguments.
void export_trace(const Profile& profile, const Selection& selection, OutputFile& out);

}  // namespace accelscope
