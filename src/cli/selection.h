#pragma once

#include "analysis/report.h"
#include "cli/common_flags.h"

namespace accelscope::cli {

// --step, --from and --to.
class SelectionFlags {
 public:
  void declare(Flags& flags);
  Selection value() const;
  std::string remark() const;  // to follow a title

 private:
  std::optional<std::string> steps_;
  std::optional<std::string> from_;
  std::optional<std::string> to_;
};

// An empty report for a mistyped filter would look like an idle device.
void check_selection(const Report& report, const Selection& selection);

using Summariser = std::function<Summary(const Partition&)>;

// Ranks are summarised as they stream by.
Report load_report(const std::vector<fs::path>& paths, const InputFlags& input, const Summariser& summariser);

}  // namespace accelscope::cli
