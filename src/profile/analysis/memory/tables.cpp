#include <fmt/core.h>

#include "base/units.h"
#include "profile/analysis/core/columns.h"
#include "profile/analysis/memory/memory.h"

namespace accelscope::memory {
namespace {

// A table with these columns after those that say whose memory it is.
class UseTable {
 public:
  UseTable(const Report& report, std::string_view name, std::string_view description, const Columns& columns)
      : report_(report),
        table_{{name, description,
                joined<ColumnSchema>(
                    {{kRank, kDevice}, columns, {{"path", Type::text, "The snapshot or the profile."}}})}} {}

  void add(const Use& use, const Values& values) {
    table_.rows.push_back(
        joined<Value>({{rank_of(report_, use), int64_t{use.device}},
                       values,
                       {use.input != nullptr ? use.input->path : report_.origin(use.source).path}}));
  }

  Table take() { return std::move(table_); }

 private:
  const Report& report_;
  Table table_;
};

constexpr ColumnSchema kFrameColumn{
    "frame", Type::text, "The innermost line outside PyTorch that allocated; without one, the operator."};
constexpr ColumnSchema kCategoryColumn{"category", Type::text,
                                       "`parameters`, `gradients`, `optimizer state`, `activations`, "
                                       "`temporaries`, `leaked`, `other` or `unknown`."};

Table use_table(const Report& report) {
  UseTable table(
      report, "memory_device", "Each device's memory in a snapshot or a profile, and the verdict on it.",
      {{"verdict", Type::text, "`healthy`, `leak`, `fragmentation`, `too-large` or `not judged`."},
       {"reserved_bytes", Type::integer, "Held by the allocator at the end."},
       {"allocated_bytes", Type::integer, "Of that, in blocks that are in use."},
       {"requested_bytes", Type::integer, "What the program asked for those. NULL for a profile."},
       {"largest_free_bytes", Type::integer, "The largest free block at the end. NULL for a profile."},
       {"peak_requested_bytes", Type::integer, "The most in use. A profile has rounded sizes only."},
       {"peak_reserved_bytes", Type::integer, "The most that was reserved."},
       {"peak_ts", Type::integer, "When the most was in use."},
       {"steps", Type::integer, "Steps that were looked at for a leak."},
       {"failed_request_bytes", Type::integer, "The allocation whose failure ended the job."},
       {"free_at_failure_bytes", Type::integer, "Reserved but not in use then."},
       {"largest_free_at_failure_bytes", Type::integer, "The largest free block then."},
       {"device_free_at_failure_bytes", Type::integer, "What the driver had left then."},
       {"message", Type::text, "What was seen."},
       {"advice", Type::text, "What to try."}});
  for (const Use& use : uses_of(report)) {
    const auto at_failure = [&](int64_t Use::Failure::* field) {
      return use.failure && (*use.failure).*field >= 0 ? Value((*use.failure).*field) : Value();
    };
    table.add(use,
              {std::string(name_of(use.verdict)), value_or_null(use.at_end.reserved),
               value_or_null(use.at_end.allocated), value_or_null(use.at_end.requested),
               value_or_null(use.at_end.largest_free), use.peak_requested, value_or_null(use.peak_reserved),
               use.peak_ts > 0 ? use.peak_ts : Value(), use.steps, at_failure(&Use::Failure::request),
               at_failure(&Use::Failure::free), at_failure(&Use::Failure::largest_free),
               at_failure(&Use::Failure::device_free), use.message, text_or_null(use.advice)});
  }
  return table.take();
}

Table category_table(const Report& report) {
  UseTable table(report, "memory_category", "What the memory at each device's peak is for.",
                 {kCategoryColumn, {"bytes", Type::integer, "In use at the peak."}});
  for (const Use& use : uses_of(report)) {
    for (size_t at = 0; at < kCategoryNames.size(); ++at) {
      if (const int64_t bytes = use.peak.categories.at(at); bytes > 0)
        table.add(use, {std::string(kCategoryNames.at(at)), bytes});
    }
  }
  return table.take();
}

Table holder_table(const Report& report) {
  UseTable table(report, "memory_holder", "Who holds the memory at each device's peak, largest first.",
                 {kFrameColumn,
                  {"bytes", Type::integer, "In use at the peak."},
                  {"blocks", Type::integer, "Allocations."},
                  {"category", Type::text, "That of most of those bytes."}});
  for (const Use& use : uses_of(report)) {
    for (const Use::Holder& one : use.peak.holders) {
      if (one.bytes > 0)
        table.add(use, {one.frame, one.bytes, one.blocks, std::string(name_of(one.category))});
    }
  }
  Table all = table.take();
  sort_by(all, "bytes");
  return all;
}

Table module_memory_table(const Report& report) {
  UseTable table(
      report, "memory_module", "What modules' forward passes hold at each device's peak, largest first.",
      {{"module", Type::text, "Its class in a profile. In a snapshot, its file and the line that called it."},
       {"depth", Type::integer, "0 for the outermost."},
       {"bytes", Type::integer, "With the modules within it."},
       {"activation_bytes", Type::integer, "The part that checkpointing could save."}});
  for (const Use& use : uses_of(report)) {
    for (const auto& [name, depth, bytes, activations] : use.peak.modules)
      table.add(use, {name, depth, bytes, activations});
  }
  Table all = table.take();
  sort_by(all, "bytes");
  return all;
}

Table leak_table(const Report& report) {
  UseTable table(report, "memory_leak", "The lines whose allocations pile up from step to step.",
                 {kFrameColumn,
                  {"bytes_per_step", Type::integer, "The mean growth."},
                  {"bytes", Type::integer, "Held in the end."}});
  for (const Use& use : uses_of(report)) {
    for (const auto& [frame, bytes_per_step, bytes] : use.leaks)
      table.add(use, {frame, bytes_per_step, bytes});
  }
  return table.take();
}

Table change_table(const Report& report) {
  UseTable table(
      report, "memory_change",
      "How one device's holders differ from another's: the second of two from the first, or of more, the "
      "one with the highest peak from the median.",
      {kFrameColumn,
       {"delta_bytes", Type::integer, "More at its peak than at the other's."},
       {"delta_at_end_bytes", Type::integer, "More at its end."},
       {"other_rank", Type::integer, "The other's rank."}});
  const Difference difference(report);
  for (const Difference::Row& row : difference.rows) {
    table.add(*difference.after, {row.frame, row.after - row.before, row.after_at_end - row.before_at_end,
                                  rank_of(report, *difference.before)});
  }
  return table.take();
}

void for_each_snapshot_device(
    const Report& report,
    const std::function<void(const Use&, const Snapshot&, const Snapshot::Device&)>& visit) {
  for (const Use& use : uses_of(report)) {
    if (const Snapshot* snapshot = use.input != nullptr ? use.input->as<Snapshot>() : nullptr)
      visit(use, *snapshot, *std::ranges::find(snapshot->devices, use.device, &Snapshot::Device::number));
  }
}

Table block_table(const Report& report) {
  UseTable table(report, "memory_block", "Every allocation in the snapshots.",
                 {{"address", Type::integer, "Where it lies."},
                  {"bytes", Type::integer, "As requested."},
                  {"alloc_event", Type::integer,
                   "Its allocation's place among the events, from 1. NULL if that is not among them."},
                  {"free_event", Type::integer, "Likewise for its release."},
                  {"alloc_ts", Type::integer, "The time of its allocation."},
                  {"free_ts", Type::integer, "The time of its release."},
                  kCategoryColumn,
                  kFrameColumn});
  int64_t rows = 0;
  for_each_snapshot_device(
      report, [&](const Use& use, const Snapshot& snapshot, const Snapshot::Device& device) {
        const Holdings holdings(snapshot, device);
        const History& history = holdings.history;
        rows += std::ssize(history.lifetimes);
        if (rows > limit::kSideInputRows)
          throw Error(fmt::format(
              "memory_block would have more than {} rows, which is the limit. Choose some ranks with --rank.",
              format_count(limit::kSideInputRows)));
        const auto event = [&](Moment moment) {
          return moment > 0 && moment <= history.end() ? Value(int64_t{moment}) : Value();
        };
        const auto time = [&](Moment moment) {
          return moment > 0 && moment <= history.end() && history.time_at(moment) > 0
                     ? Value(history.time_at(moment))
                     : Value();
        };
        for (size_t at = 0; at < history.lifetimes.size(); ++at) {
          const auto& [address, bytes, born, died, stack] = history.lifetimes[at];
          table.add(use, {address, bytes, event(born), event(died), time(born), time(died),
                          std::string(name_of(holdings.categories[at])), holdings.holder_of(at)});
        }
      });
  return table.take();
}

Table segment_table(const Report& report) {
  UseTable table(report, "memory_segment",
                 "The allocator's segments in each snapshot: when the job failed, or else at the end.",
                 {{"address", Type::integer, "Where it starts."},
                  {"bytes", Type::integer, "Its size."},
                  {"blocks", Type::integer, "Allocations in it."},
                  {"free_bytes", Type::integer, "Between them."},
                  {"largest_free_bytes", Type::integer, "The largest gap."},
                  {"stream", Type::integer, "Streams are numbered from 0 as they appear."},
                  {"is_private", Type::integer, "1 if it belongs to a graph's pool or a MemPool."},
                  {"is_expandable", Type::integer, "1 if it can grow."}});
  for_each_snapshot_device(
      report, [&](const Use& use, const Snapshot& snapshot, const Snapshot::Device& device) {
        const Holdings holdings(snapshot, device);
        for (const auto& [segment, blocks, free, largest] :
             holdings.history.segments_at(holdings.failure.value_or(holdings.history.end()))) {
          table.add(use, {segment.address, segment.bytes, std::ssize(blocks), free, largest,
                          int64_t{segment.stream}, int64_t{segment.is_private ? 1 : 0},
                          int64_t{segment.is_expandable ? 1 : 0}});
        }
      });
  return table.take();
}

}  // namespace

std::vector<ReportTable> use_tables() {
  return {{"memory_devices", use_table},
          {"memory_categories", category_table},
          {"memory_holders", holder_table, ReportTable::kRanked},
          {"memory_modules", module_memory_table, ReportTable::kRanked},
          {"memory_leaks", leak_table},
          {"memory_changes", change_table, ReportTable::kRanked},
          {"memory_blocks", block_table, ReportTable::kBulky},
          {"memory_segments", segment_table, ReportTable::kBulky}};
}

}  // namespace accelscope::memory
