#include <fmt/format.h>

#include <deque>
#include <random>

#include "profile/analysis/memory/chart.h"
#include "support/pickles.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

constexpr int64_t kMiB = 1 << 20;
using Frames = std::vector<std::string>;

constexpr const char* kCall = "/env/site-packages/torch/nn/modules/module.py:1:_call_impl";

Frames in_layer(int line) {
  return {fmt::format("/job/model.py:{}:forward", line), kCall, "/job/model.py:40:forward", kCall,
          "/job/train.py:21:train"};
}

// A caching allocator that takes the first gap that fits, and records as PyTorch's does. Sizes are in MiB.
class Memory : public Workspace {
 protected:
  struct Block {
    int64_t bytes;
    Frames stack;
  };

  void record(const char* action, int64_t address, int64_t bytes, const Frames& stack = {}) {
    events.push_back({{"action", action},
                      {std::string(action) == "oom" ? "device_free" : "addr", address},
                      {"size", bytes},
                      {"stream", 0},
                      {"time_us", ++now},
                      {"frames", frames_of(stack)}});
  }

  int64_t take_bytes(int64_t bytes, const Frames& stack) {
    int64_t address = -1;
    for (const auto& [start, size] : segments) {
      int64_t free = start;
      for (auto block = blocks.lower_bound(start);
           block != blocks.end() && block->first < std::min(start + size, free + bytes); ++block)
        free = block->first + block->second.bytes;
      if (address < 0 && free + bytes <= start + size) address = free;
    }
    if (address < 0) {
      address = segments.empty() ? int64_t{1} << 40 : segments.rbegin()->first + segments.rbegin()->second;
      record("segment_alloc", address, segments[address] = bytes);
    }
    blocks[address] = {bytes, stack};
    record("alloc", address, bytes, stack);
    return address;
  }

  int64_t take(int64_t size, const Frames& stack = {}) { return take_bytes(size * kMiB, stack); }

  void give(int64_t address) {
    for (const char* action : {"free_requested", "free_completed"})
      record(action, address, blocks.at(address).bytes);
    blocks.erase(address);
  }

  void fail(int64_t size, int64_t device_free = 0) {
    record("oom", device_free * kMiB, size * kMiB, in_layer(7));
  }

  void annotate(const char* stage) {
    if (marks_steps)
      annotations.push_back({{"name", "Optimizer.step#AdamW.step"}, {"stage", stage}, {"time_us", ++now}});
  }

  std::vector<int64_t> forward() {
    std::vector<int64_t> activations;
    for (int layer = 0; layer < kLayers; ++layer) {
      give(take(3, in_layer(6)));
      activations.push_back(take(16, in_layer(7)));
    }
    return activations;
  }

  // Each layer has 4 MiB of parameters, and 16 MiB of activations.
  void train(int steps, const std::function<void(int)>& after_forward = [](int) {}) {
    for (int layer = 0; layer < kLayers; ++layer)
      take(4, {"/env/site-packages/torch/nn/modules/module.py:9:_apply", "/job/train.py:12:train"});
    const Frames optimizer{"/env/site-packages/torch/optim/adam.py:9:step", "/job/train.py:26:train"};
    for (int step = 0; step < steps; ++step) {
      const std::vector<int64_t> activations = forward();
      after_forward(step);
      std::vector<int64_t> gradients;
      for (const int64_t activation : activations) {
        gradients.push_back(take(4));
        give(take(5));
        give(activation);
      }
      annotate("START");
      for (int layer = 0; step == 0 && layer < 2 * kLayers; ++layer) take(4, optimizer);
      give(take(2, optimizer));
      annotate("END");
      for (const int64_t gradient : gradients) give(gradient);
    }
  }

