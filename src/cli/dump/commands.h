#pragma once

#include "base/file.h"
#include "cli/command.h"

namespace accelscope::cli {

extern const Command kDumpCheckCommand;
extern const Command kDumpCompareCommand;
extern const Command kDumpConvertCommand;
extern const Command kDumpInitCommand;
extern const Command kDumpRunCommand;
extern const Command kDumpShowCommand;

// Throws Error unless there are as many as `usage` names.
void expect_paths(std::span<const std::string> paths, size_t count, std::string_view usage);

// A configuration's bytes as they are, since Ascend's runtime takes no other encoding.
std::string read_config(const fs::path& path);

}  // namespace accelscope::cli
