#include "profile/analysis/core/rank/call_sites.h"

#include <fmt/core.h>

#include "profile/model/names/vendor_names.h"

namespace accelscope {

CallSites::CallSites(const Partition& partition)
    : partition_(partition), slices_(partition.slices), users_code_(partition.strings, users_code_in) {}

std::string CallSites::call_at(Row slice) const {
  Row outer = slice;
  Row parent = slices_.parent[slice];
  for (int level = 0; parent != kNoRow && level < kMostLevels && slices_.kind[parent] != Kind::python;
       parent = slices_.parent[parent], ++level) {
    if (name_at(parent).starts_with("aten::")) {
      outer = parent;
    } else if (outer != slice) {
      break;
    }
  }
  constexpr std::string_view kMethod = "<built-in method ";
  if (const std::string_view name = parent == kNoRow ? "" : name_at(parent); name.starts_with(kMethod)) {
    const size_t end = std::min(name.find(' ', kMethod.size()), name.size());
    if (name.substr(end).starts_with(" of Tensor object"))
      return fmt::format(".{}()", name.substr(kMethod.size(), end - kMethod.size()));
  }
  return frame_name(python_spelling_of(name_at(outer)));
}

std::string CallSites::place_of(Row slice) {
  std::string_view range;
  Row row = slice;
  for (int level = 0; row != kNoRow && level < kMostLevels; row = slices_.parent[row], ++level) {
    const std::string_view name = name_at(row);
    if (slices_.kind[row] == Kind::python) {
      if (const std::string& code = users_code_[slices_.name[row]]; !code.empty()) return code;
      if (range.empty()) range = module_class(name);
    } else if (range.empty() && level > 0 && slices_.kind[row] == Kind::annotation && !is_step(row) &&
               !is_operator(name, Kind::annotation)) {
      range = name;
    }
  }
  return std::string(range);
}

bool CallSites::is_step(Row slice) const {
  const auto step = std::ranges::lower_bound(partition_.steps, slices_.ts[slice], {}, &StepMark::start);
  return name_at(slice).starts_with(kStepMarker) ||
         (step != partition_.steps.end() && step->start == slices_.ts[slice] &&
          step->end == step->start + slices_.dur[slice]);
}

}  // namespace accelscope
