#include "tensor/first_fault.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"

namespace accelscope {
namespace {

using FaultKind = FirstFault::Kind;

int64_t count_of(const DumpedTensor& tensor, FaultKind kind) {
  if (!tensor.statistics) return 0;
  return kind == FaultKind::nan ? tensor.statistics->nan : tensor.statistics->infinite();
}

bool has_inputs(const DumpedCall& call) {
  return std::ranges::count(call.tensors, Side::input, &DumpedTensor::side) > 0;
}

std::string describe_fault(const Dump& dump, const FirstFault& fault, size_t other_ranks) {
  const DumpedCall& call = *fault.call;
  const std::string where = call.title() + dump.place_of(call);
  if (fault.tensor == nullptr) return fmt::format("{} failed: {}", where, call.failure);
  const DumpedTensor& tensor = *fault.tensor;
  const std::string amount = tensor.has_exact_counts
                                 ? fmt::format("{} of its {}", format_count(count_of(tensor, fault.kind)),
                                               counted(element_count(tensor.shape).value_or(0), "element"))
                                 : "some elements";
  std::string text = fmt::format("{}: {} {}{} has {} in {}.", where, name_of(tensor.side), tensor.index,
                                 tensor.name.empty() ? "" : " (" + tensor.name + ")",
                                 fault.kind == FaultKind::nan ? "NaN" : "Inf", amount);
  if (tensor.side == Side::input && call.is_backward) {
    text +=
        " It was there before: in the loss, or an operator that was not dumped. A capture by operator has "
        "those too.";
  } else if (tensor.side == Side::input) {
    text += " It was there before: in the data, a weight or an operator that was not dumped.";
  } else {
    text += has_inputs(call) ? " Its inputs have none, so it began here."
                             : " Its inputs were not dumped; no earlier tensor has any.";
  }
  return other_ranks == 0 ? text
                          : fmt::format("{} It is on {} too.", text,
                                        counted(static_cast<int64_t>(other_ranks), "other rank"));
}

// Where one rank first has it, and how far into its step that is.
struct RankFault {
  FirstFault fault;
  int64_t position;

  // A NaN that another rank sent arrives later than it was made.
  auto order() const {
    const DumpedCall& call = *fault.call;
    return std::tuple(call.step, fault.tensor != nullptr && fault.tensor->side == Side::input, call.time,
                      position);
  }
};

std::vector<RankFault> faults_by_rank(const Dump& dump, FaultKind kind) {
  std::vector<RankFault> faults;
  int64_t position = 0;
  for (const DumpedCall& call : dump.calls) {
    const DumpedCall* before = &call == dump.calls.data() ? nullptr : &call - 1;
    position = before != nullptr && before->rank == call.rank && before->step == call.step ? position + 1 : 0;
    if ((!faults.empty() && faults.back().fault.call->rank == call.rank) ||
        returns_uninitialised_memory(call))
      continue;
    if (kind == FaultKind::failure) {
      if (!call.failure.empty()) faults.push_back({{kind, &call, nullptr}, position});
      continue;
    }
    const auto tensor =
        std::ranges::find_if(call.tensors, [&](const DumpedTensor& one) { return count_of(one, kind) > 0; });
    if (tensor != call.tensors.end()) faults.push_back({{kind, &call, &*tensor}, position});
  }
  return faults;
}

}  // namespace

bool returns_uninitialised_memory(const DumpedCall& call) {
  return starts_with_any(call.type, {"empty", "new_empty"});
}

std::vector<FirstFault> first_faults(const Dump& dump) {
  std::vector<RankFault> firsts;
  for (const FaultKind kind : {FaultKind::nan, FaultKind::inf, FaultKind::failure}) {
    const std::vector<RankFault> faults = faults_by_rank(dump, kind);
    if (faults.empty()) continue;
    RankFault& first = firsts.emplace_back(*std::ranges::min_element(faults, {}, &RankFault::order));
    first.fault.message = describe_fault(dump, first.fault, faults.size() - 1);
  }
  std::ranges::stable_sort(firsts, {}, [](const RankFault& one) {
    return std::tuple(one.fault.call->step, one.fault.call->time, one.position);
  });
  std::vector<FirstFault> faults;
  faults.reserve(firsts.size());
  for (RankFault& first : firsts) faults.push_back(std::move(first.fault));
  return faults;
}

}  // namespace accelscope
