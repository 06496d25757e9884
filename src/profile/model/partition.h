#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "profile/model/args.h"
#include "profile/model/column.h"
#include "profile/model/detail.h"
#include "profile/model/kind.h"
#include "profile/model/strings.h"

namespace accelscope {

using Row = uint32_t;
constexpr Row kNoRow = UINT32_MAX;

// In place of a device number.
constexpr int32_t kHost = -1;

inline Value device_or_null(int32_t device) { return device == kHost ? Value() : int64_t{device}; }

// An event further than this from its file's median is a time outlier.
constexpr int64_t kOutlierDistanceNs = int64_t{30} * 24 * 3600 * 1'000'000'000;

// From the time in a column to the time that users see.
struct Clock {
  static constexpr int64_t kUnitRate = 1'000'000'000;

  int64_t base_ns = 0;
  int64_t anchor_ns = 0;     // the instant that rescaling leaves in place
  int64_t rate = kUnitRate;  // true nanoseconds in one recorded second

  int64_t operator()(int64_t source_ns) const {
    const int64_t ns = source_ns + base_ns;
    return rate == kUnitRate ? ns : rescaled(ns);
  }

  void fields(auto& f) { f(1, base_ns)(2, anchor_ns)(3, rate); }

 private:
  int64_t rescaled(int64_t ns) const;
};

// A host thread or a device stream. Its slices are the rows from `begin` up to `end`.
struct Track {
  Clock clock;
  Row begin;
  Row end;
  int32_t device;
  StringId process;
  StringId name;
  uint32_t padding = 0;
};

// Sorted by track, then start, then longer first, then file order.
struct Slices {
  Column<int64_t> ts;
  Column<int64_t> dur;
  Column<StringId> name;
  Column<StringId> category;
  Column<Kind> kind;
  Column<uint32_t> depth;
  Column<Row> parent;
  Column<ArgsId> args;  // empty unless arguments were kept

  size_t size() const { return ts.size(); }
};

// A second set of arguments, from an end event or a side file.
struct ExtraArgs {
  Row slice;
  ArgsId args;
};

struct DetailRow {
  Row slice;
  Detail key;
  int64_t value;
};

// A block of device memory being taken or, with negative bytes, given back.
struct Allocation {
  static constexpr int64_t kUnknown = -1;

  int64_t ts;
  int64_t bytes;
  int64_t total = kUnknown;  // allocated afterwards
  int64_t address = kUnknown;
  int32_t device = 0;
  Row slice = kNoRow;  // the instant that records it
  StringId owner = 0;  // else the operator that took it
};

struct Flow {
  Row from;
  Row to;
  FlowKind kind;
  std::array<uint8_t, 3> padding{};
};

// The group of the counters that are worked out from launches, not measured.
constexpr const char* kLaunchGroup = "Launches";

// One counter. Its samples are the rows from `begin` up to `end`, sorted by time.
struct CounterTrack {
  Row begin;
  Row end;
  int32_t device;
  StringId group;
  StringId name;
  StringId unit;
};

struct Samples {
  Column<int64_t> ts;
  Column<double> value;
};

// What a step of a serving engine does.
enum class Phase : uint8_t { none, prefill, decode, mixed };

constexpr std::array<std::string_view, 4> names_of(Phase /*any*/) {
  return {"", "prefill", "decode", "mixed"};
}

constexpr std::string_view name_of(Phase phase) { return names_of(phase)[static_cast<size_t>(phase)]; }

constexpr std::string_view kStepMarker = "ProfilerStep#";

// A step as the host ran it, or, where the profile has no host side, as `device` did. In source time.
struct StepMark {
  int64_t number;
  int64_t start;
  int64_t end;
  int32_t device = kHost;
  int32_t batch = 0;  // requests
  Phase phase = Phase::none;
};

// A step's figures as the vendor worked them out, in nanoseconds.
struct ReportedStep {
  std::optional<int64_t> number;
  int32_t device;
  int64_t compute;
  int64_t communication;
  int64_t exposed_communication;
  int64_t free;
  int64_t bubble;

  int64_t span() const { return compute + exposed_communication + free; }

