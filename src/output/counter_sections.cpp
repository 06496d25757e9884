#include <cmath>

#include "analysis/short_name.h"
#include "base/text.h"
#include "output/analysis_sections.h"
#include "output/ranking.h"

namespace accelscope {
namespace {

Section highest_section(const Report& report, size_t top, const std::string& what,
                        std::optional<Summary::During> Summary::Highest::* field) {
  Section section{.title = "Counters by " + what,
                  .remark = "where each lane is highest on average",
                  .headings = {"", "lane", what, "mean", "peak", "overall"},
                  .text_columns = 3,
                  .table = "counter_by_" + what};
  std::vector<const Summary::Lane*> lanes;
  for (const Summary::Lane& lane : report.lanes) {
    if (lane.highest.*field) lanes.push_back(&lane);
  }
  // Units do not compare, so the rise is held against each lane's largest value. Levels say least.
  const auto rise = [&](const Summary::Lane* lane) {
    return std::pair(lane->unit != "Level",
                     ((lane->highest.*field)->mean - lane->mean) / std::max(lane->max, -lane->min));
  };
  keep_top(lanes, top, rise, section);
  for (const Summary::Lane* lane : lanes) {
    const auto& [name, mean, max] = *(lane->highest.*field);
    section.lines.push_back(
        {{report.device_title(lane->source, lane->device), lane->group + ": " + lane->name,
          field == &Summary::Highest::in_kernel ? short_name(name) : name, format_sample(mean, lane->unit),
          format_sample(max, lane->unit), format_sample(lane->mean, lane->unit)}});
  }
  return section;
}

}  // namespace

std::string format_sample(double value, std::string_view unit) {
  if (unit == "B" || unit == "Byte") return format_bytes(value);
  if (contains(unit, "(B/s)")) return format_bytes(value) + "/s";
  const std::string number = std::abs(value) >= 1000 && std::abs(value) < 1e15
                                 ? format_count(std::llround(value))
                                 : fmt::format("{:.3g}", value);
  if (contains(unit, "%")) return number + "%";
  return unit.empty() ? number : fmt::format("{} {}", number, unit);
}

Section kernel_counter_section(const Report& report, size_t top) {
  return highest_section(report, top, "kernel", &Summary::Highest::in_kernel);
}

Section operator_counter_section(const Report& report, size_t top) {
  return highest_section(report, top, "operator", &Summary::Highest::in_operator);
}

Section step_counter_section(const Report& report, size_t top) {
  return highest_section(report, top, "step", &Summary::Highest::in_step);
}

}  // namespace accelscope
