#include "profile/analysis/core/replay/host_lines.h"

namespace accelscope::replay {

// The cost of an event is a mean. What one node is too short for goes to the next, but no further than this.
void HostLine::charge_profiler(int64_t ns) {
  constexpr int64_t kMostCarriedOver = 200'000;
  profiler_ns_ = std::min(profiler_ns_, kMostCarriedOver) + ns;
}

void HostLine::wait_for(const Moment& other) {
  if (other.time > now_.time) {
    other_ = std::exchange(now_, other);
  } else {
    other_ = other;
  }
}

void HostLine::wait_for(std::span<const Moment> work, Dependency kind, int64_t end, Node rest) {
  int64_t start = now_.time;
  for (const Moment& one : work) {
    graph_->depend_on(one, kind, std::min<int64_t>(0, end - one.time));
    start = std::max(start, std::min(one.time, end));
  }
  start = std::min(start, end);
  graph_->depend_on(now_, Dependency::order, std::min<int64_t>(0, start - now_.time));
  rest.ns = end - start;
  now_ = graph_->add(rest, end);
}

void HostLine::add(Row slice, uint32_t label, Cause cause, int64_t end) {
  // Calls of two threads can overlap, so time can seem to go back.
  graph_->depend_on(now_, Dependency::order, std::min<int64_t>(0, end - now_.time));
  if (other_) graph_->depend_on(*other_, Dependency::order, std::min<int64_t>(0, end - other_->time));
  other_.reset();
  Node node{.ns = std::max<int64_t>(0, end - now_.time), .slice = slice, .label = label, .cause = cause};
  if (node.cause == Cause::host && profiler_ns_ > 0 && node.ns > 0) {
    // No stretch of a job's code takes no time at all.
    const int64_t own = std::min(profiler_ns_, node.ns - (node.ns / 5));
    node.profiler_share = static_cast<uint16_t>(own * Node::kWhole / node.ns);
    profiler_ns_ -= own;
  }
  now_ = graph_->add(node, end);
}

void HostLine::advance(int64_t time, Row slice, uint32_t label) {
  while (has_stall_before(time)) {
    const Stall& stall = stalls_[next_];
    if (stall.time.end > now_.time) {
      if (stall.time.start > now_.time) add(slice, label, Cause::host, stall.time.start);
      add(stall.slice, 0, stall.cause, std::min(stall.time.end, time));
    }
    if (stall.time.end > time) break;
    ++next_;
  }
  if (time != now_.time || other_) add(slice, label, Cause::host, time);
}

}  // namespace accelscope::replay
