// rocprofv3's CSV files.
#include "base/decimal.h"
#include "base/log.h"
#include "base/text.h"
#include "codec/csv.h"
#include "profile/formats/rocm/builder.h"

namespace accelscope::rocm {
namespace {

constexpr std::array<std::string_view, 3> kTraceHeadings{"Correlation_Id", "Start_Timestamp",
                                                         "End_Timestamp"};
constexpr std::array<std::string_view, 1> kEventHeading{"Kernel_Name|Function|Direction"};
constexpr std::array<std::string_view, 1> kCounterHeading{"Counter_Name"};
constexpr std::array<std::string_view, 2> kAgentHeadings{"Logical_Node_Id|Node_Id", "Agent_Type"};

using Column = std::optional<size_t>;

class TableReader {
 public:
  TableReader(const fs::path& path, Builder& builder, Progress* progress)
      : builder_(builder), csv_(path, kTraceHeadings, builder.draft.problems, progress) {}

  void read() {
    if (const Column name = csv_.column("Kernel_Name")) {
      read_kernels(name);
    } else if (const Column direction = csv_.column("Direction")) {
      read_copies(direction);
    } else {
      read_host_events();
    }
  }

 private:
  [[gnu::always_inline]] int64_t number(const Column& column, int64_t fallback = 0) {
    if (!column) return fallback;
    const int64_t plain = csv_.digits(*column);
    return plain >= 0 ? plain : unusual_number(column, fallback);
  }

  int64_t unusual_number(const Column& column, int64_t fallback) {
    return parse_scaled(csv_.optional_decimal(column), 0).value_or(fallback);
  }

  // A spreadsheet shows a long number as 3.42E+14, and saves it so.
  int64_t time(size_t column) {
    if (const int64_t plain = csv_.digits(column); plain >= 0) return plain;
    const std::string_view text = csv_.decimal(column);
    if (text.find_first_of("eE") != std::string_view::npos)
      throw csv_.error("a time has been rounded, as a spreadsheet does",
                       "Use the file as the profiler wrote it.");
    return parse_scaled(text, 0).value_or(INT64_MIN);
  }

  // Moves to the next row that has its times.
  bool next() {
    while (csv_.next()) {
      const int64_t start = time(start_);
      const int64_t end = time(end_);
      if (is_valid_time(start) && is_valid_time(end)) {
        work_ = {start, end, 0, number(stream_), number(queue_, -1), number(correlation_)};
        return true;
      }
      log_bad_time(builder_.draft.problems, csv_.line());
    }
    return false;
  }

  // "1" and "Agent 1" count CPUs too. "GPU 1" does not, and gives a key that no listed agent has.
  int64_t agent(const Column& column) {
    if (const int64_t plain = column ? csv_.digits(*column) : -1; plain >= 0) return to_device(plain);
    const std::string_view text = csv_.text(column);
    const int64_t index = to_device(parse_scaled(text.substr(text.rfind(' ') + 1), 0).value_or(0));
    if (!starts_with_any(text, {"GPU", "CPU"})) return index;
    const bool is_gpu = text.starts_with("GPU");
    const int64_t key = is_gpu ? -2 - index : -1;
    builder_.agents.try_emplace(key, Agent{is_gpu ? to_device(index) : kHost});
    return key;
  }

  void read_kernels(Column name) {
    const auto columns = [&](const std::string& stem) {
      return std::array{csv_.column(stem + "X"), csv_.column(stem + "Y"), csv_.column(stem + "Z")};
    };
    const auto sizes = [&](const std::array<Column, 3>& all) {
      return std::array{number(all[0]), number(all[1]), number(all[2])};
    };
    const auto grid = columns("Grid_Size_");
    const auto workgroup = columns("Workgroup_Size_");
    const Column shared = csv_.column("LDS_Block_Size|Group_Segment_Size");
    for (const Column agent_id = csv_.column("Agent_Id"); next();) {
      const int64_t id = agent(agent_id);
      work_.device = std::max(0, builder_.device_of(id, to_device(id)));
      builder_.add_kernel(work_, builder_.draft.strings.intern(kernel_name(csv_.text(name))),
                          {sizes(grid), sizes(workgroup), number(shared, -1)});
    }
  }

  void read_copies(Column direction) {
    const Column from = csv_.column("Source_Agent_Id");
    const Column to = csv_.column("Destination_Agent_Id");
    for (const Column bytes = csv_.column("Bytes|Size"); next();) {
      const StringId name = builder_.draft.strings.intern(csv_.text(direction));
      work_.device = builder_.device_of_copy(name, agent(from), agent(to));
      builder_.add_copy(work_, name, number(bytes, -1));
    }
  }

  void read_host_events() {
    const Column domain = csv_.column("Domain");
    const Column pid = csv_.column("Process_Id");
    const Column tid = csv_.column("Thread_Id");
    for (const Column function = csv_.column("Function"); next();)
      builder_.add_host_event({work_.start, work_.end, number(pid), number(tid), work_.correlation},
                              csv_.text(domain), csv_.text(function));
  }

  Builder& builder_;
  csv::Reader csv_;
  size_t start_ = csv_.column("Start_Timestamp").value_or(0);
  size_t end_ = csv_.column("End_Timestamp").value_or(0);
  Column correlation_ = csv_.column("Correlation_Id");
  Column stream_ = csv_.column("Stream_Id");
  Column queue_ = csv_.column("Queue_Id");
  Work work_;
};

void read_agent_table(const fs::path& path, Builder& builder) {
  csv::Reader csv(path, kAgentHeadings, builder.draft.problems);
  const auto cell = [&](const char* heading) { return csv.text(csv.column(heading)); };
  while (csv.next()) {
    if (const auto id = parse_scaled(cell("Logical_Node_Id|Node_Id"), 0))
      builder.agents[*id] = {cell("Agent_Type") == "GPU" ? 0 : kHost, std::string(cell("Product_Name")),
                             std::string(cell("Name")), value_or_null(parse_scaled(cell("Cu_Count"), 0))};
  }
  for (int32_t gpus = 0; auto& [id, agent] : builder.agents) {
    if (agent.device != kHost) agent.device = gpus++;
  }
}

}  // namespace

// A table of counters has a kernel's times too, once for each counter.
bool is_trace_table(std::string_view head) {
  return csv::has_header(head, kTraceHeadings) && csv::has_header(head, kEventHeading) &&
         !csv::has_header(head, kCounterHeading);
}

Draft read_tables(std::span<const fs::path> files, std::span<const fs::path> agent_files,
                  const ReadOptions& options) {
  const log::Stage stage("read " + files.front().string());
  Builder builder(files.front(), "rocprofv3 CSV", options.keep_args);
  const auto read = [&](const fs::path& file, auto read_one) {
    try {
      read_one();
    } catch (const InputError& error) {
      if (file == files.front()) throw;
      builder.draft.problems.add_failure(file, error);
    }
  };
  for (const fs::path& file : agent_files) read(file, [&] { read_agent_table(file, builder); });
  for (const fs::path& file : files) read(file, [&] { TableReader(file, builder, options.progress).read(); });
  builder.draft.problems.set_file(files.front());
  return std::move(builder).finish();
}

}  // namespace accelscope::rocm
