#include "profile/model/step_marks.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/decimal.h"
#include "base/error.h"
#include "base/pieces.h"
#include "base/text.h"
#include "profile/model/names/vendor_names.h"

namespace accelscope {
namespace {

std::optional<StepMark> profiler_step(std::string_view name) {
  const auto number =
      name.starts_with(kStepMarker) ? parse_integer(name.substr(kStepMarker.size())) : std::nullopt;
  return number ? std::optional(StepMark{*number}) : std::nullopt;
}

// "execute_context_1(888)_generation_0(0)" from vLLM counts requests; "step[DECODE bs=32]" is SGLang's,
// and "[Executor] _forward_step 40: 2 ctx reqs, 0 gen reqs" TensorRT-LLM's.
std::optional<StepMark> serving_step(std::string_view name) {
  if (!is_serving_step(name)) return std::nullopt;
  static const RE2 kTensorRt(
      R"(\[Executor\] _forward_step (\d{1,15}): (\d{1,8}) ctx reqs,.* (\d{1,8}) gen reqs.*)");
  static const RE2 kVllm(R"(execute_(?:\d+_)?context_(\d{1,8})\(.*\)_generation_(\d{1,8})\(.*\))");
  static const RE2 kSglang(R"(step\[([A-Z_]+) bs=(\d{1,8}).*\])");
  StepMark step{};
  if (int32_t decoding = 0; RE2::FullMatch(name, kVllm, &step.batch, &decoding) ||
                            RE2::FullMatch(name, kTensorRt, &step.number, &step.batch, &decoding)) {
    if (step.batch + decoding == 0) return std::nullopt;
    step.phase = decoding == 0 ? Phase::prefill : Phase::mixed;
    if (step.batch == 0) step.phase = Phase::decode;
    step.batch += decoding;
    return step;
  }
  std::string mode;
  if (!RE2::FullMatch(name, kSglang, &mode, &step.batch) || mode == "IDLE") return std::nullopt;
  step.phase = is_one_of(mode, {"EXTEND", "SPLIT_PREFILL"}) ? Phase::prefill : Phase::decode;
  if (mode == "MIXED") step.phase = Phase::mixed;
  return step;
}

// In order of start, longer first.
template <class StepOf>
std::vector<StepMark> host_slices_that_are_steps(const Draft& draft, StepOf step_of) {
  std::vector<bool> is_step(draft.strings.size());
  for (StringId id = 0; id < is_step.size(); ++id) is_step[id] = step_of(draft.strings[id]).has_value();
  if (std::ranges::count(is_step, true) == 0) return {};
  auto steps = gather_from_pieces<StepMark>(draft.slices.size(), [&](size_t begin, size_t end, auto& found) {
    for (const SliceDraft& slice : std::span(draft.slices).subspan(begin, end - begin)) {
      if (!is_step[slice.name] || draft.tracks[slice.track].device != kHost) continue;
      StepMark step = *step_of(draft.strings[slice.name]);
      step.start = slice.ts;
      step.end = slice.ts + slice.dur;
      found.push_back(step);
    }
  });
  std::ranges::stable_sort(steps, {}, [](const StepMark& step) { return std::pair(step.start, -step.end); });
  return {steps.begin(), steps.end()};
}

// Numbers the steps from 0, unless they have numbers. A marker inside another marker is the same step
// annotated twice, and is dropped.
std::vector<StepMark> numbered(const std::vector<StepMark>& found) {
  std::vector<StepMark> steps;
  for (const StepMark& step : found) {
    if (!steps.empty() && step.end <= steps.back().end) continue;
    steps.push_back(step);
    if (step.number == 0) steps.back().number = std::ssize(steps) - 1;
  }
  return steps;
}

std::vector<StepMark> find_steps(const Draft& draft, const std::string& pattern) {
  if (!pattern.empty()) {
    const RE2 wanted(pattern);
    return numbered(host_slices_that_are_steps(draft, [&](std::string_view name) {
      const bool matches = name == pattern || RE2::PartialMatch(name, wanted);
      return matches ? std::optional(serving_step(name).value_or(StepMark{})) : std::nullopt;
    }));
  }
  std::vector<StepMark> steps = draft.steps;
  std::erase_if(steps, [](const StepMark& step) { return step.device != kHost; });
  if (steps.empty()) steps = host_slices_that_are_steps(draft, profiler_step);
  // A server that is profiled without a schedule has one marker around all its steps.
  if (steps.size() <= 1) {
    std::vector<StepMark> served = numbered(host_slices_that_are_steps(draft, serving_step));
    if (served.size() > steps.size()) return served;
  }
  return steps.empty() ? draft.steps : steps;
}

}  // namespace

void check_step_pattern(const std::string& pattern) {
  if (const RE2 compiled(pattern, RE2::Quiet); !compiled.ok())
    throw Error(fmt::format("--step-name cannot be '{}': {}. It takes a regular expression.", pattern,
                            compiled.error()));
}

// Several threads can each carry a marker for one step; overlapping ones are one step.
Buffer<StepMark> build_steps(Draft& draft, const std::string& pattern) {
  std::vector<StepMark> found = find_steps(draft, pattern);
  std::erase_if(found, [&](const StepMark& step) {
    const bool is_clamped_to_zero = step.start == 0 && draft.info.first_ts > kMinuteNs;
    return is_clamped_to_zero || step.start < draft.info.first_ts - kOutlierDistanceNs ||
           step.end < step.start || step.end > draft.info.last_ts + kOutlierDistanceNs;
  });
  if (found.empty() && !pattern.empty()) {
    draft.problems.add(problem_kind::kNoSuchStep,
                       "no host slice's name matches --step-name, so it has no steps");
  }
  std::ranges::stable_sort(found, {}, &StepMark::start);
  Buffer<StepMark> steps;
  for (const StepMark& step : found) {
    StepMark* last = steps.empty() ? nullptr : steps.end() - 1;
    if (last != nullptr && last->number == step.number && last->device == step.device &&
        step.start < last->end) {
      last->end = std::max(last->end, step.end);
    } else {
      steps.push_back(step);
    }
  }
  return steps;
}

}  // namespace accelscope