  void fields(auto& f) {
    f(1, number)(2, device)(3, compute)(4, communication)(5, exposed_communication)(6, free)(7, bubble);
  }
};

// What a rank's collectives moved between two ranks.
struct Link {
  std::string group;
  int64_t from;
  int64_t to;
  std::string transport;
  int64_t bytes;
  int64_t ns;
  bool has_job_ranks = false;  // as opposed to places in the group

  void fields(auto& f) { f(1, group)(2, from)(3, to)(4, transport)(5, bytes)(6, ns)(7, has_job_ranks); }
};

// How device time is shared out among steps. Each vendor's users expect their vendor's rule.
enum class StepRule : uint8_t {
  by_launch,  // work belongs to the step that launched it
  by_window,  // each range of time belongs whole to the step whose device window holds its start
};

constexpr std::array<std::string_view, 2> names_of(StepRule /*any*/) { return {"launch", "window"}; }

struct Fact {
  std::string key;
  Value value;

  bool operator==(const Fact&) const = default;

  void fields(auto& f) { f(1, key)(2, value); }
};

// Null if there is none of that type.
template <class T>
const T* find_fact(std::span<const Fact> facts, std::string_view key) {
  const auto fact = std::ranges::find(facts, key, &Fact::key);
  return fact == facts.end() ? nullptr : std::get_if<T>(&fact->value);
}

// The parts of a partition that are not columns. The cache keeps only those that fields() lists.
struct PartitionInfo {
  std::string format;
  std::string profiler;          // a Profiler::name
  std::optional<int64_t> rank;   // as the profile states it
  bool is_rank_of_task = false;  // which workers inherit if the task starts them by itself
  std::string process;           // set if one file gave several partitions
  Clock clock;                   // of the host and of counters
  StepRule step_rule = StepRule::by_launch;
  std::vector<Fact> facts;
  std::vector<Problem> problems;
  std::vector<Link> links;

  // Set if only the vendor's summaries were left. Its steps then stand in for device work.
  bool is_summary = false;
  std::vector<ReportedStep> reported_steps;

  // Set if it adds to its rank's profile, and is no run of its own.
  bool is_companion = false;

  // Set for a companion that holds a machine's counters, which concern every rank on it.
  bool is_machine = false;

  // Whether it has calls that do so. A trace that only captures graphs can stand beside one that replays
  // them.
  bool captures_graphs = false;
  bool replays_graphs = false;

  // In source time. Slices outside are time outliers.
  int64_t first_ts = 0;
  int64_t last_ts = 0;

  // Equal for two copies of one capture.
  uint64_t fingerprint = 0;

  void fields(auto& f) {
    f(1, format)(2, profiler)(3, rank)(4, is_rank_of_task)(5, process)(6, clock)(7, step_rule)(8, facts)(
        9, problems)(10, links)(11, is_summary)(12, reported_steps)(13, is_companion)(14, is_machine)(
        15, first_ts)(16, last_ts)(17, fingerprint)(18, captures_graphs)(19, replays_graphs);
  }
};

// One rank's profile: immutable, self-contained, and loaded and dropped on its own.
struct Partition {
  PartitionInfo info;
  Strings strings;
  Column<Track> tracks;
  Slices slices;
  ArgsStore args;
  Column<ExtraArgs> extra_args;    // sorted by slice
  Column<DetailRow> details;       // sorted by slice
  Column<Allocation> allocations;  // sorted by device, then time
  Column<Flow> flows;              // sorted by from, then to
  Column<CounterTrack> counters;
  Samples samples;
  Column<StepMark> steps;  // sorted by start

  const Track& track_of(Row slice) const { return *std::ranges::upper_bound(tracks, slice, {}, &Track::end); }

  bool is_outlier(Row slice) const {
    return slices.ts[slice] < info.first_ts || slices.ts[slice] + slices.dur[slice] > info.last_ts;
  }

  // Calls `visit(track, row)` for each of these rows but the time outliers.
  void for_each_slice(size_t begin, size_t end, auto visit) const {
    for (auto row = static_cast<Row>(begin); row < end;) {
      const Track& track = track_of(row);
      for (const size_t last = std::min<size_t>(end, track.end); row < last; ++row) {
        if (!is_outlier(row)) visit(track, row);
      }
    }
  }

  // The host's slices come before it.
  Row first_device_slice() const;

  std::span<const DetailRow> details_of(Row slice) const;

  std::vector<Arg> args_of(Row slice, ArgsReader& reader) const;
};

}  // namespace accelscope
