#include "job/dumps.h"

#include <re2/re2.h>

#include "base/log.h"
#include "job/options.h"
#include "tensor/readers/readers.h"

namespace accelscope {

Dump DumpFilter::load(const fs::path& path) const {
  const auto wanted_ranks = parse_numbers("--rank", ranks);
  const auto wanted_steps = parse_numbers("--step", steps);
  const RE2 pattern(op.value_or(""), RE2::Quiet);
  if (!pattern.ok()) throw Error("--op is not a regular expression: " + pattern.error());
  const log::Stage stage("list tensors");
  Dump dump = load_dump(path);
  const size_t dropped = std::erase_if(dump.calls, [&](const DumpedCall& call) {
    return (wanted_ranks && !wanted_ranks->contains(call.rank)) ||
           (wanted_steps && !wanted_steps->contains(call.step.value_or(0))) ||
           (op && !RE2::PartialMatch(call.op, pattern));
  });
  if (dropped > 0 && dump.calls.empty())
    throw InputError(path, "has no tensor with that rank, step and operator",
                     "Run `dump show` without them to see what it has.");
  return dump;
}

}  // namespace accelscope
