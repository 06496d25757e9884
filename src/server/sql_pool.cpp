#include "server/sql_pool.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/units.h"

namespace accelscope::server {

SqlPool::SqlPool(const Profile& profile, std::function<const Report&()> report, SqlLimits limits)
    : profile_(profile), report_(std::move(report)), limits_(limits) {
  sqlite3_hard_heap_limit64(limits.memory_bytes);  // for the whole process: SQLite has no other
}

SqlPool::~SqlPool() { sqlite3_hard_heap_limit64(0); }

SqlPool::Slot& SqlPool::take_slot() {
  const std::scoped_lock lock(mutex_);
  auto slot = std::ranges::find(slots_, false, &Slot::is_lent);
  if (slot == slots_.end() && slots_.size() == limits_.at_once) {
    throw Error(
        fmt::format("{} queries are running, which is the limit. Cancel one, or wait.", limits_.at_once));
  }
  if (slot == slots_.end()) slot = slots_.emplace(slot);
  slot->is_lent = true;
  return *slot;
}

void SqlPool::with_session(const std::function<bool()>& is_abandoned,
                           const std::function<void(SqlSession&)>& use) {
  using std::chrono::steady_clock;
  const auto give_back = [this](Slot* lent) {
    const std::scoped_lock lock(mutex_);
    lent->is_lent = false;
  };
  const std::unique_ptr<Slot, decltype(give_back)> slot(&take_slot(), give_back);
  if (!slot->session) {
    slot->session.emplace(profile_).confine({[own = slot.get()] { return own->should_stop(); }, report_});
  }
  const steady_clock::time_point deadline = steady_clock::now() + limits_.time;
  slot->should_stop = [&, next_look = steady_clock::now()]() mutable {
    const steady_clock::time_point now = steady_clock::now();
    if (now < next_look) return false;
    next_look = now + std::chrono::milliseconds(10);
    return now > deadline || is_abandoned();
  };
  try {
    use(*slot->session);
  } catch (const Cancelled&) {
    if (steady_clock::now() < deadline) throw;
    throw Error(fmt::format(
        "the query ran for {}, which is the limit here. Narrow it, or run it with `accelscope sql`.",
        format_duration(std::chrono::nanoseconds(limits_.time).count())));
  }
}

}  // namespace accelscope::server
