#include <fmt/core.h>

#include <latch>
#include <random>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/lazy.h"
#include "base/sort.h"
#include "profile/analysis/core/rank/rank_data.h"
#include "profile/analysis/core/summarise.h"
#include "profile/model/build.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

class SmallPieces {
 public:
  explicit SmallPieces(size_t rows) : usual_(std::exchange(rows_in_piece, rows)) {}
  SmallPieces(const SmallPieces&) = delete;
  SmallPieces& operator=(const SmallPieces&) = delete;
  ~SmallPieces() { rows_in_piece = usual_; }

 private:
  size_t usual_;
};

TEST(ParallelTeam, LoopsInsideLoopsShareItsThreads) {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  std::vector<int> calls(1000);
  parallel_for(3, 10, [&](size_t outer) {
    parallel_for(100, [&](size_t inner) {
      const std::scoped_lock lock(mutex);
      seen.insert(std::this_thread::get_id());
      ++calls[(100 * outer) + inner];
    });
  });
  EXPECT_LE(seen.size(), 3);
  EXPECT_THAT(calls, ::testing::Each(1));
  EXPECT_EQ(Team::threads(), 1);
}

TEST(ParallelTeam, AThreadThatIsDoneHelpsWithAnInnerLoop) {
  std::latch all_three(3);
  std::atomic<int> met = 0;
  parallel_for(3, 2, [&](size_t outer) {
    parallel_for(3 * outer, [&](size_t /*inner*/) {
      all_three.arrive_and_wait();
      ++met;
    });
  });
  EXPECT_EQ(met, 3);
}

TEST(ParallelTeam, ATaskMayHoldALockAroundItsOwnLoop) {
  std::atomic<int> total = 0;
  for (int round = 0; round < 50; ++round) {
    const Lazy<int> shared;
    parallel_for(3, 20, [&](size_t /*task*/) {
      total += shared.get([] {
        parallel_for(20, [](size_t /*inner*/) { std::this_thread::yield(); });
        return 1;
      });
    });
  }
  EXPECT_EQ(total, 1000);
}

TEST(ParallelTeam, AFailureInAnInnerLoopReachesTheCaller) {
  const Team team(4);
  const auto fail = [](size_t index) {
    if (index == 7) throw Error("failed");
  };
  EXPECT_THROW(parallel_for(5, [&](size_t /*outer*/) { parallel_for(50, fail); }), Error);
  std::atomic<int> calls = 0;
  parallel_for(9, [&](size_t /*index*/) { ++calls; });
  EXPECT_EQ(calls, 9);
}

TEST(ParallelSort, IsStableWithAnyNumberOfThreads) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const SmallPieces pieces(50);
  std::vector<uint64_t> rows(9000);
  for (size_t at = 0; at < rows.size(); ++at)
    rows[at] = (uint64_t{((at % 2000) / 4) + (random() % 3)} << 32U) + at;
  std::vector<uint64_t> expected = rows;
  std::ranges::sort(expected);
  for (const int threads : {1, 2, 3, 7}) {
    const Team team(threads);
    std::vector<uint64_t> own = rows;
    sort_runs(own.data(), own.data() + own.size(),
              [](uint64_t a, uint64_t b) { return a >> 32U < b >> 32U; });
    EXPECT_EQ(own, expected);
    for (const uint64_t buckets : {2, 700}) {
      Buffer<uint64_t> copy;
      copy.append(rows);
      const auto bucket_of = [&](uint64_t row) { return (row >> 32U) * buckets / 510; };
      EXPECT_TRUE(
          std::ranges::equal(sorted_by_buckets(std::move(copy), buckets, bucket_of, std::less()), expected));
    }
  }
}

// A rank with all that is awkward to cut: slices that cross or span the whole trace, ids that are reused or
// missing, steps that mix, and a thread that feeds another.
class UntidyRank {
 public:
  explicit UntidyRank(unsigned seed) : random_(seed), is_linked_by_operator_(seed % 3 == 0) {
    if (is_linked_by_operator_) draft.info.step_rule = StepRule::by_window;
    for (const int32_t device : {kHost, kHost, kHost, 0, 0, 1})
      draft.add_track({device, "job", fmt::format("track {}", draft.tracks.size())});
    for (int early = 0; early < 5; ++early) add(3, 1000 + (early * 50), 50, Kind::compute, "backlog");
    for (int step = 0; step < 4; ++step) {
      const int64_t start = now_;
      for (int call = 0; call < 6; ++call) add_frame(step % 2 == 1 && call > 3 ? 1 : 0, 3);
      if (seed % 4 != 1) add(0, start, now_ - start, Kind::annotation, fmt::format("ProfilerStep#{}", step));
    }
    add(0, 1000, now_, Kind::python, "train.py(1): main");
  }

  Draft draft;

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Row add(uint32_t track, int64_t start_us, int64_t dur_us, Kind kind, std::string_view name) {
    return draft.add_slice(track, start_us * 1000, (start_us + dur_us) * 1000, kind,
                           draft.strings.intern(name), 0);
  }

