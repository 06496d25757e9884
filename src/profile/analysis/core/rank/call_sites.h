#pragma once

#include "profile/model/by_string.h"
#include "profile/model/partition.h"

namespace accelscope {

// Names a host slice in the words of the job's own code.
class CallSites {
 public:
  // No stack is searched further up, so that the time does not grow with its depth.
  static constexpr int kMostLevels = 200;

  explicit CallSites(const Partition& partition);

  // The outermost of PyTorch's operators around the slice, or the method around that: ".item()".
  std::string call_at(Row slice) const;
  // The innermost frame of the user's own, else the module or annotation around it. Empty if there is none.
  std::string place_of(Row slice);
  bool is_step(Row slice) const;

 private:
  std::string_view name_at(Row row) const { return partition_.strings[slices_.name[row]]; }

  const Partition& partition_;
  const Slices& slices_;
  ByString<std::string> users_code_;
};

}  // namespace accelscope
