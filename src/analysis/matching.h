#pragma once

#include <map>

#include "analysis/collectives.h"
#include "model/profile.h"

namespace accelscope {

// The job's collectives, matched across ranks.
struct Matching {
  struct Call {
    const Collectives* owner;
    const Collectives::Call* call;
    int64_t clock_offset = 0;  // from the collective's first call
    uint32_t group = 0;
    int64_t collective = 0;  // the same for every rank's call
    int64_t ranks = 1;       // whose call is in the profile
    int64_t wait = 0;        // for the last of them
    bool is_last = false;

    const Collectives::Sort& sort() const { return owner->sorts[call->sort]; }
    int64_t transfer() const { return call->time.length() - wait; }
  };

  struct Group {
    std::string name;
    std::vector<int64_t> sources;  // by rank
  };

  std::vector<Group> groups;
  std::vector<Call> calls;  // a collective's together

  // By source: what its clock is ahead of the lowest rank's that it has collectives with.
  std::map<int64_t, int64_t> clock_offsets;

  // Ranks finish a collective up to this far apart, so a smaller offset says nothing about their clocks.
  static constexpr int64_t kSmallestClockOffset = 250'000;

  // 0 unless the source's clock is clearly off.
  int64_t clock_offset_of(int64_t source) const {
    const auto found = clock_offsets.find(source);
    return found == clock_offsets.end() || std::abs(found->second) < kSmallestClockOffset ? 0 : found->second;
  }
};

// The result points into `all`, which is sorted by rank.
Matching match_collectives(std::span<const Collectives> all, const std::map<int64_t, const Origin*>& origins);

}  // namespace accelscope
