#pragma once

#include "formats/bandwidth/result.h"
#include "formats/format.h"

// Saved output of nvbandwidth v0.2 to v0.10, and of accelscope.
namespace accelscope::bandwidth {

constexpr size_t kMostDevices = 1024;

// At least one; a file can hold several runs in a row. Throws InputError.
std::vector<Result> read_results(const fs::path& path);

// Among profiles, a result gives ceilings for their copies.
std::optional<Source> claim(const FileHead& head);

// These throw Error, with no file's name in it.
std::vector<Result> parse_text(std::string_view text);
std::vector<Result> parse_json(std::string_view text);

// Where the first document starts, or npos. Other text can stand around it.
size_t find_json(std::string_view text);

// From "NVIDIA H100 (00000000:0c:00)".
Device parse_device(std::string_view text);

// Empty for N/A. Throws Error for anything else that is no measurement.
std::optional<Cell> parse_cell(std::string_view text);

}  // namespace accelscope::bandwidth
