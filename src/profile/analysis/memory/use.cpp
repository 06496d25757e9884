#include "profile/analysis/memory/use.h"

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "base/units.h"

namespace accelscope::memory {
namespace {

// Less than this takes 100,000 steps to fill a tenth of a large device. A list of losses stays below it.
constexpr int64_t kLeastLeak = int64_t{64} << 10;

std::string size_text(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

// "activations 1.70 GB, parameters 60 MB"
std::string categories_text(const Use::Split& split) {
  const int64_t total = std::accumulate(split.categories.begin(), split.categories.end(), int64_t{0});
  std::multimap<int64_t, std::string_view, std::greater<>> largest;
  for (size_t at = 0; at < split.categories.size(); ++at) {
    if (split.categories.at(at) > total / 50) largest.emplace(split.categories.at(at), kCategoryNames.at(at));
  }
  std::vector<std::string> parts;
  for (const auto& [bytes, name] : largest) parts.push_back(fmt::format("{} {}", name, size_text(bytes)));
  return join(parts, ", ");
}

class Judgement {
 public:
  explicit Judgement(const Holdings& holdings) : holdings_(holdings), history_(holdings.history) {}

  Use run() && {
    use_ = {.device = history_.device.number,
            .at_end = history_.device.totals,
            .peak_requested = history_.requested[history_.peak],
            .peak_ts = history_.time_at(history_.peak),
            .peak = split_at(holdings_, history_.peak),
            .steps = std::ssize(holdings_.growth.step_ends)};
    if (!history_.reserved.empty()) use_.peak_reserved = std::ranges::max(history_.reserved);
    gather_leaks();
    if (holdings_.failure && !history_.reserved.empty()) {
      judge_failure(*holdings_.failure);
    } else if (holdings_.failure && !history_.device.totals.reserved &&
               !history_.snapshot.lacks_last_events) {
      judge_failure_in_profile(*holdings_.failure);
    } else if (per_step_ >= kLeastLeak) {
      tell_leak();
    } else if (history_.snapshot.lacks_last_events) {
      use_.message =
          "The file is cut off, so the events that it holds do not lead to its final state. The peak "
          "leaves out what was allocated before them and never freed.";
      use_.advice = "Copy or dump it again.";
    } else {
      tell_health();
    }
    if (holdings_.survived_failures > 0)
      say(fmt::format("The job went on after {}.",
                      counted(holdings_.survived_failures, "failed allocation")));
    return std::move(use_);
  }

 private:
  void say(const std::string& text) { use_.message += (use_.message.empty() ? "" : " ") + text; }

  void gather_leaks() {
    std::map<std::string, Use::Leak> by_frame;
    for (const auto& [stack, bytes_per_step, bytes] : holdings_.growth.leaks) {
      std::string frame = history_.snapshot.stacks.site(stack);
      if (frame.empty()) frame = holdings_.callers[stack].holder;
      if (frame.empty()) frame = "a place with no call stack";
      Use::Leak& leak = by_frame[frame];
      leak = {frame, leak.bytes_per_step + bytes_per_step, leak.bytes + bytes};
      per_step_ += bytes_per_step;
      leaked_ += bytes;
      leaks_in_forward_ += holdings_.callers[stack].phase == Phase::forward ? 1 : 0;
    }
    for (auto& [frame, leak] : by_frame) use_.leaks.push_back(std::move(leak));
    std::ranges::stable_sort(use_.leaks, std::greater(), &Use::Leak::bytes_per_step);
  }

  std::string steps_text() const {
    return counted(use_.steps, holdings_.growth.are_steps_marked ? "step" : "round") +
           (holdings_.growth.are_steps_marked ? "" : " of the job's loop");
  }

  void tell_leak() {
    use_.verdict = Verdict::leak;
    const Use::Leak& first = use_.leaks.front();
    say(fmt::format(
        "Memory grows by {} with each step, over {}. {} allocated at {} and never freed, and has reached {}.",
        size_text(per_step_), steps_text(),
        use_.leaks.size() == 1 ? "It is" : size_text(first.bytes_per_step) + " of it is", first.frame,
        size_text(first.bytes)));
    if (use_.leaks.size() > 1)
      say(fmt::format("The rest is from {}.", counted(std::ssize(use_.leaks) - 1, "other line")));
    constexpr int kLinesOfGraph = 4;
    use_.advice =
        leaks_in_forward_ >= kLinesOfGraph
            ? "Many tensors of the forward pass stay, so something keeps their autograd graph. Look for a "
              "loss or an output that is stored without .detach() or .item(), "
              "or evaluate under torch.no_grad()."
            : "Find what keeps that line's result, such as a list, a cache or a hook. Keep a number with "
              ".item(), move it with .cpu(), or bound what is kept.";
  }

  void tell_health() {
    const std::string peak = fmt::format(
        "The peak is {}{}{}.", size_text(use_.peak_requested),
        use_.peak_reserved ? fmt::format(", with up to {} reserved", size_text(*use_.peak_reserved)) : "",
        use_.peak.of(Category::unknown) == use_.peak_requested ? "" : ": " + categories_text(use_.peak));
    if (holdings_.growth.is_judged()) {
      use_.verdict = Verdict::healthy;
      say(per_step_ > 0 ? fmt::format("Memory grows by only {} a step, at {}, over {}.", size_text(per_step_),
                                      use_.leaks.front().frame, steps_text())
                        : fmt::format("Nothing piles up over {}.", steps_text()));
    } else if (history_.end() == 0) {
      say("The snapshot has no events, so it shows one moment and no cause.");
      use_.advice =
          "Call torch.cuda.memory._record_memory_history(), or torch_npu's, before the job allocates.";
    } else {
      say(fmt::format("It covers {}, and telling a leak takes {}.", counted(use_.steps, "step"),
                      Growth::kLeastSteps));
      use_.advice = history_.reserved.empty()
                        ? "Profile more steps."
                        : "Record more steps, with a larger max_entries if that cut them short.";
    }
    say(peak);
  }

  void tell_request(Moment moment, int64_t reserved) {
    const Snapshot::Event& event = history_.device.events[moment];
    const std::string site = history_.snapshot.stacks.site(event.stack);
    say(fmt::format("A request for {} failed{}, with {} in use and {} reserved.", size_text(event.bytes),
                    site.empty() ? "" : " at " + site, size_text(history_.requested[moment]),
                    size_text(reserved)));
  }

  // A leak is the cause if it has taken more than the gaps have, or else a real share of the memory.
  bool does_leak_explain(Moment moment, bool would_fit) const {
    const int64_t share = std::min(history_.device.events[moment].bytes, history_.requested[moment] / 100);
    return per_step_ >= kLeastLeak && leaked_ >= (would_fit ? use_.failure->free : share);
  }

  void judge_failure(Moment moment) {
    const Snapshot::Event& event = history_.device.events[moment];
    const std::vector<SegmentLayout> segments = history_.segments_at(moment);
    Use::Failure& failure = use_.failure.emplace(Use::Failure{event.bytes, event.address});
    for (const SegmentLayout& layout : segments) {
      failure.free += layout.free_bytes;
      failure.largest_free = std::max(failure.largest_free, layout.largest_free);
    }
    tell_request(moment, history_.reserved[moment]);
    // A device that had room for the request means a cap, and the snapshot does not say how near that was.
    const bool is_capped = failure.device_free >= event.bytes + (int64_t{64} << 20);
    // Gaps that are a sliver of the memory would buy only the next request.
    const bool would_fit = failure.free + (is_capped ? 0 : failure.device_free) >= event.bytes &&
                           failure.free >= std::max(event.bytes / 2, history_.reserved[moment] / 20);
    if (does_leak_explain(moment, would_fit)) {
      tell_leak();
    } else if (would_fit) {
      tell_fragmentation(event, segments);
    } else {
      tell_too_large(moment, failure);
    }
    if (is_capped) {
      say(
          fmt::format("The device still had {} free, so the process was held to a limit, as by "
                      "set_per_process_memory_fraction.",
                      size_text(failure.device_free)));
    } else {
      say(fmt::format(
          "The allocator could have had {} in all; if the device has much more, something else holds it.",
          size_text(history_.reserved[moment] + failure.device_free)));
    }
  }

  // A profile says how much the allocator had free, but not in which blocks, nor what the device had left.
  void judge_failure_in_profile(Moment moment) {
    const Snapshot::Event& event = history_.device.events[moment];
    const Use::Failure& failure = use_.failure.emplace(Use::Failure{event.bytes, -1, event.address, -1});
    const int64_t reserved = history_.requested[moment] + failure.free;
    tell_request(moment, reserved);
    const bool would_fit = failure.free >= std::max(event.bytes, reserved / 20);
    if (does_leak_explain(moment, would_fit)) {
      tell_leak();
    } else if (would_fit) {
      use_.verdict = Verdict::fragmentation;
      say(fmt::format("The allocator had {} free, but no block that it could use.", size_text(failure.free)));
      use_.advice =
          "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. A snapshot would show what pins the "
          "segments.";
    } else {
      tell_too_large(moment, failure);
    }
  }

  void tell_fragmentation(const Snapshot::Event& event, std::span<const SegmentLayout> segments) {
    use_.verdict = Verdict::fragmentation;
    int64_t in_private_pools = 0;
    int64_t on_other_streams = 0;
    int64_t expandable = 0;
    int64_t free = 0;
    int64_t largest = 0;
    struct Pin {
      int64_t segments = 0;
      int64_t bytes = 0;
      int64_t free = 0;
    };
    std::map<std::string_view, Pin> pins;
    for (const auto& [segment, blocks, free_bytes, largest_free] : segments) {
      free += free_bytes;
      largest = std::max(largest, largest_free);
      in_private_pools += segment.is_private ? free_bytes : 0;
      on_other_streams += !segment.is_private && segment.stream != event.stream ? free_bytes : 0;
      expandable += segment.is_expandable ? free_bytes : 0;
      std::set<std::string_view> holders;
      for (const uint32_t block : free_bytes > 0 ? std::span(blocks) : std::span<const uint32_t>()) {
        Pin& pin = pins[holdings_.holder_of(block)];
        pin.bytes += history_.lifetimes[block].bytes;
        if (holders.insert(holdings_.holder_of(block)).second)
          pin = {pin.segments + 1, pin.bytes, pin.free + free_bytes};
      }
    }
    say(fmt::format("The allocator had {} free, {} largest free block was {}.", size_text(free),
                    largest < event.bytes ? "but its" : "and its", size_text(largest)));
    const auto worst =
        std::ranges::max_element(pins, {}, [](const auto& entry) { return entry.second.free; });
    if (worst != pins.end()) {
      say(fmt::format("{} allocated at {} pin {}, in which {} are free and cannot be given back.",
                      size_text(worst->second.bytes), worst->first,
                      counted(worst->second.segments, "segment"), size_text(worst->second.free)));
    }
    if (in_private_pools * 2 > free) {
      say(fmt::format("{} of what is free belongs to private pools, such as CUDA graphs'.",
                      size_text(in_private_pools)));
      use_.advice = "Let the graphs share one pool, capture the largest first, or capture fewer.";
    } else if (on_other_streams * 2 > free) {
      say(fmt::format("{} of what is free belongs to other streams.", size_text(on_other_streams)));
      use_.advice = "Allocate on one stream, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
    } else if (expandable * 2 > free) {
      use_.advice =
          "Segments are expandable already. Allocate the long-lived tensors before the short-lived ones.";
    } else {
      use_.advice =
          "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or on Ascend PYTORCH_NPU_ALLOC_CONF. "
          "Otherwise allocate the long-lived tensors first.";
    }
  }

  void tell_too_large(Moment moment, const Use::Failure& failure) {
    use_.verdict = Verdict::too_large;
    const Use::Split alive = split_at(holdings_, moment);
    say(fmt::format("Only {} of that was free, too little for fragmentation to matter.",
                    size_text(failure.free)));
    if (!alive.holders.empty() && alive.holders.front().bytes > 0) {
      say(fmt::format("Alive then: {}. The most, {}, is from {}.", categories_text(alive),
                      size_text(alive.holders.front().bytes), alive.holders.front().frame));
    }
    const int64_t of_batch = alive.of(Category::activations) + alive.of(Category::temporaries);
    const int64_t of_model =
        alive.of(Category::parameters) + alive.of(Category::gradients) + alive.of(Category::optimizer);
    if (failure.request > history_.requested[moment]) {
      use_.advice =
          "That one tensor is larger than all the others together. Compute it in chunks, or check its shape.";
    } else if (of_batch + of_model < history_.requested[moment] / 2) {
      use_.advice =
          "Most of it is neither the model nor its activations, as far as the stacks show. Start with the "
          "largest holders, and record from the start of the job if they are unknown.";
    } else if (of_batch >= std::min(of_model, 2 * failure.request) && of_batch > of_model / 4) {
      use_.advice = "Use a smaller batch with gradient accumulation" + checkpoint_advice(alive) + ".";
    } else {
      use_.advice = fmt::format(
          "The model's own state takes {}, so a smaller batch gains little. Shard it with FSDP or ZeRO, {}.",
          size_text(of_model),
          alive.of(Category::optimizer) > 0 ? "or use a fused or 8-bit optimizer"
                                            : "or use narrower numbers");
    }
  }

  // Checkpointing the whole model saves nothing, so it is the module within it that holds most.
  static std::string checkpoint_advice(const Use::Split& alive) {
    const Use::Module* best = nullptr;
    for (const Use::Module& module : alive.modules) {
      if (module.depth > 0 && (best == nullptr || std::tie(module.activations, module.depth) >
                                                      std::tie(best->activations, best->depth)))
        best = &module;
    }
    if (best == nullptr || best->activations < alive.of(Category::activations) / 10)
      return ", or activation checkpointing";
    return fmt::format(", or checkpoint the module that holds {} of activations: {}",
                       size_text(best->activations), best->name);
  }

  const Holdings& holdings_;
  const History& history_;
  Use use_;
  int64_t per_step_ = 0;
  int64_t leaked_ = 0;
  int leaks_in_forward_ = 0;
};

}  // namespace

Use::Split split_at(const Holdings& holdings, Moment moment) {
  Use::Split split;
  std::vector<Use::Holder> holders(holdings.holders.size());
  std::vector<std::array<int64_t, kCategoryNames.size()>> categories(holders.size());
  std::map<Stacks::Id, std::pair<int64_t, int64_t>> by_stack;
  for (size_t at = 0; at < holdings.history.lifetimes.size(); ++at) {
    const Lifetime& block = holdings.history.lifetimes[at];
    Use::Holder& holder = holders[holdings.holder_ids[at]];
    if (block.is_alive_at(holdings.history.end())) holder.bytes_at_end += block.bytes;
    if (!block.is_alive_at(moment)) continue;
    const auto category = static_cast<size_t>(holdings.categories[at]);
    ++holder.blocks;
    holder.bytes += block.bytes;
    split.categories.at(category) += block.bytes;
    categories[holdings.holder_ids[at]].at(category) += block.bytes;
    by_stack[block.stack].first += block.bytes;
    if (holdings.categories[at] == Category::activations) by_stack[block.stack].second += block.bytes;
  }
  for (size_t at = 0; at < holders.size(); ++at) {
    if (holders[at].bytes == 0 && holders[at].bytes_at_end == 0) continue;
    holders[at].frame = holdings.holders[at];
    holders[at].category =
        static_cast<Category>(std::ranges::max_element(categories[at]) - categories[at].begin());
    split.holders.push_back(std::move(holders[at]));
  }
  std::map<std::string_view, Use::Module> modules;
  for (const auto& [stack, bytes] : by_stack) {
    const std::vector<std::string>& names = holdings.callers[stack].modules;
    std::set<std::string_view> counted_once;
    for (size_t depth = 0; depth < names.size(); ++depth) {
      if (!counted_once.insert(names[depth]).second) continue;
      Use::Module& module =
          modules.try_emplace(names[depth], Use::Module{names[depth], static_cast<int64_t>(depth)})
              .first->second;
      module.bytes += bytes.first;
      module.activations += bytes.second;
    }
  }
  for (auto& [name, module] : modules) split.modules.push_back(std::move(module));
  std::ranges::sort(split.holders, [](const auto& a, const auto& b) {
    return std::tie(b.bytes, a.frame) < std::tie(a.bytes, b.frame);
  });
  std::ranges::stable_sort(split.modules, [](const auto& a, const auto& b) {
    return std::tie(b.bytes, a.depth) < std::tie(a.bytes, b.depth);
  });
  return split;
}

Use judge(const Holdings& holdings) { return Judgement(holdings).run(); }

}  // namespace accelscope::memory