  Plain snapshot(size_t skipped_events = 0) const {
    Plain all = Plain::array();
    for (const auto& [start, size] : segments) {
      Plain own = Plain::array();
      int64_t free = start;
      const auto fill_to = [&](int64_t address) {
        if (address > free) own.push_back({{"size", address - free}, {"state", "inactive"}});
      };
      for (auto block = blocks.lower_bound(start); block != blocks.end() && block->first < start + size;
           ++block) {
        fill_to(block->first);
        own.push_back({{"size", block->second.bytes},
                       {"requested_size", block->second.bytes},
                       {"state", "active_allocated"},
                       {"frames", frames_of(block->second.stack)}});
        free = block->first + block->second.bytes;
      }
      fill_to(start + size);
      all.push_back({{"device", 0},
                     {"address", start},
                     {"total_size", size},
                     {"stream", 0},
                     {"segment_type", "large"},
                     {"blocks", own}});
    }
    const Plain kept(events.begin() + static_cast<ptrdiff_t>(skipped_events), events.end());
    return {
        {"segments", all}, {"device_traces", Plain::array({kept})}, {"external_annotations", annotations}};
  }

  void save(const std::string& name = "snapshot.pickle") const { write(name, pickled(snapshot())); }

  std::string verdict() const {
    save();
    return query("SELECT verdict FROM memory_device").at(0);
  }

  std::string words() const {
    return query("SELECT message || ' ' || ifnull(advice, '') FROM memory_device").at(0);
  }
  Rows categories() const { return query("SELECT category, bytes >> 20 FROM memory_category"); }

  void start_again() {
    segments.clear();
    blocks.clear();
    events = annotations = Plain::array();
  }

  static constexpr int kLayers = 6;
  const Frames kept_here{"/job/train.py:35:remember", "/job/train.py:23:train"};
  std::map<int64_t, int64_t> segments;
  std::map<int64_t, Block> blocks;
  Plain events = Plain::array();
  Plain annotations = Plain::array();
  int64_t now = 1'800'000'000'000'000;
  bool marks_steps = true;
};

TEST_F(Memory, SplitsAHealthyPeak) {
  train(4);
  EXPECT_EQ(verdict(), "healthy");
  EXPECT_THAT(categories(), ElementsAre("parameters|24", "gradients|4", "optimizer state|48",
                                        "activations|96", "temporaries|5"));
  EXPECT_THAT(query("SELECT frame, bytes >> 20, blocks FROM memory_holder LIMIT 2"),
              ElementsAre("/job/model.py:7 (forward)|96|6", "/job/train.py:26 (train)|48|12"));
  EXPECT_THAT(query("SELECT module, depth, activation_bytes >> 20 FROM memory_module"),
              ElementsAre("/job/model.py:40, called at /job/train.py:21|0|96",
                          "/job/model.py:6-7, called at /job/model.py:40|1|96"));
  EXPECT_THAT(query("SELECT requested_bytes >> 20, peak_requested_bytes >> 20 FROM memory_device"),
              ElementsAre("72|177"));
}

TEST_F(Memory, RecognisesAModelThatWasMadeBeforeTheRecording) {
  size_t late = 0;
  train(5, [&](int step) { late = step == 1 ? events.size() : late; });
  for (auto& [address, block] : blocks) block.stack.clear();
  write("snapshot.pickle", pickled(snapshot(late)));
  EXPECT_THAT(query("SELECT verdict, peak_requested_bytes >> 20 FROM memory_device"),
              ElementsAre("healthy|177"));
  EXPECT_THAT(categories(), ::testing::IsSupersetOf({"parameters|24", "optimizer state|48"}));
}

TEST_F(Memory, NamesTheLineThatLeaksWithOrWithoutMarkedSteps) {
  for (const bool are_marked : {true, false}) {
    start_again();
    marks_steps = are_marked;
    train(6, [&](int) { take(1, kept_here); });
    EXPECT_EQ(verdict(), "leak");
    EXPECT_THAT(query("SELECT frame, bytes_per_step FROM memory_leak"),
                ElementsAre("/job/train.py:35 (remember)|1048576"));
  }
}

TEST_F(Memory, TakesNoBoundedGrowthForALeak) {
  std::deque<int64_t> kept;
  const std::vector<std::function<void(int)>> twins{
      [&](int) {  // a queue of three
        kept.push_back(take(8, kept_here));
        if (kept.size() > 3) give(kept.front()), kept.pop_front();
      },
      [&](int step) {  // garbage that is collected now and then
        kept.push_back(take(8, kept_here));
        while (step % 4 == 1 && !kept.empty()) give(kept.front()), kept.pop_front();
      },
      [&](int step) {
        if (step == 6) take(8, kept_here);
      },                                          // a cache that is filled once
      [&](int) { take_bytes(512, kept_here); }};  // a list of losses
  for (const auto& twin : twins) {
    start_again();
    kept.clear();
    train(9, twin);
    EXPECT_EQ(verdict(), "healthy") << words();
  }
}

