#include "analysis/tables.h"

#include <array>

#include "analysis/short_name.h"

namespace accelscope {
namespace {

using Columns = std::vector<ColumnSchema>;
using Values = std::vector<Value>;

constexpr ColumnSchema kRank{"rank", Type::integer, "The rank."};
constexpr ColumnSchema kSourceId{"source_id", Type::integer,
                                 "The source; ranks alone do not tell two captures apart."};
constexpr ColumnSchema kLabel{"label", Type::text,
                              "Tells apart captures or processes that share a rank or a file."};

template <class T>
std::vector<T> joined(std::initializer_list<std::vector<T>> parts) {
  std::vector<T> all;
  for (const std::vector<T>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Value text_or_null(const std::string& text) { return text.empty() ? Value() : text; }

Columns breakdown_columns() {
  return {{"span_ns", Type::integer, "Compute, exposed communication, exposed copy and idle together."},
          {"compute_ns", Type::integer, "Time with a compute kernel running."},
          {"communication_ns", Type::integer, "Time with a collective running, waiting included."},
          {"exposed_communication_ns", Type::integer, "Communication with no compute running."},
          {"exposed_copy_ns", Type::integer, "Copying with neither compute nor communication running."},
          {"idle_ns", Type::integer, "Time within the span with no work running."},
          {"free_ns", Type::integer,
           "Ascend's \"Free\": gaps between compute and communication, copies ignored."}};
}

Values breakdown_values(const Breakdown& time) {
  return {time.span,         time.compute, time.communication, time.exposed_communication,
          time.exposed_copy, time.idle,    time.free};
}

Table device_table(const Report& report) {
  Table table{
      {"device", "Where each device's time went. Devices that did no work have no row.",
       joined<ColumnSchema>({{kRank, {"device", Type::integer, "The device's number in its process."}},
                             breakdown_columns(),
                             {{"start_ns", Type::integer, "Start of its first work."},
                              {"name", Type::text, "The hardware's name, if the profile has it."},
                              kLabel,
                              kSourceId}})}};
  for (const Summary::Device& row : report.devices) {
    const Origin& origin = report.origin(row.source);
    table.rows.push_back(joined<Value>(
        {{origin.rank, device_or_null(row.device)},
         breakdown_values(row.time),
         {row.start, text_or_null(report.hardware(row)), text_or_null(origin.label), origin.id}}));
  }
  return table;
}

Table step_table(const Report& report) {
  Table table{
      {"step", "Each device's time in each step.",
       joined<ColumnSchema>(
           {{kRank,
             {"device", Type::integer, "NULL if no device worked in the step."},
             {"step", Type::integer, "The step's number."},
             {"start_ns", Type::integer, "Start of its marker: on the host, if the profile has a host side."},
             {"duration_ns", Type::integer, "Length of its marker."}},
            breakdown_columns(),
            {{"overlapped_ns", Type::integer, "Communication that compute hides."},
             {"bubble_ns", Type::integer, "Summed duration of `hcom_receive` collectives."},
             {"stage_ns", Type::integer,
              "From its first to its last compute, communication or free time, less the bubble."},
             {"exposed_communication_without_receive_ns", Type::integer,
              "Exposed communication less the bubble, at least 0."},
             {"preparing_ns", Type::integer,
              "From the step's start on the host to its first kernel or collective."},
             kLabel,
             kSourceId}})}};
  for (const Summary::Step& row : report.steps) {
    const Origin& origin = report.origin(row.source);
    const int64_t exposed = row.time.exposed_communication;
    table.rows.push_back(joined<Value>(
        {{origin.rank, device_or_null(row.device), row.number, row.marked.start, row.marked.length()},
         breakdown_values(row.time),
         {row.time.communication - exposed, row.bubble, row.stage, std::max<int64_t>(0, exposed - row.bubble),
          value_or_null(row.preparing), text_or_null(origin.label), origin.id}}));
  }
  return table;
}

Table work_table(std::string_view name, std::string_view description,
                 std::span<const Report::NamedWork> rows) {
  Table table{{name,
               description,
               {{"name", Type::text, "The full name."},
                {"short_name", Type::text, "The name without C++ types and parameters."},
                {"kind", Type::text, "As in `slice`."},
                {"count", Type::integer, "Times that it ran."},
                {"total_ns", Type::integer, "Sum of durations. Overlapping runs each count in full."},
                {"mean_ns", Type::integer, "Mean duration."},
                {"median_ns", Type::integer, "Median duration, within 0.4%."},
                {"p99_ns", Type::integer, "99th percentile, within 0.4%."},
                {"min_ns", Type::integer, "Shortest duration."},
                {"max_ns", Type::integer, "Longest duration."},
                {"share", Type::real, "Its part of this table's total, from 0 to 1."}}}};
  const auto total = static_cast<double>(std::max<int64_t>(1, total_time(rows)));
  for (const auto& [full_name, kind, time] : rows) {
    table.rows.push_back({full_name, short_name(full_name), std::string(name_of(kind)), time.count(),
                          time.total(), time.mean(), time.quantile(0.5), time.quantile(0.99), time.min(),
                          time.max(), static_cast<double>(time.total()) / total});
  }
  return table;
}

Table kernel_table(const Report& report) {
  return work_table("kernel", "Kernels and collectives by name, over all ranks.", report.kernels);
}

Table copy_table(const Report& report) {
  return work_table("copy", "Copies and fills by name, over all ranks.", report.copies);
}

Table counter_table(const Report& report) {
  Table table{{"counter_summary",
               "Statistics of each counter lane.",
               {kRank,
                {"device", Type::integer, "NULL on the host."},
                {"group_name", Type::text, "As in `counter_track`."},
                {"name", Type::text, "As in `counter_track`."},
                {"unit", Type::text, "As in `counter_track`."},
                {"count", Type::integer, "Samples."},
                {"min", Type::real, "Lowest sample."},
                {"mean", Type::real, "Mean of the samples, each weighted by how long it held."},
                {"max", Type::real, "Highest sample."},
                {"track_id", Type::integer, "The lane's id in `counter_track`."},
                kSourceId}}};
  for (const Summary::Lane& row : report.lanes) {
    table.rows.push_back({report.origin(row.source).rank, device_or_null(row.device), row.group, row.name,
                          row.unit, row.count, row.min, row.mean, row.max, global_id(row.source, row.index),
                          row.source});
  }
  return table;
}

Table finding_table(const Report& report) {
  Table table{{"finding",
               "What costs time, costliest first.",
               {{"kind", Type::text, "`exposed-communication`."},
                {"rank", Type::integer, "The rank that it is about."},
                {"device", Type::integer, "The device that it is about."},
                {"cost_ns", Type::integer, "Time that it costs there."},
                {"message", Type::text, "What was seen."},
                {"advice", Type::text, "What to try."},
                kSourceId}}};
  for (const Finding& row : report.findings) {
    table.rows.push_back({row.kind, report.origin(row.source).rank, device_or_null(row.device), row.cost_ns,
                          row.message, row.advice, row.source});
  }
  return table;
}

Table problem_table(const Report& report) {
  Table table{{"problem",
               "What was wrong with the inputs.",
               {{"kind", Type::text, "Such as `truncated` or `device-clock`."},
                {"file", Type::text, "The file."},
                {"position", Type::integer,
                 "Of the first occurrence: a byte of decompressed JSON, or a line of CSV."},
                {"count", Type::integer, "Occurrences."},
                {"message", Type::text, "What was wrong and what was done about it."}}}};
  for (const Problem& row : report.problems) {
    table.rows.push_back({row.kind, row.file, value_or_null(row.position), row.count, row.message});
  }
  return table;
}

Table fact_table(const Report& report) {
  Table table{{"fact",
               "Hardware, versions and parallel layout. Environment variables are never kept.",
               {kRank,
                {"key", Type::text, "Starts with `device.N.`, `host.`, `version.` or `parallel.`."},
                {"value", Type::any, "A number or text."},
                kSourceId}}};
  for (const auto& [id, source] : report.sources) {
    for (const Fact& fact : source.facts)
      table.rows.push_back({source.origin.rank, fact.key, fact.value, id});
  }
  return table;
}

Table source_table(const Report& report) {
  Table table{{"source",
               "What was read: one row for each capture of a rank.",
               {{"id", Type::integer, "Also the upper bits, above 32, of the ids of its slices and tracks."},
                kRank,
                kLabel,
                {"path", Type::text, "The file, or the first of its parts."},
                {"format", Type::text, "What it was recognised as."},
                {"slices", Type::integer, "Rows in `slice`."},
                {"start_ns", Type::integer, "Start of its first event."},
                {"end_ns", Type::integer, "End of its last event."}}}};
  for (const auto& [id, source] : report.sources) {
    table.rows.push_back({id, source.origin.rank, text_or_null(source.origin.label), source.origin.path,
                          source.format, source.slices, source.time.start, source.time.end});
  }
  return table;
}

}  // namespace

std::span<const ReportTable> report_tables() {
  static constexpr std::array kTables{
      ReportTable{"findings", finding_table}, ReportTable{"devices", device_table},
      ReportTable{"steps", step_table},       ReportTable{"kernels", kernel_table},
      ReportTable{"copies", copy_table},      ReportTable{"counters", counter_table},
      ReportTable{"problems", problem_table}, ReportTable{"facts", fact_table},
      ReportTable{"sources", source_table},
  };
  return kTables;
}

}  // namespace accelscope
