#pragma once

#include <string>
#include <vector>

#include "analysis/summary.h"

namespace accelscope {

struct Finding {
  std::string kind;
  int64_t source;
  int32_t device;
  int64_t cost_ns;
  std::string message;
  std::string advice;
};

// A finished summary: everything sorted, ranked and ready to show.
struct Report {
  struct NamedWork {
    std::string name;
    Kind kind;
    Durations durations;
  };

  std::map<int64_t, Summary::Source> sources;
  std::vector<Summary::Device> devices;  // by rank and device, as are steps and lanes
  std::vector<Summary::Step> steps;
  std::vector<Summary::Lane> lanes;
  std::vector<NamedWork> kernels;  // longest in total first, as are copies
  std::vector<NamedWork> copies;
  std::vector<Problem> problems;
  std::vector<Finding> findings;  // costliest first

  const Origin& origin(int64_t source) const { return sources.at(source).origin; }

  // "rank 3", with its label and device where that is needed to tell it from another.
  std::string device_title(int64_t source, int32_t device) const;

  // "NVIDIA H100", or empty if the profile does not say.
  std::string hardware(const Summary::Device& device) const;
};

Report finish(Summary summary, std::vector<Problem> load_problems);

// Summarises, merges and finishes a profile that is in memory.
Report make_report(const Profile& profile, const Selection& selection = {}, int threads = 1);

void sort_by_total(std::vector<Report::NamedWork>& work);
int64_t total_time(std::span<const Report::NamedWork> work);

}  // namespace accelscope
