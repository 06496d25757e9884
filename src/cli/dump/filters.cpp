#include "cli/dump/filters.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/log.h"
#include "base/parallel.h"
#include "cli/common_flags.h"
#include "tensor/readers/readers.h"

namespace accelscope::cli {

void DumpFilters::declare(Flags& flags) {
  flags.text("--rank,--ranks", "LIST", ranks_, "Only these ranks, such as 0,4-7");
  flags.text("--step,--steps", "LIST", steps_, "Only these steps");
  flags.text("--op", "REGEX", op_, "Only operators with such a name");
  flags.number("--threads", threads_, 1, 1024, "Threads to use (default: one per core)");
}

void DumpFilters::declare_top(Flags& flags) {
  flags.number("--top", top_, 0, INT32_MAX, "Tensors to list on the screen (default: 24)");
}

int DumpFilters::threads() const { return threads_.value_or(available_cores()); }

size_t DumpFilters::top() const {
  constexpr int kUsual = 24;
  return top_.value_or(kUsual);
}

Dump DumpFilters::load(const fs::path& path) const {
  const auto ranks = parse_numbers("--rank", ranks_);
  const auto steps = parse_numbers("--step", steps_);
  const RE2 op(op_.value_or(""), RE2::Quiet);
  if (!op.ok()) throw Error("--op is not a regular expression: " + op.error());
  const log::Stage stage("list tensors");
  Dump dump = load_dump(path);
  const size_t dropped = std::erase_if(dump.calls, [&](const DumpedCall& call) {
    return (ranks && !ranks->contains(call.rank)) || (steps && !steps->contains(call.step.value_or(0))) ||
           (op_ && !RE2::PartialMatch(call.op, op));
  });
  if (dropped > 0 && dump.calls.empty())
    throw InputError(path, "has no tensor with that rank, step and operator",
                     "Run `dump show` without them to see what it has.");
  return dump;
}

}  // namespace accelscope::cli
