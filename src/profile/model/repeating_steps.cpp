#include "profile/model/repeating_steps.h"

#include <map>
#include <set>

#include "base/hash.h"
#include "base/pieces.h"
#include "base/text.h"
#include "profile/model/names/family.h"
#include "profile/model/names/vendor_names.h"

namespace accelscope {
namespace {

constexpr size_t kFewestSteps = 3;
constexpr size_t kFewestLaunchesInStep = 20;

struct Launch {
  Row work;
  Row origin;     // on the host
  StringId what;  // the operator, since the choice of kernel can change from step to step; else the kernel
};

std::vector<Launch> launches_on_busiest_stream(const Partition& partition) {
  const Slices& slices = partition.slices;
  const auto is_launch = [&](const Flow& flow) {
    return flow.kind <= FlowKind::dispatch && is_work(slices.kind[flow.to]);
  };
  const auto count = [&](size_t begin, size_t end) {
    std::vector<size_t> by_track(partition.tracks.size());
    for (const Flow& flow : partition.flows.subspan(begin, end - begin)) {
      if (is_launch(flow)) ++by_track[&partition.track_of(flow.to) - partition.tracks.data()];
    }
    return by_track;
  };
  std::vector<size_t> counts(partition.tracks.size());
  for (const std::vector<size_t>& part : Cuts::parts(partition.flows.size()).map(count))
    std::ranges::transform(counts, part, counts.begin(), std::plus());
  const auto busiest = std::ranges::max_element(counts);
  if (busiest == counts.end() || *busiest == 0) return {};
  const Track& stream = partition.tracks[busiest - counts.begin()];

  std::vector<Row> origins(stream.end - stream.begin, kNoRow);
  for (const Flow& flow : partition.flows) {
    if (!is_launch(flow) || flow.to < stream.begin || flow.to >= stream.end ||
        partition.is_outlier(flow.from) || partition.track_of(flow.from).device != kHost)
      continue;
    Row& origin = origins[flow.to - stream.begin];
    if (origin == kNoRow || flow.kind == FlowKind::dispatch) origin = flow.from;
  }
  std::vector<Launch> launches;
  for (Row work = stream.begin; work < stream.end; ++work) {
    const Row origin = origins[work - stream.begin];
    if (origin == kNoRow) continue;
    const Row around = slices.kind[origin] == Kind::op ? origin : slices.parent[origin];
    const StringId what = slices.name[around != kNoRow && slices.kind[around] == Kind::op ? around : work];
    // An operator can need more kernels for one shape than for another.
    const bool is_same_call =
        !launches.empty() && what != slices.name[work] && launches.back().origin == around;
    if (!is_same_call) launches.push_back({work, what != slices.name[work] ? around : origin, what});
  }
  return launches;
}

uint64_t hash_of(std::span<const Launch> launches) {
  uint64_t hash = 0;
  for (const Launch& launch : launches) hash = hash_number(launch.what, hash);
  return hash;
}

// A step holds a model's layers, so most runs of launches come again within it. That is not so within a
// layer.
bool holds_layers(std::span<const Launch> period) {
  constexpr size_t kRun = 8;
  std::set<uint64_t> runs;
  for (size_t at = 0; at + kRun <= period.size(); ++at) runs.insert(hash_of(period.subspan(at, kRun)));
  return runs.size() <= period.size() / 2;
}

// A step takes input, gives output or updates the weights. A block of layers does none of these.
bool does_what_steps_do(const Partition& partition, std::span<const Launch> period) {
  const Slices& slices = partition.slices;
  for (Row row = period.front().work; row <= period.back().work; ++row) {
    const std::string_view name = partition.strings[slices.name[row]];
    if (slices.kind[row] == Kind::copy ? is_one_of(copy_direction(name, ""), {"HtoD", "DtoH"})
                                       : family_of_kernel(name) == Family::optimizer)
      return true;
  }
  return false;
}

// Whether the launches at `starts` cut all of them into steps.
bool are_steps(const Partition& partition, std::span<const Launch> launches, std::span<const size_t> starts) {
  std::map<uint64_t, std::vector<std::span<const Launch>>> by_content;
  for (size_t at = 0; at + 1 < starts.size(); ++at) {
    const auto period = launches.subspan(starts[at], starts[at + 1] - starts[at]);
    by_content[hash_of(period)].push_back(period);
  }
  // Hashes of string ids differ from run to run, so the earliest wins among equals.
  const auto& alike = std::ranges::max_element(by_content, {}, [&](const auto& entry) {
                        return std::pair(entry.second.size(), launches.data() - entry.second[0].data());
                      })->second;
  const std::span<const Launch> usual = alike[0];
  return alike.size() >= kFewestSteps - 1 && usual.size() >= kFewestLaunchesInStep &&
         (alike.size() + 1) * usual.size() >= launches.size() / 5 * 3 && holds_layers(usual) &&
         does_what_steps_do(partition, usual);
}

Row outermost_operator(const Slices& slices, Row row) {
  while (slices.parent[row] != kNoRow && slices.kind[slices.parent[row]] == Kind::op)
    row = slices.parent[row];
  return row;
}

Buffer<StepMark> steps_at(const Partition& partition, std::span<const Launch> launches,
                          std::span<const size_t> starts) {
  const Slices& slices = partition.slices;
  Buffer<StepMark> steps;
  for (const size_t start : starts) {
    const int64_t ts = slices.ts[outermost_operator(slices, launches[start].origin)];
    if (!steps.empty() && ts <= steps.back().start) return {};
    if (!steps.empty()) steps.back().end = ts;
    steps.push_back({std::ssize(steps), ts, ts});
  }
  // The last one counts only if it is nearly whole, and what follows the loop is no part of it.
  const size_t usual = starts.back() - starts[starts.size() - 2];
  const size_t left = launches.size() - starts.back();
  const Row last = launches[starts.back() + std::min(left, usual) - 1].origin;
  steps.back().end = std::max(steps.back().start, slices.ts[last] + slices.dur[last]);
  if (left < usual / 10 * 9) steps.resize(steps.size() - 1);
  return steps;
}

}  // namespace

// Something happens once in each step. So the launches that come least often are tried as the start of a
// step.
Buffer<StepMark> repeating_steps(const Partition& partition) {
  constexpr int kMostTries = 8;
  const std::vector<Launch> launches = launches_on_busiest_stream(partition);
  std::vector<uint32_t> counts(partition.strings.size());
  for (const Launch& launch : launches) ++counts[launch.what];
  std::map<size_t, StringId> earliest_by_count;
  for (const Launch& launch : launches) {
    if (const uint32_t count = std::exchange(counts[launch.what], 0); count > 0)
      earliest_by_count.try_emplace(count, launch.what);
  }

  auto candidate = earliest_by_count.lower_bound(kFewestSteps);
  for (int tries = 0; tries < kMostTries && candidate != earliest_by_count.end(); ++tries, ++candidate) {
    std::vector<size_t> starts;
    for (size_t at = 0; at < launches.size(); ++at) {
      if (launches[at].what == candidate->second) starts.push_back(at);
    }
    if (are_steps(partition, launches, starts)) return steps_at(partition, launches, starts);
  }
  return {};
}

}  // namespace accelscope
