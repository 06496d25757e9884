#include "profile/analysis/collectives/collectives.h"
#include "profile/analysis/collectives/traffic.h"
#include "profile/analysis/core/worst_device.h"
#include "render/ranking.h"

namespace accelscope {
namespace {

// A lost RoCE packet is sent again only after a timeout of 4 s. The rate rules out a merely large message.
int64_t time_lost_to_retransmission(const Partition& partition, const Work& work) {
  constexpr int64_t kTimeout = 4'000'000'000;
  const std::span<const DetailRow> details = partition.details_of(work.slice);
  const int64_t rdma_ns = number_detail(details, Detail::rdma_ns).value_or(0);
  const bool is_under_a_byte_a_ns = number_detail(details, Detail::sent_bytes).value_or(0) < rdma_ns;
  if (rdma_ns >= kTimeout && is_under_a_byte_a_ns) return std::min(rdma_ns, work.time.length());
  return number_detail(details, Detail::retries) > 0 ? work.time.length() : 0;
}

Section collective_section(const Report& report, size_t top) {
  Section section{.title = "Collectives",
                  .headings = {"", "group", "ranks", "size", "calls", "wait", "transfer", "bus GB/s"},
                  .text_columns = 2,
                  .table = "collective"};
  std::vector<CollectiveClass> rows = collective_classes(report);
  const GroupNames names(report);
  const MeasuredCollectives measured(report);
  if (!measured.empty()) section.headings.emplace_back("of measured");
  int64_t total = 0;
  for (const CollectiveClass& row : rows) total = saturating_add(total, row.total_ns());
  keep_top(rows, top, &CollectiveClass::total_ns, section);
  if (std::ranges::any_of(rows, &CollectiveClass::lacks_ranks))
    section.items.push_back({.text = "Waiting for ranks that are not among the inputs counts as transfer, so "
                                     "the true bandwidth may be higher."});
  for (const CollectiveClass& row : rows) {
    const Collectives::Signature& signature = row.signature;
    section.lines.push_back(
        {.cells = {signature.algorithm.empty()
                       ? signature.operation
                       : fmt::format("{} ({})", signature.operation, signature.algorithm),
                   names.title_of(row.group), row.ranks > 0 ? format_count(row.ranks) : "-",
                   signature.bytes < 0 ? "-" : format_bytes(static_cast<double>(signature.bytes)),
                   format_count(row.calls),
                   row.matched_calls > 0 || row.wait_ns > 0 ? format_duration(row.wait_ns) : "-",
                   format_duration(row.transfer_ns), format_rate(row.bus_bandwidth())},
         .share = share_of(row.total_ns(), total),
         .slice_id = row.longest_slice});
    if (const auto share = measured.share_of(row); !measured.empty())
      section.lines.back().cells.push_back(share ? format_share(*share) : "-");
  }
  return section;
}

Section waiting_section(const Report& report, size_t top) {
  Section section{
      .title = "Who waits for whom",
      .remark = "in matched collectives",
      .headings = {"", "calls", "came last", "held up others", "waited", "transfer", "clock ahead"},
      .table = "collective_rank"};
  std::vector<const Summary::Device*> rows;
  for (const Summary::Device& device : report.devices) {
    if (report.waiting_of(device).calls > 0) rows.push_back(&device);
  }
  keep_top(
      rows, top, [&](const Summary::Device* row) { return report.waiting_of(*row).lateness.total; }, section);
  for (const Summary::Device* device : rows) {
    const Report::Waiting row = report.waiting_of(*device);
    const int64_t offset = report.matching.clock_offset_of(device->source);
    const std::string stage =
        report.stages.empty() ? "" : fmt::format(", stage {}", report.stage_of(device->source));
    Section::Line line{
        .cells = {report.device_title(*device) + stage, format_count(row.calls), format_count(row.times_last),
                  format_duration(row.lateness.total), format_duration(row.wait_ns),
                  format_duration(row.transfer_ns), offset == 0 ? "-" : format_duration(offset)},
        .share = share_of(row.lateness.total, device->time.span)};
    if (row.lateness.worst_slice != kNoRow)
      line.slice_id = global_id(device->source, row.lateness.worst_slice);
    section.lines.push_back(std::move(line));
  }
  return section;
}

Section link_section(const Report& report, size_t top) {
  Section section{.title = "Links",
                  .remark = "by time in transit",
                  .headings = {"", "transport", "moved", "transit", "GB/s"},
                  .text_columns = 2,
                  .table = "link"};
  std::vector<RankLink> rows = rank_links(report);
  std::erase_if(rows, [](const RankLink& row) { return row.from == row.to; });
  keep_top(rows, top, &RankLink::ns, section);
  for (const RankLink& row : rows) {
    section.lines.push_back(
        {{row.group.empty() ? fmt::format("rank {} to {}", row.from, row.to)
                            : fmt::format("place {} to {} in {}", row.from, row.to, row.group),
          row.transport, format_bytes(static_cast<double>(row.bytes)), format_duration(row.ns),
          row.ns > 0 ? format_rate(share_of(row.bytes, row.ns)) : "-"}});
  }
  return section;
}

std::optional<Finding> find_roce_retransmission(const Report& report) {
  const auto seen = WorstDevice::of(report, report.topics.get<CollectiveSummary>().retransmissions, 1);
  if (!seen) return std::nullopt;
  Finding finding =
      seen->finding("roce-retransmission",
                    fmt::format("{} spends {} in {} whose packets were sent again.", seen->who(),
                                seen->cost(), counted(seen->tally().count, "collective")),
                    "Look for packet loss on its RoCE port and switch (hccn_tool -stat), and check that "
                    "their PFC settings agree.");
  finding.remedy = replay::shortened(bits(replay::Cause::waiting, replay::Cause::communication),
                                     finding.cost_ns, seen->device().time.communication);
  return finding;
}

}  // namespace

void CollectiveSummary::summarise(const RankData& rank) {
  for (const DeviceData& device : rank.devices) {
    for (const Work& work : device.work) {
      const int64_t lost =
          work.kind == Kind::communication ? time_lost_to_retransmission(rank.partition, work) : 0;
      if (lost > 0) retransmissions[device.id].add(lost, work.time, work.slice);
    }
  }
  last_peers = find_last_peers(rank);
}

void CollectiveSummary::merge(CollectiveSummary& other) {
  retransmissions.merge(other.retransmissions);
  last_peers.merge(other.last_peers);
}

void CollectiveSummary::finish(Report& report) {
  if (report.matching.calls == 0 || !report.has_device_events()) return;
  if (!report.matching.has_sizes) report.note_missing("collective sizes", Recorded::collective_sizes);
  if (report.waiting.size() < 2)
    report.missing.push_back({"waiting and stragglers", "the other ranks' profiles of the same steps"});
}

Topic collectives_topic() {  // NOLINT(misc-use-internal-linkage): topics.cpp calls it.
  constexpr auto lack_of_peers = [](const Report& report) -> std::string {
    if (report.waiting.empty())
      return "no collective of one rank matches another's. Give the profiles of all ranks.";
    const auto repeats = [&](const Summary::Device& device) { return report.waiting_of(device).calls > 1; };
    return std::ranges::any_of(report.devices, repeats)
               ? ""
               : "one collective cannot show a pattern. Give more steps.";
  };
  Topic topic{.name = "collectives",
              .make_state = state_of<CollectiveSummary>,
              .headline = [](const Report& report) { return Headline{against_collective_tests(report)}; },
              .tabs = {{"collectives",
                        "Collectives",
                        {collective_section, waiting_section, pipeline_section, link_section}}},
              .findings = {{"straggler", find_straggler, lack_of_peers},
                           {"moving-straggler", find_moving_straggler, lack_of_peers},
                           {"unequal-stages", find_unequal_stages, lack_of_peers},
                           {"pipeline-bubble", find_pipeline_bubble, lack_of_peers},
                           {"exposed-communication", find_exposed_communication},
                           {"roce-retransmission", find_roce_retransmission}}};
  topic.remedies = {{"exposed-communication",
                     {.causes = bits(replay::Cause::communication)},
                     replay::Remedy::Scope::across_ranks}};
  add_collective_tables(topic);
  return topic;
}

}  // namespace accelscope
