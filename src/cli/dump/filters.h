#pragma once

#include "api/dumps.h"
#include "base/table.h"
#include "cli/command.h"

namespace accelscope::cli {

// The flags of the commands that read dumps.
class DumpFilters {
 public:
  void declare(Flags& flags);
  void declare_top(Flags& flags);

  // Throws Error, also if the filters leave nothing.
  Dump load(const fs::path& path) const { return filter_.load(path); }
  std::string words() const { return filter_.as_flags(); }
  int threads() const;
  size_t top() const;
  // All rows, unless --top was given.
  Table first_rows(Table table) const;

 private:
  DumpFilter filter_;
  std::optional<int> threads_;
  std::optional<int> top_;
};

}  // namespace accelscope::cli
