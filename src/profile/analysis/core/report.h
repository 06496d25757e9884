#pragma once

#include <string>
#include <vector>

#include "profile/analysis/core/matching/matching.h"
#include "profile/analysis/core/rank/selection.h"
#include "profile/analysis/core/replay/job_replay.h"
#include "profile/analysis/core/step_time.h"
#include "profile/analysis/core/tally.h"
#include "profile/model/profiler.h"

namespace accelscope {

struct Finding {
  std::string kind;
  int64_t source;
  int32_t device;
  int64_t cost_ns;
  std::string message;
  std::string advice;
  std::optional<Interval> time;  // of the costliest case
  Row slice = kNoRow;
  bool names_no_cause = false;                   // It then comes after those that do, whatever it costs.
  std::optional<int64_t> absent_rank;            // the rank that it is about, if that is not among the inputs
  std::shared_ptr<const replay::Change> remedy;  // unless its topic lists one for its kind
  std::optional<int64_t> gain_ns;                // finish() sets it, unless the topic has
};

// A finished summary: everything sorted, ranked and ready to show.
struct Report {
  struct NamedWork {
    std::string name;
    Kind kind;
    Durations durations;
  };

  // One device's part in the collectives that were matched with other ranks'.
  struct Waiting {
    int64_t calls = 0;
    int64_t times_last = 0;
    int64_t wait_ns = 0;
    int64_t wait_for_inputs_ns = 0;  // the part of it for ranks that are among the inputs
    int64_t transfer_ns = 0;
    int64_t stage_wait_ns =
        0;           // the part of that within one pipeline stage, less what a ragged start explains
    Tally lateness;  // in those, when it came last: the longest wait of another
  };

  // What the profile lacks for an analysis.
  struct Missing {
    std::string analysis;
    std::string remedy;
    Recorded needs = Recorded::other;
  };

  std::map<int64_t, Summary::Source> sources;
  std::vector<Summary::Device> devices;  // by rank and device
  std::vector<Summary::Step> steps;      // by rank and time
  std::vector<NamedWork> kernels;        // longest in total first, as are copies
  std::vector<NamedWork> copies;
  CallTree tree;
  Matching matching;
  std::map<DeviceId, Waiting> waiting;
  PipelinePlaces stages;
  replay::JobReplay replay;
  TopicStates topics;
  std::vector<InputTable> input_tables;
  std::vector<SideInput> side_inputs;
  std::optional<int> given_world_size;
  int threads = 1;  // that a topic may use to finish
  std::vector<Problem> problems;
  std::vector<Finding> findings;  // costliest first
  std::vector<Missing> missing;

  const Origin& origin(int64_t source) const { return sources.at(source).origin; }

  // "rank 3", with its label and device where that is needed to tell it from another. A recorded
  // machine goes by its name.
  std::string device_title(int64_t source, int32_t device) const;

  std::string device_title(const Summary::Device& device) const {
    return device_title(device.source, device.device);
  }

  int64_t stage_of(int64_t source) const { return stages.contains(source) ? stages.at(source).stage : 0; }
  std::optional<JobStepTime> step_time() const { return find_step_time(sources, steps); }
  // At least 1.
  int64_t step_count() const;
  // "12 ms a step", for a time over the whole profile. It stays a total if much of the profile is outside
  // steps.
  std::string per_step(int64_t ns) const;
  const Waiting& waiting_of(const Summary::Device& device) const { return of_device(waiting, device); }
  size_t recorded_machines() const;
  // "16 flight recorder dumps, 1 job log"
  std::string side_inputs_text() const;
  int64_t rank_of(const Finding& finding) const {
    return finding.absent_rank.value_or(origin(finding.source).rank);
  }
  // The largest gain first, as screens show them.
  std::vector<const Finding*> findings_by_gain() const;
  // "152 times a step", or "once in 8 steps".
  std::string how_often(int64_t calls) const;
  // "a step would take 23 ms instead of 35 ms. " and the message, or the message alone if the gain is
  // unknown.
  std::string gain_and_message(const Finding& finding) const;

  // Puts rows with a source and a device in the order of `devices`.
  template <class Rows>
  void sort_by_device(Rows& rows) const {
    std::ranges::stable_sort(rows, {}, [&](const auto& row) {
      return std::tuple(origin(row.source).rank, row.device, row.source);
    });
  }

  // False if no device worked, or if only a vendor's summaries are left.
  bool has_device_events() const;
  bool has_launches() const;

  // Adds to `missing`, if the profiler has an option that records what the analysis needs.
  void note_missing(std::string analysis, Recorded needs);

  // " Profiling with with_stack=True would give the line.", or nothing if the profiler has no such option.
  std::string way_to_the_line(int64_t source) const;
  // Empty if it is not known.
  std::string text_fact(int64_t source, std::string_view key) const;

  // "NVIDIA H100", or empty if the profile does not say.
  std::string hardware(const Summary::Device& device) const;
};

// Takes from the profile what belongs to no rank.
Report finish(Summary summary, const Profile& profile, const Selection& selection = {}, int threads = 1);

// Summarises each rank, merges them and finishes. The events of unloaded ranks are read only for a selection.
// Throws Error.
Report make_report(const Profile& profile, const Selection& selection = {}, int threads = 1,
                   const std::function<void()>& between_ranks = nullptr);

}  // namespace accelscope
