#include "profile/analysis/core/rank/graphs.h"

#include <numeric>

#include "base/hash.h"
#include "profile/model/by_string.h"

namespace accelscope {
namespace {

int32_t batch_around(const Partition& partition, Row row) {
  constexpr int kMostLevels = 200;
  const Slices& slices = partition.slices;
  for (int level = 0; row != kNoRow && level < kMostLevels; row = slices.parent[row], ++level) {
    if (slices.kind[row] != Kind::annotation) continue;
    if (const int32_t batch = captured_batch_in(partition.strings[slices.name[row]]); batch > 0) return batch;
  }
  return 0;
}

}  // namespace

std::vector<GraphCapture> find_graph_captures(const Partition& partition) {
  if (!partition.info.captures_graphs) return {};
  const Slices& slices = partition.slices;
  ByString<GraphRole> roles(partition.strings, graph_role_of);
  const auto role_at = [&](Row row) {
    return row != kNoRow && slices.kind[row] == Kind::call ? roles[slices.name[row]] : GraphRole::none;
  };
  // Another thread can launch work that does run, and a runtime's call can hold the driver's.
  std::vector<bool> has_work(slices.size());
  for (const Flow& flow : partition.flows) {
    if (flow.kind == FlowKind::launch) has_work[flow.from] = true;
  }
  std::vector<Row> calls;
  for (Row row = 0; row < slices.size(); ++row) {
    if (role_at(row) != GraphRole::none && !has_work[row] && role_at(slices.parent[row]) == GraphRole::none)
      calls.push_back(row);
  }
  std::ranges::stable_sort(calls, {}, [&](Row row) { return slices.ts[row]; });

  std::vector<GraphCapture> captures;
  std::optional<GraphCapture> open;
  for (const Row call : calls) {
    const GraphRole role = role_at(call);
    if (role == GraphRole::begin_capture) open = {call, batch_around(partition, call)};
    if (!open) continue;
    if (role == GraphRole::kernel || role == GraphRole::copy) open->launches.push_back(call);
    if (role != GraphRole::end_capture) continue;
    if (!open->launches.empty()) captures.push_back(std::move(*open));
    open.reset();
  }
  return captures;
}

// Branches of a graph can start in any order, so a piece of work is known by its name and by how many of that
// name came before it.
GraphReplays::GraphReplays(const Partition& partition) : first_(partition.first_device_slice()) {
  if (!partition.info.replays_graphs) return;
  const Slices& slices = partition.slices;
  ByString<GraphRole> roles(partition.strings, graph_role_of);
  ByString<uint64_t> hashes(partition.strings, [](std::string_view name) { return hash_text(name); });
  places_.resize(slices.size() - first_);
  std::unordered_map<uint32_t, std::vector<uint32_t>> places_by_graph;
  std::vector<Row> work;
  for (auto flow = partition.flows.begin(); flow != partition.flows.end();) {
    const Row call = flow->from;
    const bool is_replay = roles[slices.name[call]] == GraphRole::replay;
    uint64_t sum = 0;
    for (work.clear(); flow != partition.flows.end() && flow->from == call; ++flow) {
      if (!is_replay || flow->to < first_ || !is_work(slices.kind[flow->to])) continue;
      work.push_back(flow->to);
      sum += hashes[slices.name[flow->to]];
    }
    if (work.empty()) continue;
    std::ranges::sort(work, {}, [&](Row row) { return std::tuple(slices.name[row], slices.ts[row], row); });
    const auto signature = static_cast<uint32_t>(sum >> 32U) | 1U;
    signatures_[call] = signature;
    std::vector<uint32_t>& places = places_by_graph[signature];
    if (places.size() != work.size()) {
      std::vector<uint32_t> by_time(work.size());
      std::iota(by_time.begin(), by_time.end(), 0);
      std::ranges::sort(by_time, {}, [&](uint32_t at) { return std::pair(slices.ts[work[at]], work[at]); });
      places.resize(work.size());
      for (uint32_t place = 0; place < by_time.size(); ++place) places[by_time[place]] = place + 1;
    }
    for (size_t at = 0; at < work.size(); ++at) places_[work[at] - first_] = places[at];
  }
}

}  // namespace accelscope
