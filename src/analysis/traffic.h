#pragma once

#include "analysis/report.h"

namespace accelscope {

// The calls of one operation, group and size, over all ranks.
struct CollectiveClass {
  std::string group;
  Collectives::Sort sort;
  int64_t ranks = 0;  // in the group, or failing that in the profile
  int64_t calls = 0;
  int64_t matched_calls = 0;
  int64_t wait_ns = 0;
  int64_t transfer_ns = 0;
  int64_t longest_ns = -1;
  int64_t longest_slice = 0;

  int64_t total_ns() const { return saturating_add(wait_ns, transfer_ns); }
  // As nccl-tests defines them, in GB/s.
  std::optional<double> algorithm_bandwidth() const;
  std::optional<double> bus_bandwidth() const;
};

// Longest in total first.
std::vector<CollectiveClass> collective_classes(const Matching& matching);

// What went from one rank to another, as Ascend's communication matrix has it.
struct RankLink {
  int64_t from;
  int64_t to;
  std::string transport;
  std::string group;  // set if `from` and `to` are places in this group, whose ranks are unknown
  int64_t bytes = 0;
  int64_t ns = 0;
};

std::vector<RankLink> rank_links(const Report& report);

}  // namespace accelscope
