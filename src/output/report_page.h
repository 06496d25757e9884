#pragma once

#include "analysis/report.h"
#include "output/page.h"

namespace accelscope {

// The report as one screen, whatever the size of the job. It lists `top` kernels.
Page report_page(const Report& report, size_t top);

// Every section, each with at most `top` lines.
Page full_report_page(const Report& report, size_t top);

// Those that go beyond devices, steps, kernels and counters.
std::vector<Section> analysis_sections(const Report& report, size_t top);

// `flag` is what lists them all.
Section problem_section(std::span<const Problem> problems, std::string_view flag);

// "trace.json, byte 120: what happened (3 times)"
std::string describe(const Problem& problem);

}  // namespace accelscope
