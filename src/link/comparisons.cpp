#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "link/verdict.h"

namespace accelscope::bandwidth {
namespace {

// v0.8 changed what the latency cases measure.
bool has_old_latency(const Result& result) {
  return result.version.size() == 4 && result.version >= "v0.1" && result.version < "v0.8";
}

struct Loss {
  double share = 0;
  std::string text;
  int64_t cells = 0;
};

class BaselineJudge {
 public:
  BaselineJudge(const CaseResult& measured, double percent, int64_t& comparisons)
      : is_latency_(measured.is_latency()), tolerance_(percent / 100), comparisons_(comparisons) {}

  void compare(Matrix& now, const Matrix& before) {
    if (now.rows.empty() || before.rows.empty()) {
      is_worse(now.sum(), before.sum(), "the sum");
      return;
    }
    for (size_t row = 0; row < now.rows.size(); ++row) {
      size_t old_row = 0;
      while (old_row < before.rows.size() && before.row_label(old_row) != now.row_label(row)) ++old_row;
      if (old_row == before.rows.size()) continue;
      for (size_t column = 0; column < std::min(now.columns(), before.columns()); ++column) {
        const std::optional<Cell>& old_cell = before.rows[old_row][column];
        std::optional<Cell>& cell = now.rows[row][column];
        const std::string where =
            fmt::format("{}column {}", now.rows.size() > 1 ? "row " + now.row_label(row) + ", " : "",
                        now.column_label(column));
        if (old_cell && is_worse(cell ? std::optional(cell->value) : std::nullopt, old_cell->value, where) &&
            cell)
          cell->is_flagged = true;
      }
    }
  }

  const Loss& worst() const { return worst_; }

 private:
  bool is_worse(std::optional<double> now, double before, const std::string& where) {
    if (before <= 0) return false;
    ++comparisons_;
    const double change = (now.value_or(0) / before) - 1;
    const double loss = is_latency_ && now ? change : -change;
    if (loss <= tolerance_) return false;
    ++worst_.cells;
    if (loss <= worst_.share) return true;
    const char* unit = is_latency_ ? "ns" : "GB/s";
    worst_.share = loss;
    worst_.text = now ? fmt::format("{} went from {:.1f} to {:.1f} {} ({:+.0f}%)", where, before, *now, unit,
                                    100 * change)
                      : fmt::format("{} went from {:.1f} {} to N/A", where, before, unit);
    return true;
  }

  bool is_latency_;
  double tolerance_;
  int64_t& comparisons_;
  Loss worst_;
};

void compare_machines(Result& result, const Result& baseline) {
  if (result.settings && baseline.settings && result.settings->buffer_mib != baseline.settings->buffer_mib)
    result.warn(fmt::format("The baseline's buffer was {} MiB, and this one is {} MiB.",
                            baseline.settings->buffer_mib, result.settings->buffer_mib));
  if (result.devices.empty() || baseline.devices.empty() || result.hardware() == baseline.hardware()) return;
  const std::string message =
      fmt::format("The baseline has {}, and this has {}.", baseline.hardware(), result.hardware());
  if (result.devices.size() < baseline.devices.size()) {
    result.verdict.concerns.push_back(
        {"regression", message, "See whether a device has fallen off the bus."});
  } else {
    result.warn(message);
  }
}

}  // namespace

void judge_against(Result& result, const Result& baseline, double percent) {
  int64_t comparisons = 0;
  std::vector<Concern>& concerns = result.verdict.concerns;
  compare_machines(result, baseline);
  std::map<std::string, int64_t> newly_waived;
  for (CaseResult& measured : result.cases) {
    const CaseResult* before = baseline.find(measured.name);
    if (before == nullptr || (measured.is_latency() && has_old_latency(result) != has_old_latency(baseline)))
      continue;
    if (measured.status == Status::waived) ++newly_waived[measured.message];
    BaselineJudge judge(measured, percent, comparisons);
    for (Matrix& matrix : measured.matrices) {
      const auto same = std::ranges::find(before->matrices, matrix.part, &Matrix::part);
      if (same != before->matrices.end()) judge.compare(matrix, *same);
    }
    if (const Loss& loss = judge.worst(); loss.cells > 0) {
      concerns.push_back(
          {"regression",
           fmt::format("{}: {}{}.", measured.name, loss.text,
                       loss.cells > 1 ? fmt::format(", the worst of {} cells", loss.cells) : "")});
    }
  }
  for (const auto& [reason, count] : newly_waived) {
    concerns.push_back({"regression", fmt::format("Of the baseline's cases, {} did not run{}{}.", count,
                                                  reason.empty() ? "" : ": ", reason)});
  }
  if (comparisons == 0 && concerns.empty())
    throw InputError(baseline.file, "has no case in common with this result",
                     "Pass a baseline with the same cases.");
  result.verdict.comparisons += comparisons;
}

std::string fleet_group(const Result& node) {
  if (!node.devices.empty()) return node.hardware();
  for (const std::string_view name : kJudgedCases) {
    const CaseResult* measured = node.find(name);
    if (measured != nullptr && measured->matrices.back().columns() > 0)
      return fmt::format("{} × a device that is not named", measured->matrices.back().columns());
  }
  return "Devices not named";
}

std::optional<double> usual_sum(std::span<const Result> fleet, const std::string& group,
                                std::string_view name) {
  std::vector<double> sums;
  for (const Result& node : fleet) {
    const CaseResult* measured = node.find(name);
    if (measured != nullptr && fleet_group(node) == group) sums.push_back(measured->matrices.back().sum());
  }
  return sums.size() > 1 ? std::optional(usual_of(std::move(sums))) : std::nullopt;
}

void judge_fleet(std::span<Result> fleet) {
  std::map<std::pair<std::string, std::string_view>, std::optional<double>> usual;
  std::map<std::string, std::vector<double>> device_counts;
  for (const Result& node : fleet) {
    if (!node.devices.empty())
      device_counts[node.devices.front().name].push_back(static_cast<double>(node.devices.size()));
  }
  for (Result& node : fleet) {
    const std::string group = fleet_group(node);
    if (!node.devices.empty()) {
      if (const double count = usual_of(device_counts[node.devices.front().name]);
          static_cast<double>(node.devices.size()) < count)
        node.verdict.concerns.push_back({"missing-device",
                                         fmt::format("It has {}, and the fleet usually {}.", group, count),
                                         "See whether a device has fallen off the bus."});
    }
    for (const std::string_view name : kJudgedCases) {
      const CaseResult* measured = node.find(name);
      if (measured == nullptr) continue;
      const auto [at, is_new] = usual.try_emplace({group, name});
      if (is_new) at->second = usual_sum(fleet, group, name);
      if (!at->second) continue;
      ++node.verdict.comparisons;
      if (const double sum = measured->matrices.back().sum(); sum < kShareOfLike * *at->second) {
        node.verdict.concerns.push_back(
            {"slow-node", fmt::format("{} sums to {:.1f} GB/s, {:.0f}% of the fleet's usual {:.1f}.", name,
                                      sum, 100 * sum / *at->second, *at->second)});
      }
    }
  }
}

}  // namespace accelscope::bandwidth