TEST_F(Memory, DoesNotJudgeTooFewSteps) {
  train(2, [&](int) { take(8, kept_here); });
  EXPECT_EQ(verdict(), "not judged");
  events = Plain::array();
  EXPECT_EQ(verdict(), "not judged");
  EXPECT_THAT(words(), HasSubstr("_record_memory_history"));
}

TEST_F(Memory, TakesNoLayersForSteps) {
  forward();
  EXPECT_EQ(verdict(), "not judged");
  fail(16);
  EXPECT_EQ(verdict(), "too-large");
  EXPECT_THAT(words(),
              HasSubstr("the module that holds 101 MB of activations: /job/model.py:6-7, called at"));
}

TEST_F(Memory, TakesNoBackwardPassForSteps) {
  take(1, kept_here);
  for (int layer = 0; layer < 20; ++layer) {
    take(4);
    give(take(5));
  }
  EXPECT_EQ(verdict(), "not judged");
}

TEST_F(Memory, BlamesALeakForTheFailureThatItCauses) {
  train(6, [&](int) { take(20, kept_here); });
  forward();
  fail(16);
  EXPECT_EQ(verdict(), "leak");
}

TEST_F(Memory, AdvisesShardingWhenTheModelIsWhatDoesNotFit) {
  train(1);
  for (int layer = 0; layer < 50; ++layer) take(40, {"/job/model.py:3:__init__"});
  take(1, in_layer(7));
  fail(400);
  EXPECT_EQ(verdict(), "too-large");
  EXPECT_THAT(words(), HasSubstr("Shard it"));
}

TEST_F(Memory, NamesWhatPinsFragmentedSegments) {
  std::vector<int64_t> large;
  for (int at = 0; at < 10; ++at) {
    give(take(100, {"/job/a.py:1:main"}));
    take(10, {"/job/a.py:2:main"});
    large.push_back(take(90, {"/job/a.py:3:main"}));
  }
  fail(200);
  EXPECT_NE(verdict(), "fragmentation");
  for (const int64_t address : large) give(address);
  fail(200);
  EXPECT_EQ(verdict(), "fragmentation");
  EXPECT_THAT(query("SELECT failed_request_bytes >> 20, free_at_failure_bytes >> 20, "
                    "largest_free_at_failure_bytes >> 20 FROM memory_device"),
              ElementsAre("200|900|90"));
  EXPECT_THAT(words(), HasSubstr("/job/a.py:2 (main) pin 10 segments"));
  EXPECT_THAT(words(), HasSubstr("expandable_segments:True"));
}

TEST_F(Memory, PassesOverAFailureThatTheJobSurvived) {
  train(4, [&](int step) {
    if (step == 0) fail(9000);
  });
  EXPECT_EQ(verdict(), "healthy");
  EXPECT_THAT(words(), HasSubstr("went on after 1 failed allocation"));
}

TEST_F(Memory, ReplaysRangesOfAnExpandableSegment) {
  take(8, kept_here);
  const int64_t end = segments.begin()->first + (8 * kMiB);
  events[0]["action"] = "segment_map";
  record("segment_map", end, 20 * kMiB);
  record("segment_map", end + (20 * kMiB), 20 * kMiB);
  fail(41);
  record("segment_unmap", end, 40 * kMiB);
  Plain all = snapshot();
  all["segments"][0]["is_expandable"] = true;
  write("snapshot.pickle", pickled(all));
  EXPECT_THAT(query("SELECT bytes >> 20, largest_free_bytes >> 20 FROM memory_segment"),
              ElementsAre("48|40"));
  EXPECT_THAT(query("SELECT reserved_bytes >> 20, peak_reserved_bytes >> 20 FROM memory_device"),
              ElementsAre("8|48"));
}

