#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/breakdown.h"
#include "analysis/durations.h"
#include "base/number_set.h"
#include "model/profile.h"

// A report is made in three moves: summarise each partition, merge, finish. Only the first sees events,
// and merging is associative, so ranks can be summarised anywhere and in any order.
namespace accelscope {

struct TimeBound {
  int64_t ns;
  bool is_absolute;  // as in the ts column; otherwise counted from the rank's first event
};

// The part of each rank to look at.
struct Selection {
  std::optional<NumberSet> steps;
  std::optional<TimeBound> from;
  std::optional<TimeBound> to;

  bool is_everything() const { return !steps && !from && !to; }
};

// In every row, `source` is an Origin::id.
struct Summary {
  struct Source {
    Origin origin;
    std::string format;
    int64_t slices;
    Interval time;
    std::vector<int64_t> steps;  // all that it has, selected or not
    std::vector<Fact> facts;
    std::vector<Problem> problems;
  };

  struct Device {
    int64_t source;
    int32_t device;
    int64_t start;
    Breakdown time;
  };

  struct Step {
    int64_t source;
    int32_t device;  // kHost if no device worked in the step
    int64_t number;
    Interval marked;
    Breakdown time;
    int64_t bubble;
    int64_t stage;
    std::optional<int64_t> preparing;
  };

  struct Lane {
    int64_t source;
    int32_t device;
    uint32_t index;
    std::string group;
    std::string name;
    std::string unit;
    int64_t count;
    double min;
    double max;
    double mean;
  };

  std::map<int64_t, Source> sources;
  std::vector<Device> devices;
  std::vector<Step> steps;
  std::vector<Lane> lanes;
  std::map<std::pair<std::string, Kind>, Durations> work;  // by name
};

Summary summarise(const Partition& partition, const Selection& selection = {});

// Keeps the summary of everything in the partition, where summarise() will find it.
void keep_summary(Partition& partition);

// A partition's place in the job can be unknown until all are read, so a fresh summary is told afterwards.
void set_origin(Summary& summary, const Origin& origin);

void merge(Summary& into, Summary other);

}  // namespace accelscope
