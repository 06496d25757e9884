#include "profile/model/lost_kernels.h"

#include <re2/re2.h>

#include <array>
#include <map>
#include <ranges>

#include "base/pieces.h"
#include "base/text.h"
#include "profile/model/by_string.h"

namespace accelscope {
namespace {

enum class LaunchRole : uint8_t {
  none,
  begin_capture,
  end_capture,
  cann_launch,  // CANN records a launch at each of its layers and links only one of them
  kernel_launch,
  graph_launch,
};

LaunchRole role_of_call(std::string_view name) {
  if (name.size() > 64) return LaunchRole::none;  // This spares the search in kernels' long names.
  if (contains(name, "StreamBeginCapture")) return LaunchRole::begin_capture;
  if (contains(name, "StreamEndCapture")) return LaunchRole::end_capture;
  if (contains(name, "GraphLaunch")) return LaunchRole::graph_launch;
  if (is_one_of(name, {"launch", "Node@launch"})) return LaunchRole::cann_launch;
  if (!contains(name, "LaunchKernel") && !contains(name, "KernelLaunch") &&
      !contains(name, "LaunchCooperativeKernel") && !starts_with_any(name, {"cnInvokeKernel", "runFunction"}))
    return LaunchRole::none;
  const bool is_cann = contains(name, "@") || starts_with_any(name, {"acl", "rt"}) || name.front() <= 'Z';
  return is_cann ? LaunchRole::cann_launch : LaunchRole::kernel_launch;
}

struct LaunchCall {
  Row row;
  Row parent;
  LaunchRole role;
  bool has_work;
};

// The launch calls in row order. A driver launch nested in a runtime launch counts as part of the outer call.
Buffer<LaunchCall> list_launch_calls(const Partition& partition) {
  const SharedByString<LaunchRole> roles(partition.strings, role_of_call);
  const Slices& slices = partition.slices;
  auto calls = gather_from_pieces<LaunchCall>(slices.size(), [&](size_t begin, size_t end, auto& found) {
    auto flow = std::ranges::lower_bound(partition.flows, begin, {}, &Flow::from);
    for (auto row = static_cast<Row>(begin); row < end; ++row) {
      if (slices.kind[row] != Kind::call || roles[slices.name[row]] == LaunchRole::none) continue;
      bool has_work = false;
      for (; flow != partition.flows.end() && flow->from <= row; ++flow)
        has_work |= flow->from == row && flow->kind == FlowKind::launch;
      found.emplace_back(row, slices.parent[row], roles[slices.name[row]], has_work);
    }
  });
  size_t kept = 0;
  for (const LaunchCall& call : calls) {
    if (kept > 0 && calls[kept - 1].row == call.parent) {
      calls[kept - 1].has_work |= call.has_work;
    } else {
      calls[kept++] = call;
    }
  }
  calls.resize(kept);
  return calls;
}

// The launches that should have device work and have none, in time order. Launches made on any thread while a
// graph is being captured run nothing, so they are left out.
std::vector<LaunchCall> launches_without_work(const Slices& slices, std::span<const LaunchCall> all) {
  std::vector<LaunchCall> calls;
  std::ranges::copy_if(all, std::back_inserter(calls), [](const LaunchCall& call) { return !call.has_work; });
  std::ranges::stable_sort(calls, {}, [&](const LaunchCall& call) { return slices.ts[call.row]; });
  std::vector<LaunchCall> launches;
  int open_captures = 0;
  for (const LaunchCall& call : calls) {
    if (call.role == LaunchRole::begin_capture) {
      ++open_captures;
    } else if (call.role == LaunchRole::end_capture && open_captures > 0) {
      --open_captures;
    } else if (call.role == LaunchRole::end_capture) {
      launches.clear();  // That capture began before the profile did.
    } else if (open_captures == 0) {
      launches.push_back(call);
    }
  }
  return launches;
}

// Keeps the launches whose kernels must have run. A kernel may instead still be queued when the profile ends,
// or be recorded without its link. So a kernel counts as lost only if the device fell idle after the launch,
// and no unlinked kernel ran in between.
std::vector<LaunchCall> launches_that_ran(const Partition& partition, std::span<const LaunchCall> launches) {
  constexpr int64_t kShortestIdleNs = 20'000;
  const Slices& slices = partition.slices;
  std::vector<Row> call_of(slices.size(), kNoRow);
  for (const Flow& flow : partition.flows) {
    if (flow.kind == FlowKind::launch) call_of[flow.to] = flow.from;
  }
  std::vector<Row> work;
  for (Row row = 0; row < slices.size(); ++row) {
    if (is_work(slices.kind[row]) && !partition.is_outlier(row)) work.push_back(row);
  }
  std::ranges::stable_sort(work, {}, [&](Row row) { return slices.ts[row]; });

  std::vector<LaunchCall> lost;
  auto next = launches.begin();
  int64_t busy_until = partition.info.first_ts;
  for (const Row row : work) {
    if (call_of[row] == kNoRow && slices.kind[row] != Kind::copy) {
      while (next != launches.end() && slices.ts[next->row] <= slices.ts[row]) ++next;
    } else if (call_of[row] != kNoRow && slices.ts[row] - busy_until >= kShortestIdleNs) {
      while (next != launches.end() && slices.ts[next->row] < slices.ts[call_of[row]])
        lost.push_back(*next++);
    }
    busy_until = std::max(busy_until, slices.ts[row] + slices.dur[row]);
  }
  std::copy_if(next, launches.end(), std::back_inserter(lost),
               [&](const LaunchCall& launch) { return slices.ts[launch.row] >= busy_until; });
  return lost;
}

// Graph launches are counted separately, since one graph can hold more kernels than all other launches.
bool are_many(std::span<const LaunchCall> some, std::span<const LaunchCall> all) {
  return std::ranges::any_of(
      std::array{LaunchRole::kernel_launch, LaunchRole::graph_launch}, [&](LaunchRole role) {
        const auto count = std::ranges::count(some, role, &LaunchCall::role);
        return count > 1 && count * 10 >= std::ranges::count(all, role, &LaunchCall::role);
      });
}

// Slices that no format gave a meaning to, on rows that are called what devices are called.
int64_t unread_device_slices(const Partition& partition) {
  static const RE2 kDeviceWord(
      R"((?i)(^|[^a-z])([gntx]pu|cuda|stream|kernels?)([^a-z]|$)|/device:[^c]|/device:custom)");
  const auto names_device = [&](StringId text) {
    return RE2::PartialMatch(partition.strings[text], kDeviceWord);
  };
  const Slices& slices = partition.slices;
  std::map<StringId, bool> by_category;
  int64_t count = 0;
  for (const Track& track : partition.tracks) {
    const bool is_device = track.device != kHost || names_device(track.process) || names_device(track.name);
    for (Row row = track.begin; row < track.end; ++row) {
      if (slices.kind[row] != Kind::other || slices.dur[row] == 0) continue;
      const auto [category, is_new] = by_category.try_emplace(slices.category[row]);
      if (is_new) category->second = names_device(category->first);
      count += is_device || category->second ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

std::vector<Row> launches_of_lost_kernels(const Partition& partition) {
  const Buffer<LaunchCall> calls = list_launch_calls(partition);
  const std::vector<LaunchCall> without_work = launches_without_work(partition.slices, calls);
  if (!are_many(without_work, calls)) return {};
  const std::vector<LaunchCall> lost = launches_that_ran(partition, without_work);
  if (!are_many(lost, calls)) return {};
  std::vector<Row> rows;
  for (const LaunchCall& launch : lost) {
    if (launch.role != LaunchRole::cann_launch) rows.push_back(launch.row);
  }
  return rows;
}

void check_for_lost_kernels(const Partition& partition, ProblemLog& problems) {
  if (problems.has(problem_kind::kMissingDeviceWork)) return;
  // Devices' rows come last.
  const bool has_kernels = std::ranges::any_of(partition.slices.kind | std::views::reverse, [](Kind kind) {
    return kind == Kind::compute || kind == Kind::communication;
  });
  if (has_kernels) {
    if (const int64_t lost = std::ssize(launches_of_lost_kernels(partition)); lost > 0) {
      problems.add(
          problem_kind::kMissingDeviceWork,
          "a launch's kernels were not recorded, so their time shows as idle. Profilers lose them when "
          "their buffers fill, and some lose those of graphs; record a shorter time, or without graphs",
          std::nullopt, lost);
    }
    return;
  }
  const int64_t launches = std::ranges::count_if(list_launch_calls(partition), [](const LaunchCall& call) {
    return call.role >= LaunchRole::cann_launch;
  });
  const int64_t unread =
      std::ranges::any_of(partition.slices.kind, is_work) ? 0 : unread_device_slices(partition);
  if (unread > 0) {
    problems.add(problem_kind::kMissingDeviceWork,
                 "some slices seem to be a device's, but their producer is not known, so they do not count "
                 "as work. They are on the timeline, and in SQL with the kind 'other'",
                 std::nullopt, unread);
  } else if (launches > 0) {
    problems.add(problem_kind::kMissingDeviceWork,
                 "kernels were launched but none was recorded. Usually device tracing was off, CUPTI or its "
                 "like could not start (no permission, an old driver, or another profiler held it), or it "
                 "was collecting hardware counters instead",
                 std::nullopt, launches);
  }
}

}  // namespace accelscope