TEST_F(Memory, ComparesTwoSnapshotsAndNamesTheWorstOfMany) {
  train(4);
  for (const char* name : {"rank0.pickle", "rank1.pickle"}) save(name);
  EXPECT_THAT(query("SELECT count(*) FROM memory_change"), ElementsAre("0"));
  start_again();
  train(4, [&](int) { take(2, kept_here); });
  save("rank2.pickle");
  EXPECT_THAT(query("SELECT rank, frame, delta_bytes >> 20 FROM memory_change"),
              ElementsAre("2|/job/train.py:35 (remember)|8"));
  const auto answer = nlohmann::json::parse(run_shell(path(), "$A memory . --format json").out);
  EXPECT_EQ(answer["verdict"], "leak");
  EXPECT_EQ(answer["rank"], 2);
  EXPECT_EQ(answer["devices"].size(), 3);
  EXPECT_THAT(run_shell(path(), "$A memory . --rank 0").out, HasSubstr("healthy:"));
  const std::string text = run_shell(path(), "$A memory .").out;
  EXPECT_EQ(run_shell(path(), "$A report .").out, text);
  EXPECT_EQ(run_shell(path(), "$A summarise . -o .s >/dev/null && rm *.pickle && $A memory .s").out, text);
}

TEST_F(Memory, ComparesTheSecondFileGivenWithTheFirst) {
  train(4);
  save("before.pickle");
  start_again();
  train(4, [&](int) { take(2, kept_here); });
  save("after.pickle");
  const auto change = [&](const std::string& files) {
    return nlohmann::json::parse(
        run_shell(path(), "$A memory --format json " + files).out)["changes"][0]["delta_bytes"];
  };
  EXPECT_EQ(change("before.pickle after.pickle"), 8 << 20);
  EXPECT_EQ(change("after.pickle before.pickle"), -(8 << 20));
}

TEST_F(Memory, CallsNoCutFileHealthyOrTooLarge) {
  train(4);
  const std::string bytes = pickled(snapshot());
  const size_t traces = bytes.find("device_traces");
  for (size_t size = traces + 20; size < bytes.find("external_annotations") - 10; size += 499) {
    write("snapshot.pickle", bytes.substr(0, size));
    ASSERT_THAT(query("SELECT verdict, requested_bytes >> 20, (SELECT kind FROM problem) FROM memory_device"),
                ElementsAre("not judged|72|truncated"))
        << size;
  }
  write("snapshot.pickle", bytes.substr(0, traces / 2));
  EXPECT_THAT(query("SELECT verdict, requested_bytes FROM memory_device"), ElementsAre("not judged|NULL"));
}

TEST_F(Memory, RefusesAPickleThatRepeatsItself) {
  std::string bytes =
      "\x80\x04}(\x8c\x08segments](}\x94(\x8c\x0csegment_typeN\x8c\x07\x61\x64\x64ressK\x01\x8c\x0atotal_"
      "sizeK\x01\x8c\x06\x62locks](}\x94\x8c\x04sizeK";
  bytes += std::string("\0s", 2);
  for (int at = 0; at < 5000; ++at) bytes += "h\x01";
  bytes += "eu";
  for (int at = 0; at < 5000; ++at) bytes += std::string("h\0", 2);
  write("snapshot.pickle", bytes + "eu.");
  EXPECT_THAT(refusal(), HasSubstr("snapshot.pickle: repeats its own parts"));
}

