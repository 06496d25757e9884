#include "profile/formats/cuda/polls.h"

#include <unordered_map>

#include "base/pieces.h"
#include "base/text.h"

namespace accelscope::cuda {

void tell_polls_from_waits(Draft& draft, QueryCalls calls) {
  const auto correlations_of = [&](auto is_wanted) {
    return gather_from_pieces<Correlation>(
        draft.correlations.size(), [&](size_t begin, size_t end, auto& found) {
          for (const Correlation& one : std::span(draft.correlations).subspan(begin, end - begin)) {
            if (is_wanted(one.id, draft.slices[one.slice])) found.push_back(one);
          }
        });
  };
  const Buffer<Correlation> waits = correlations_of([&](int64_t /*id*/, const SliceDraft& slice) {
    return slice.kind == Kind::wait && is_one_of(draft.strings[slice.name], {"Event Sync", "Stream Sync"});
  });
  if (waits.empty()) return;
  std::unordered_map<int64_t, bool> is_poll;  // by correlation id
  for (const auto& [id, row] : waits) is_poll[id] = calls == QueryCalls::left_out;
  for (const auto& [id, row] : correlations_of([&](int64_t id, const SliceDraft& slice) {
         return slice.kind == Kind::call && is_poll.contains(id);
       }))
    is_poll[id] = contains(draft.strings[draft.slices[row].name], "Query");
  for (const auto& [id, row] : waits) {
    SliceDraft& slice = draft.slices[row];
    if (slice.kind != Kind::wait || !is_poll.at(id)) continue;
    slice.kind = Kind::task;
    slice.name =
        draft.strings.intern(draft.strings[slice.name] == "Event Sync" ? "Event Query" : "Stream Query");
  }
}

}  // namespace accelscope::cuda
