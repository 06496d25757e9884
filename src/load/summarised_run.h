#pragma once

#include "formats/summary/file.h"
#include "load/read_run.h"

namespace accelscope {

summary_file::Reading reading_of(const LoadOptions& options);

// Reads the profile that a recipe names. `options` gives all but the recipe's Reading.
RunContent follow_recipe(const summary_file::Recipe& recipe, LoadOptions options);

// Reads a summary file. Throws Error if `options` ask for another Reading than it was made with.
RunContent read_summarised_run(const Source& source, const LoadOptions& options);

}  // namespace accelscope