  void add_frame(uint32_t thread, int depth) {
    const int64_t start = now_;
    now_ += below(20) == 0 ? 700 : below(4);
    const int64_t id = depth == 0 ? add_call(thread) : 0;
    for (int64_t child = depth == 0 ? 0 : 1 + below(2); child > 0; --child) add_frame(thread, depth - 1);
    const Row row =
        add(thread, start, now_ - start + (below(8) == 0 ? 9 : 0), depth > 1 ? Kind::python : Kind::op,
            fmt::format("{}{}", depth > 1 ? "nn.Module: Layer_" : "aten::op", below(3)));
    if (depth <= 1) draft.add_text(row, Detail::inputs, fmt::format("[{}]", below(2)));
    if (id > 0 && is_linked_by_operator_) draft.correlations.push_back({id, row});
    const auto role = static_cast<FlowPoint::Role>(below(3));
    draft.flow_points.push_back(
        {static_cast<uint64_t>(below(40)), start * 1000, thread, role,
         role == FlowPoint::Role::end ? FlowPoint::Binding::next_slice : FlowPoint::Binding::enclosing_slice,
         FlowKind::backward});
  }

  int64_t add_call(uint32_t thread) {
    const int64_t start = std::exchange(now_, now_ + 2 + below(5));
    if (below(10) == 0) {
      now_ = std::max(now_, free_at_[0]);
      add(thread, start, now_ - start, Kind::call, "cudaStreamSynchronize");
      add(thread, start + 1, 1, Kind::call, "cuStreamSynchronize");
      return 0;
    }
    const int64_t id = below(15) == 0 ? last_id_ : ++last_id_;
    const Row call =
        add(is_linked_by_operator_ ? 2 : thread, start, now_ - start, Kind::call, "cudaLaunchKernel");
    if (below(25) > 0) draft.correlations.push_back({id, call});
    const int64_t stream = below(3);
    int64_t& free_at = free_at_.at(stream);
    const int64_t begin = std::max(free_at, now_);
    free_at = begin + 1 + below(90);
    const std::array names{"gemm", "elementwise_add", "ncclDevKernel_AllReduce", "transpose"};
    draft.correlations.push_back({id, add(static_cast<uint32_t>(3 + stream), begin, free_at - begin,
                                          Kind::compute, names.at(below(4)))});
    return id;
  }

  std::mt19937 random_;
  bool is_linked_by_operator_;
  int64_t now_ = 1000;
  int64_t last_id_ = 1;
  std::array<int64_t, 3> free_at_{1250, 0, 0};
};

// The columns, the summary, the replay's graph, and the summaries of two selections.
std::map<std::string, std::string> results_of(Draft draft, int threads) {
  const Team team(threads);
  Profile::Member member{.partition = build_partition(std::move(draft), KernelRule())};
  std::map<std::string, std::string> results;
  const auto keep = [&](const std::string& name, const auto& column) {
    results[name].assign(reinterpret_cast<const char*>(column.data()), column.size_bytes());
  };
  keep("names", member.partition.slices.name);
  keep("parents", member.partition.slices.parent);
  keep("depths", member.partition.slices.depth);
  keep("flows", member.partition.flows);
  results["steps"] = summarise(member, {.steps = NumberSet::of(std::vector<int64_t>{1, 3})}, threads);
  results["window"] = summarise(member, {.from = TimeBound{500'000}, .to = TimeBound{3'000'000}}, threads);
  precompute_summary(member, threads);
  for (const auto& [name, bytes] : member.precomputed) keep(name, bytes);
  return results;
}

TEST(ParallelAnalysis, GivesTheSameBytesWhereverTheRowsAreCut) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const auto whole = results_of(UntidyRank(seed).draft, 1);
    ASSERT_GT(whole.at("graph edges").size(), 1000);
    for (const auto& [threads, rows] : {std::pair(1, 5), std::pair(2, 17), std::pair(9, 3)}) {
      const SmallPieces pieces(rows);
      for (const auto& [name, bytes] : results_of(UntidyRank(seed).draft, threads))
        EXPECT_TRUE(bytes == whole.at(name))
            << name << " differs with seed " << seed << " and " << threads << " threads";
    }
  }
}

TEST(ParallelAnalysis, ATreeThatIsTooLargeLosesTheSameFramesAndNoTime) {
  constexpr int64_t kLaunches = 5'200;
  constexpr int64_t kDepth = 100;
  Draft draft;
  draft.add_track({kHost, "job", "main"});
  draft.add_track({0, "GPU 0", "stream"});
  for (int64_t launch = 0; launch < kLaunches; ++launch) {
    const int64_t start = 1000 * (launch + 1);
    const StringId frame = draft.strings.intern(fmt::format("frame {}", launch));
    for (int64_t level = 0; level < kDepth; ++level)
      draft.add_slice(0, start + level, start + 900, Kind::python, frame, 0);
    draft.correlations.push_back({launch, draft.add_slice(0, start + 500, start + 600, Kind::call, 0, 0)});
    draft.correlations.push_back(
        {launch, draft.add_slice(1, start + 700, start + 710, Kind::compute, frame, 0)});
  }
  const Partition partition = build_partition(std::move(draft), KernelRule());
  const auto tree_with = [&](int threads) {
    const Team team(threads);
    const SmallPieces pieces(1000);
    RankData rank(partition, {});
    rank.complete();
    std::vector<std::array<int64_t, 3>> nodes;
    for (const CallTree::Node& node : rank.summary.trees.at(0).nodes)
      nodes.push_back({node.parent, node.calls, node.ns});
    return nodes;
  };
  const auto nodes = tree_with(3);
  int64_t ns = 0;
  for (const auto& node : nodes) ns += node[2];
  EXPECT_EQ(ns, 10 * kLaunches);
  EXPECT_LT(nodes.size(), kLaunches * kDepth);
  EXPECT_TRUE(nodes == tree_with(1));
}

}  // namespace
}  // namespace accelscope
