// Reads the vendor's summaries from their files.
#include <cmath>

#include "base/decimal.h"
#include "base/input.h"
#include "base/json_repair.h"
#include "base/json_text.h"
#include "base/text.h"
#include "formats/ascend/summaries.h"
#include "formats/csv/csv.h"

namespace accelscope::ascend {
namespace {

constexpr double kMicro = 1e3;  // to nanoseconds
constexpr double kMilli = 1e6;
constexpr double kMega = 1e6;  // to bytes
constexpr std::string_view kTotalRow = "Total Op Info";

// Whatever is no amount counts as none.
int64_t scaled(std::optional<double> value, double unit) {
  constexpr double kLargestAmount = 1e17;
  return value && *value >= 0 && *value * unit < kLargestAmount ? std::llround(*value * unit) : 0;
}

// "step13", "13"
std::optional<int64_t> step_number(std::string_view text) {
  return parse_integer(text.starts_with("step") ? text.substr(4) : text);
}

bool add_collective(Summaries& all, std::string_view step, Summaries::Collective one,
                    std::optional<int64_t> start) {
  if (one.name.starts_with(kTotalRow) || !start || *start <= 0 || !is_valid_time(*start)) return false;
  one.start = *start;
  if (const auto number = step_number(step)) {
    int64_t& first = all.first_collective.try_emplace(*number, *start).first->second;
    first = std::min(first, *start);
  }
  all.collectives.push_back(std::move(one));
  return true;
}

// The matrix also repeats some operations as "top1", "middle" and so on.
void add_link(Summaries& all, std::string_view operation, Link link) {
  if (operation.ends_with("-total") && link.from >= 0 && link.to >= 0 && link.bytes > 0)
    all.links.push_back(std::move(link));
}

// Calls `visit` with the step, the name, the group and the value of each entry.
template <class Visit>
void for_each_entry(const fs::path& path, Visit visit) {
  const auto text = repair_json(read_small_file(path));
  if (!text) throw InputError(path, "is not valid JSON", "Copy or export it again.");
  JsonView(*text).for_each_member([&](std::string_view step, JsonView kinds) {
    kinds.for_each_member([&](std::string_view, JsonView entries) {
      entries.for_each_member([&](std::string_view key, JsonView value) {
        const size_t at = std::min(key.find('@'), key.size());
        visit(step, key.substr(0, at), std::string(key.substr(std::min(at + 1, key.size()))), value);
      });
    });
  });
}

void read_communication_json(const fs::path& path, Summaries& all) {
  for_each_entry(path, [&](std::string_view step, std::string_view name, std::string group, JsonView value) {
    const JsonView time = value["Communication Time Info"];
    Summaries::Collective one{std::string(name), std::move(group), 0,
                              scaled(time["Elapse Time(ms)"].number(), kMilli)};
    value["Communication Bandwidth Info"].for_each_member([&](std::string_view transport, JsonView sent) {
      one.bytes_and_ns[std::string(transport)] = {scaled(sent["Transit Size(MB)"].number(), kMega),
                                                  scaled(sent["Transit Time(ms)"].number(), kMilli)};
    });
    add_collective(all, step, std::move(one), parse_micros_as_ns(time["Start Timestamp(us)"].unquoted()));
  });
}

void read_matrix_json(const fs::path& path, Summaries& all) {
  for_each_entry(path, [&](std::string_view, std::string_view name, const std::string& group,
                           JsonView links) {
    links.for_each_member([&](std::string_view ends, JsonView link) {
      const std::vector<std::string_view> ranks = split(ends, '-');
      add_link(all, name,
               {group, parse_integer(ranks.front()).value_or(-1), parse_integer(ranks.back()).value_or(-1),
                link["Transport Type"].text(), scaled(link["Transit Size(MB)"].number(), kMega),
                scaled(link["Transit Time(ms)"].number(), kMilli)});
    });
  });
}

void read_step_csv(const fs::path& path, Summaries& all, ProblemLog& problems) {
  constexpr std::array<std::string_view, 4> kHeadings{"Computing", "Communication",
                                                      "Communication(Not Overlapped)", "Free"};
  csv::Reader table(path, kHeadings, problems);
  while (table.next()) {
    const auto ns = [&](std::string_view heading) {
      return scaled(parse_finite(table.decimal(table.column(heading))), kMicro);
    };
    const auto integer = [&](std::string_view heading) {
      return parse_scaled(table.decimal(table.column(heading)), 0);
    };
    all.steps.push_back({integer("Step"), to_device(integer("Device_id").value_or(0)), ns(kHeadings[0]),
                         ns(kHeadings[1]), ns(kHeadings[2]), ns(kHeadings[3]), ns("Bubble")});
  }
}

std::string cell_text(const sqlite::Scan& row, int column) {
  return row.text(column).empty() && !row.is_null(column) && row.integer(column) != sqlite::kNull
             ? std::to_string(row.integer(column))
             : to_valid_utf8(row.text(column));
}

// A double cannot hold a Unix time in nanoseconds, so its two parts are converted apart.
std::optional<int64_t> start_of(double micros) {
  if (!std::isfinite(micros) || std::abs(micros) > 4e15) return std::nullopt;
  return (static_cast<int64_t>(micros) * 1000) + std::llround((micros - std::trunc(micros)) * 1000);
}

}  // namespace

std::map<int64_t, Summaries> read_summary_database(const fs::path& path, ProblemLog& problems) {
  sqlite::Database database(path);
  std::map<int64_t, Summaries> ranks;
  std::map<std::tuple<int64_t, std::string, std::string>, size_t> places;
  for (sqlite::Scan row = database.scan("CommAnalyzerTime|ClusterCommAnalyzerTime|ClusterCommunicationTime",
                                        {"hccl_op_name", "start_timestamp", "elapse_time|elapsed_time"},
                                        {"group_name", "step", "rank_id"});
       row.next();) {
    const int64_t rank = std::max<int64_t>(row.integer_or(5, 0), 0);
    Summaries& all = ranks[rank];
    const Summaries::Collective one{cell_text(row, 0), cell_text(row, 3), 0, scaled(row.real(2), kMilli)};
    if (add_collective(all, cell_text(row, 4), one, start_of(row.real(1))))
      places[{rank, one.name, one.group}] = all.collectives.size() - 1;
  }
  for (sqlite::Scan row =
           database.scan("CommAnalyzerBandwidth|ClusterCommAnalyzerBandwidth|ClusterCommunicationBandwidth",
                         {"hccl_op_name", "transport_type|band_type", "transit_size", "transit_time"},
                         {"group_name", "rank_id"});
       row.next();) {
    const int64_t rank = row.integer_or(5, 0);
    // There is a row for each size of packet, and each has the totals.
    if (const auto place = places.find({rank, cell_text(row, 0), cell_text(row, 4)}); place != places.end()) {
      ranks[rank].collectives[place->second].bytes_and_ns[cell_text(row, 1)] = {scaled(row.real(2), kMega),
                                                                                scaled(row.real(3), kMilli)};
    }
  }
  for (sqlite::Scan row =
           database.scan("StepTraceTime|ClusterStepTraceTime",
                         {"computing", "communication", "communication_not_overlapped", "free"},
                         {"bubble", "step", "deviceId", "type", "index"});
       row.next();) {
    if (row.text(7) == "stage") continue;
    const auto ns = [&](int column) { return scaled(row.real(column), kMicro); };
    ranks[std::max<int64_t>(row.integer_or(8, 0), 0)].steps.push_back(
        {step_number(cell_text(row, 5)), to_device(row.integer(6)), ns(0), ns(1), ns(2), ns(3), ns(4)});
  }
  const bool is_cluster = !database.has("CommAnalyzerMatrix");
  for (sqlite::Scan row =
           database.scan("CommAnalyzerMatrix|ClusterCommAnalyzerMatrix|ClusterCommunicationMatrix",
                         {"hccl_op_name", "src_rank", "dst_rank", "transit_size", "transit_time"},
                         {"transport_type", "group_name"});
       row.next();) {
    const auto owner = ranks.find(is_cluster ? row.integer(1) : 0);
    if (owner == ranks.end()) continue;
    add_link(owner->second, row.text(0),
             {cell_text(row, 6), row.integer(1), row.integer(2), cell_text(row, 5),
              scaled(row.real(3), kMega), scaled(row.real(4), kMilli), is_cluster});
  }
  problems.merge(database.problems());
  return ranks;
}

Summaries read_summaries(const fs::path& beside, ProblemLog& problems) {
  Summaries all;
  for (const fs::path& file : summary_files(beside)) {
    try {
      if (file.extension() == ".db") {
        all = std::move(read_summary_database(file, problems)[0]);
      } else if (file.extension() == ".csv") {
        if (all.steps.empty()) read_step_csv(file, all, problems);
      } else if (file.stem() == "communication") {
        if (all.collectives.empty()) read_communication_json(file, all);
      } else if (all.links.empty()) {
        read_matrix_json(file, all);
      }
    } catch (const Error& error) {
      problems.add_failure(file, error);
    }
  }
  return all;
}

}  // namespace accelscope::ascend
