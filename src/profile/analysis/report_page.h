#pragma once

#include "profile/analysis/core/report.h"
#include "profile/analysis/core/topic.h"
#include "render/problems.h"

namespace accelscope {

// The report as one screen, whatever the size of the job. It lists `top` kernels.
Page report_page(const Report& report, size_t top);

// Every section, each with at most `top` lines.
Page full_report_page(const Report& report, size_t top);

struct AnalysisTab {
  std::string_view key;
  std::string_view title;
  std::vector<Section> sections;
};

// The topics' sections, as the viewer's Analysis page groups them. No tab is empty.
std::vector<AnalysisTab> analysis_tabs(const Report& report, size_t top);

// The topics' sentences under the step time.
std::vector<Headline> headlines(const Report& report);

}  // namespace accelscope
