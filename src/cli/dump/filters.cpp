#include "cli/dump/filters.h"

#include "base/parallel.h"

namespace accelscope::cli {

void DumpFilters::declare(Flags& flags) {
  flags.text("--rank,--ranks", "LIST", filter_.ranks, "Only these ranks, such as 0,4-7");
  flags.text("--step,--steps", "LIST", filter_.steps, "Only these steps");
  flags.text("--op", "REGEX", filter_.op, "Only operators with such a name");
  flags.number("--threads", threads_, 1, 1024, "Threads to use (default: one per core)");
}

void DumpFilters::declare_top(Flags& flags) {
  flags.number("--top", top_, 0, INT32_MAX, "Tensors to list (default: 24 on the screen, all in tables)");
}

int DumpFilters::threads() const { return threads_.value_or(available_cores()); }

Table DumpFilters::first_rows(Table table) const { return accelscope::first_rows(std::move(table), top_); }

size_t DumpFilters::top() const {
  constexpr int kUsual = 24;
  return top_.value_or(kUsual);
}

}  // namespace accelscope::cli
