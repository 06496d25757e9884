#include "profile/analysis/core/findings.h"

#include "base/log.h"
#include "profile/analysis/core/topic.h"
#include "profile/analysis/core/worst_device.h"

namespace accelscope {
namespace {

using Scope = replay::Remedy::Scope;

std::optional<Scope> scope_of(const Finding& finding) {
  for (const replay::Remedy& remedy : all_remedies()) {
    if (remedy.kind == finding.kind) return remedy.scope;
  }
  return std::nullopt;
}

std::optional<int64_t> gain_of(const replay::JobReplay& replay, const Finding& finding) {
  std::optional<int64_t> gain;
  if (finding.remedy) {
    gain = replay.gain_of(*finding.remedy);
  } else if (scope_of(finding).value_or(Scope::across_ranks) != Scope::across_ranks) {
    gain = replay.gain_of_remedy(finding.kind);
  }
  // If a remedy removes all that was profiled, nothing shows how long its replacement would take.
  return gain && *gain < replay.baseline_ns ? std::optional(std::max<int64_t>(*gain, 0)) : std::nullopt;
}

bool is_hidden(const Report& report, const Finding& finding) {
  constexpr int64_t kSmallestGainPercent = 3;
  const replay::JobReplay& replay = report.replay;
  // Where any rank has steps, the report is about those, and not about a capture without them.
  if (replay.figures && !report.origin(finding.source).is_machine &&
      replay.of_rank(finding.source) == nullptr)
    return true;
  return finding.gain_ns && *finding.gain_ns < std::min(replay.baseline_ns / 100 * kSmallestGainPercent,
                                                        finding.cost_ns / report.step_count() / 2);
}

// A general finding stands if it gains once all stalls are mended, or gains more than the stalls that are
// listed. The profiler's cost on the host is only an estimate, so the bar is high.
bool is_explained(const replay::JobReplay& replay, const Finding& finding, int64_t gain_of_stalls) {
  if (!finding.gain_ns || !replay.figures || scope_of(finding) != Scope::general) return false;
  const auto& remaining = replay.figures->remaining_gains;
  const int64_t left = remaining.contains(finding.kind) ? remaining.at(finding.kind) : 0;
  return std::clamp(left, *finding.gain_ns - gain_of_stalls, *finding.gain_ns) < replay.baseline_ns / 10;
}

}  // namespace

// A job has at most one finding of each kind: ranks wait for each other, so their losses do not add up.
std::string lack_of_work(const Report& report) {
  return report.has_device_events() ? "" : "it has no kernels. Profile with device activity switched on.";
}

std::string lack_of_launches(const Report& report) {
  if (report.has_launches()) return lack_of_work(report);
  return "it does not link kernels to their launches. Profile the host and the device together.";
}

std::string lack_of_recording(const Report& report) {
  return report.recorded_machines() > 0
             ? ""
             : "it has no counters of the machine. Add those of `accelscope record`.";
}

std::vector<Finding> gather_findings(const Report& report) {
  const log::Stage stage("findings");
  std::vector<Finding> findings;
  int64_t gain_of_stalls = 0;
  for (const Topic& topic : topics()) {
    for (const FindingRule& rule : topic.findings) {
      std::optional<Finding> finding = rule.find(report);
      if (!finding || finding->cost_ns < kSmallestLossNs) continue;
      // A vendor's summaries have totals, and no times.
      if (finding->time && finding->time->end == 0) finding->time.reset();
      if (!finding->gain_ns) finding->gain_ns = gain_of(report.replay, *finding);
      if (is_hidden(report, *finding)) continue;
      if (scope_of(*finding) == Scope::stall)
        gain_of_stalls = saturating_add(gain_of_stalls, finding->gain_ns.value_or(0));
      findings.push_back(std::move(*finding));
    }
  }
  std::erase_if(findings,
                [&](const Finding& one) { return is_explained(report.replay, one, gain_of_stalls); });
  std::ranges::stable_sort(findings, {},
                           [](const Finding& one) { return std::pair(one.names_no_cause, -one.cost_ns); });
  return findings;
}

}  // namespace accelscope