TEST_F(Memory, JudgesAProfileThatRecordedMemory) {
  std::vector<std::string> trace;
  int64_t total = 100 * kMiB;
  const auto change = [&](int64_t ts, int64_t address, int64_t bytes) {
    trace.push_back(fmt::format(
        R"({{"ph":"i","cat":"cpu_instant_event","name":"[memory]","pid":9,"tid":9,"ts":{},"args":{{"Device Type":1,)"
        R"("Device Id":0,"Addr":{},"Bytes":{},"Total Allocated":{},"Total Reserved":{}}}}})",
        ts, address, bytes, total += bytes, 300 * kMiB));
  };
  for (int64_t step = 0; step < 4; ++step) {
    trace.push_back(
        host_event("user_annotation", fmt::format("ProfilerStep#{}", step), 1000 + (step * 100), 100));
    trace.push_back(host_event("cpu_op", "aten::clone", 1010 + (step * 100), 10));
    change(1011 + (step * 100), 4096 * (step + 2), kMiB);
    change(1030 + (step * 100), 4096, 8 * kMiB);
    change(1040 + (step * 100), 4096, -8 * kMiB);
  }
  write_trace("trace.json", trace);
  EXPECT_THAT(query("SELECT verdict, allocated_bytes >> 20, peak_requested_bytes >> 20, peak_reserved_bytes "
                    ">> 20 FROM memory_device"),
              ElementsAre("leak|104|112|300"));
  EXPECT_THAT(query("SELECT frame, bytes_per_step FROM memory_leak"), ElementsAre("aten::clone|1048576"));
}

TEST_F(Memory, JudgesTheFailureInAProfileAndInItsExport) {
  const auto event = [&](const char* name, int64_t ts, int64_t bytes, int64_t reserved) {
    return fmt::format(
        R"({{"ph":"i","cat":"cpu_instant_event","name":"{}","pid":9,"tid":9,"ts":{},"args":{{"Device Type":1,)"
        R"("Device Id":0,"Bytes":{},"Total Allocated":{},"Total Reserved":{}}}}})",
        name, ts, bytes * kMiB, 100 * kMiB, reserved * kMiB);
  };
  const std::string verdict =
      "SELECT verdict, peak_requested_bytes >> 20, failed_request_bytes >> 20, "
      "free_at_failure_bytes >> 20, device_free_at_failure_bytes FROM memory_device";
  write_trace("t.json", {host_event("cpu_op", "aten::mm", 5, 30), event("[memory]", 10, 100, 110),
                         event("[OutOfMemory]", 20, 50, 110)});
  EXPECT_THAT(query(verdict), ElementsAre("too-large|100|50|10|NULL"));
  write_trace("t.json", {host_event("cpu_op", "aten::mm", 5, 30), event("[memory]", 10, 100, 110),
                         event("[OutOfMemory]", 20, 50, 180)});
  EXPECT_THAT(query(verdict), ElementsAre("fragmentation|100|50|80|NULL"));
  ASSERT_EQ(run_shell(path(), "$A export t.json -o e.json && rm t.json").status, 0);
  EXPECT_THAT(query(verdict), ElementsAre("fragmentation|100|50|80|NULL"));
}

TEST_F(Memory, ChartsEachColumnAtItsHighestMoment) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int at = 0; at < 300; ++at) {
    take(1 + static_cast<int64_t>(random() % 9), {fmt::format("/job/a.py:{}:f", random() % 20)});
    if (random() % 3 > 0)
      give(std::next(blocks.begin(), static_cast<ptrdiff_t>(random() % blocks.size()))->first);
  }
  write("snapshot.pickle", pickled(snapshot(100)));
  const SideInput input = load().side_inputs.at(0);
  const memory::Chart chart({input.content, input.as<Snapshot>()}, 0);
  const memory::History& history = chart.holdings().history;
  for (int trial = 0; trial < 50; ++trial) {
    const auto first = static_cast<memory::Moment>(random() % history.end());
    const auto last = static_cast<memory::Moment>(first + (random() % (history.end() - first + 1)));
    int64_t highest = 0;
    for (const auto& [moment, bytes] :
         chart.columns(memory::Chart::Bands::by_holder, first, last, 1 + (random() % 90))) {
      std::vector<int64_t> expected(bytes.size());
      for (size_t at = 0; at < history.lifetimes.size(); ++at) {
        if (history.lifetimes[at].is_alive_at(moment))
          expected.at(chart.band_of(memory::Chart::Bands::by_holder, at)) += history.lifetimes[at].bytes;
      }
      ASSERT_EQ(bytes, expected);
      highest = std::max(highest, history.requested[moment]);
    }
    EXPECT_EQ(highest, *std::max_element(&history.requested[first], &history.requested[last] + 1));
  }
}

}  // namespace
}  // namespace accelscope
