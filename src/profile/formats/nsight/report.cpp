// The events of a report. Its messages name nothing, so each field's number stands beside the export's name
// for it.
#include <fmt/core.h>

#include <charconv>

#include <protozero/pbf_writer.hpp>
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/protobuf.h"
#include "profile/formats/cuda/names.h"
#include "profile/formats/nsight/gpus.h"
#include "profile/formats/nsight/report_file.h"

namespace accelscope::nsight {
namespace {

using protobuf::Message;

// An event has its type in field 1, and one of these.
enum Payload : uint8_t {
  kNvtx = 102,
  kCpuSample = 104,
  kScheduling = 106,
  kOnDevice = 107,
  kOnHost = 108,
  kMapping = 109,
  kDiagnostic = 110,
  kCommand = 113
};
// So has an event of the device.
enum DevicePayload : uint8_t {
  kKernel = 101,
  kCopy = 102,
  kFill = 103,
  kSynchronisation = 105,
  kEventRecord = 106,
  kGraph = 107
};

// Up to 2025 the session lists offsets between its clocks, which lead from its own time to Unix time.
std::optional<int64_t> start_by_offsets(const Message& session) {
  constexpr std::array<std::pair<int64_t, int64_t>, 3> kPath{{{7, 1}, {1, 3}, {3, 9}}};
  std::map<std::pair<int64_t, int64_t>, uint64_t> offsets;
  protobuf::for_each(session.bytes(16), 1, [&](std::string_view bytes) {
    const Message one(bytes);
    const std::string_view text = one.bytes(5);
    const bool is_negative = text.starts_with('-');
    uint64_t size = 0;
    if (one.bytes(6) == "Offset" &&
        std::from_chars(text.begin() + (is_negative ? 1 : 0), text.end(), size).ec == std::errc())
      offsets.try_emplace({one.integer(1), one.integer(2)}, is_negative ? -size : size);
  });
  uint64_t start = 0;
  for (const auto& step : kPath) {
    if (!offsets.contains(step)) return std::nullopt;
    start -= offsets[step];
  }
  return static_cast<int64_t>(start);
}

// Later releases have one reading of Unix time together with the clock on which the session states its start.
int64_t start_by_readings(const Message& session, std::string_view clocks) {
  constexpr int64_t kYear2020 = 1'577'836'800'000'000'000;
  int64_t start = 0;
  protobuf::for_each(Message(clocks).bytes(2), 1, [&](std::string_view pair) {
    const Message sample = Message(pair)[3];
    const Message reading = sample[1];
    const auto since = static_cast<int64_t>(static_cast<uint64_t>(session.integer(17)) - reading.integer(2));
    if (std::bit_cast<double>(sample.integer(2)) == 1 && reading.integer(1) > kYear2020 &&
        is_valid_time(reading.integer(1)) && since > -kOutlierDistanceNs && since < kOutlierDistanceNs)
      start = reading.integer(1) + since;
  });
  return start;
}

Gpus gpus_in(std::string_view frame) {
  Gpus gpus;
  protobuf::for_each(frame, 1, [&](std::string_view target) {
    protobuf::for_each_field(Message(target).bytes(2), [&](const protobuf::Field& field) {
      if (field.number != 7 && field.number != 9) return;
      const Message one(field.bytes);
      const auto number = [&](uint32_t at) { return one.has(at) ? Value(one.integer(at)) : Value(); };
      if (field.number == 9) {
        gpus.by_pid_and_ordinal[{one.integer(3), one.integer(2)}] = one.integer(1);
        return;
      }
      gpus.all.push_back({one.integer(1),
                          one.has(15) ? std::optional(one.integer(15)) : std::nullopt,
                          to_valid_utf8(one.bytes(5)),
                          {{"name", to_valid_utf8(one.bytes(2))},
                           {"memory_bytes", number(11)},
                           {"cores", number(14)},
                           {"memory_bytes_per_s", number(12)},
                           {"bus", to_valid_utf8(one.bytes(3))},
                           {"compute_capability",
                            one.has(41) ? fmt::format("{}.{}", one.integer(41), one.integer(42)) : ""}}});
    });
  });
  return gpus;
}

// The table holds the command lines and environments of all processes. Only names that events use are taken
// from it.
sqlite::Names strings_in(std::string_view frame) {
  sqlite::Names names;
  int64_t id = 0;
  protobuf::for_each(frame, 1, [&](std::string_view text) { names.set(id++, to_valid_utf8(text)); });
  return names;
}

class ReportReader {
 public:
  ReportReader(const fs::path& path, const ReadOptions& options)
      : file_(path),
        context_(path, "Nsight Systems report", strings_in(file_.strings), options.keep_args),
        progress_(options.progress) {}

  std::vector<Draft> read() && {
    protobuf::for_each(file_.thread_names, 1, [&](std::string_view bytes) {
      const Message thread(bytes);
      context_.thread_names[thread.integer(4)] = context_.strings[thread.integer(2)];
    });
    bool is_whole = file_.for_each_batch(progress_, [&](std::string_view batch) { add_batch(batch); });
    has_all_work_ = true;
    protobuf::for_each(postponed_, 1, [&](std::string_view bytes) {
      try {
        add_event(bytes);
      } catch (const protobuf::Malformed&) {
        is_whole = false;
      }
    });
    gpus_in(file_.gpus).set_facts(context_);

    const Message session(file_.session);
    std::vector<Draft> drafts =
        context_.finish(start_by_offsets(session).value_or(start_by_readings(session, file_.clocks)),
                        to_valid_utf8(session[2].bytes(9)), file_.version);
    log_losses(is_whole, drafts.front());
    return drafts;
  }

 private:
  void add_batch(std::string_view batch) {
    protobuf::for_each_field(batch, [&](const protobuf::Field& one) {
      if (one.number == 1) {
        add_event(one.bytes);
      } else {
        ++only_in_export_["sampled metrics"];
      }
    });
  }

  void add_event(std::string_view bytes) {
    const Message event(bytes);
    if (!add_payload(event.high(), event.integer(1)))
      protozero::pbf_writer(postponed_).add_bytes(1, bytes.data(), bytes.size());
  }

  // A process with no device work joins another, so a thread's events wait until its process has shown some.
  bool can_place(int64_t thread) { return has_all_work_ || context_.find(process_key(thread)) != nullptr; }

  static Activity activity_in(const Message& event) {
    return {event.integer(1), event.integer(2), to_device(event.integer(4)),
            event.integer(6, cuda::kNoStream), event.integer(3)};
  }

  using ArgFields = std::initializer_list<std::pair<const char*, uint32_t>>;

  static JsonObjectWriter args_in(const Message& message, ArgFields fields, JsonObjectWriter args = {}) {
    for (const auto& [key, number] : fields) {
      if (message.has(number) && message.integer(number) != UINT32_MAX)
        args.add(key, message.integer(number));
    }
    return args;
  }

  static JsonObjectWriter own_args(uint32_t what, const Message& own) {
    if (what == kCopy)
      return args_in(own, {{"bytes", 1}, {"src device", 6}, {"dst device", 8}, {"graph node id", 11}});
    if (what == kFill) return args_in(own, {{"bytes", 1}, {"value", 2}});
    if (what == kGraph) return args_in(own, {{"graph id", 1}, {"graph exec id", 2}});
    if (what == kSynchronisation) return args_in(own, {{"event id", 1}});
    return args_in(own, {{"registers per thread", 21},
                         {"static shared memory", 16},
                         {"dynamic shared memory", 17},
                         {"local memory per thread", 18},
                         {"graph id", 29},
                         {"graph node id", 27}})
        .add_raw("grid", format_shape(std::array{own.integer(10), own.integer(11), own.integer(12)}))
        .add_raw("block", format_shape(std::array{own.integer(13), own.integer(14), own.integer(15)}));
  }

  ArgsId activity_args(Process& process, const Message& event, const Message& own) const {
    if (!context_.keep_args) return 0;
    return process.draft.args.add(
        args_in(event, {{"context", 5}, {"correlation", 3}}, own_args(event.high().number, own)).text());
  }

  void add_work(const Message& event) {
    const uint32_t what = event.high().number;
    Process& process = context_.device_process(event.integer(8));
    const Message own(event.high().bytes);
    const Activity activity = activity_in(event);
    process.device_by_context[event.integer(5)] = activity.device;
    const auto add = [&](Kind kind, StringId name, const char* category) {
      const StringId category_id =
          what == kKernel ? process.kernel_category : process.draft.strings.intern(category);
      const Row row =
          process.add_activity(activity, kind, name, category_id, activity_args(process, event, own));
      if (kind == Kind::copy) process.draft.add_number(row, Detail::bytes, own.integer(1));
      return row;
    };
    if (what == kKernel) {
      const std::array grid{own.integer(10), own.integer(11), own.integer(12)};

      StringId name = process.intern(own.integer(1));
      if (name == 0)
        name = process.name_for({what, own.integer(1)},
                                [&] { return fmt::format("kernel {}", own.integer(1)); });
      cuda::add_grid(process.draft, add(Kind::compute, name, "kernel"), grid);
    } else if (what == kCopy) {
      const std::array<int64_t, 4> parts{what, own.integer(2), own.integer(4, -1), own.integer(5, -1)};
      add(Kind::copy, process.name_for(parts, [&] { return cuda::copy_name(parts[1], parts[2], parts[3]); }),
          "gpu_memcpy");
    } else if (what == kFill) {
      add(Kind::copy,
          process.name_for({what, own.integer(4, -1)}, [&] { return cuda::fill_name(own.integer(4, -1)); }),
          "gpu_memset");
    } else {
      add(Kind::compute,
          process.name_for({what, own.integer(1)}, [&] { return cuda::graph_name(own.integer(1)); }),
          "cuda_graph");
    }
  }

  // False if the event has to wait until all device work is known.
  bool add_payload(const protobuf::Field& payload, int64_t type) {
    constexpr int64_t kAllocation = 117;
    switch (payload.number) {
      case kOnDevice: {
        const Message event(payload.bytes);
        if (const uint32_t what = event.high().number;
            what == kKernel || what == kCopy || what == kFill || what == kGraph) {
          add_work(event);
        } else if (has_all_work_) {
          add_wait(event);
        } else {
          return false;
        }
        break;
      }
      case kOnHost: {
        const Message call(payload.bytes);
        if (!can_place(call.integer(13))) return false;
        add_call(call);
        break;
      }
      case kNvtx:
        if (!has_all_work_) return false;
        add_nvtx(Message(payload.bytes));
        break;
      case kCommand: name_process(Message(payload.bytes)); break;
      case kCpuSample: ++unused_["CPU samples"]; break;
      case kScheduling: ++unused_["scheduling events"]; break;
      case kMapping:
      case kDiagnostic: ++unused_["the profiler's notes"]; break;
      case 0: ++only_in_export_["sampled metrics"]; break;
      default:
        ++(type == kAllocation ? only_in_export_["allocations"]
                               : unused_[fmt::format("events of type {}", type)]);
    }
    return true;
  }

  void add_wait(const Message& event) {
    const uint32_t what = event.high().number;
    if (what == kEventRecord) ++unused_["CUDA events"];
    if (what < kKernel || what > kGraph || what == kFill + 1) ++unknown_activities_;
    if (what != kSynchronisation) return;
    Process& process = context_.device_process(event.integer(8));
    const Message own(event.high().bytes);
    Context::add_wait(process, {activity_in(event), event.integer(5), own.integer(2), own.integer(1)},
                      activity_args(process, event, own));
  }

  void add_call(const Message& call) {
    enum Class : uint8_t {
      kRuntime = 0,
      kDriver = 1,
      kOverhead = 3,
      kEgl = 13,
      kSystem = 27,
      kCudnn = 28,
      kCublas = 29,
      kCuptiOverhead = 103
    };
    const int64_t thread = call.integer(13);
    const auto add = [&](Kind kind, const char* category) {
      Process& process = context_.host_process(thread);
      process.draft.add_slice(context_.thread_track(process, thread), call.integer(1), call.integer(2), kind,
                              process.intern(call.integer(7)),
                              process.name_for({-2, call.integer(6)}, [&] { return category; }));
    };
    switch (call.integer(6)) {
      case kRuntime:
      case kDriver:
      case kEgl: {
        Process& process = context_.host_process(thread);
        context_.add_call(
            process,
            {call.integer(1), call.integer(2), thread, call.integer(7), call.integer(3),
             call.integer(6) == kDriver,
             context_.keep_args
                 ? process.draft.args.add(args_in(call, {{"correlation", 3}, {"return value", 8}}).text())
                 : 0});
        break;
      }
      case kOverhead:
      case kCuptiOverhead: add(Kind::overhead, "overhead"); break;
      case kSystem: add(Kind::call, "os_runtime"); break;
      case kCudnn: add(Kind::call, "cudnn"); break;
      case kCublas: add(Kind::call, "cublas"); break;
      default:
        ++unused_[call.integer(1) == call.integer(2) ? "the profiler's notes" : "calls of other libraries"];
    }
  }

  void add_nvtx(const Message& event) {
    const std::string text = to_valid_utf8(event.bytes(7));
    context_.add_nvtx(
        {event.integer(1), event.integer(2), event.has(10) ? std::optional(event.integer(10)) : std::nullopt,
         event.integer(9), text.empty() ? context_.strings[event.integer(12, -1)] : text},
        context_.keep_args ? args_in(event, {{"domain", 13}}) : JsonObjectWriter());
  }

  // The message holds the process's arguments too, which are never read.
  void name_process(const Message& command) {
    const std::string_view name = command.bytes(command.bytes(6).empty() ? 5 : 6);
    if (!name.empty()) context_.process_names[process_key(command.integer(2))] = to_valid_utf8(name);
  }

  static std::string list_of(const std::map<std::string, int64_t>& counts) {
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [kind, count] : counts)
      parts.push_back(fmt::format("{} ({})", kind, format_count(count)));
    return join(parts, ", ");
  }

  void log_losses(bool is_whole, Draft& draft) const {
    ProblemLog& problems = draft.problems;
    draft.set_fact("nsight.skipped", list_of(unused_));
    if (!only_in_export_.empty())
      problems.add(problem_kind::kSkippedRecords,
                   fmt::format("{} are read only from an export. {}", list_of(only_in_export_),
                               file_.way_to_convert()));
    if (unknown_activities_ > 0)
      problems.add(problem_kind::kMissingDeviceWork,
                   "a device did something of an unknown kind, which shows as idle", std::nullopt,
                   unknown_activities_);
    if (file_.strings.empty()) {
      problems.add(
          problem_kind::kTruncated,
          "the file is cut off; its events are kept, but not their names, so collectives count as compute");
    } else if (file_.is_cut || !is_whole) {
      problems.add(problem_kind::kTruncated,
                   "the file is cut off or damaged; the events before that are kept");
    }
  }

  ReportFile file_;
  Context context_;
  Progress* progress_;
  std::map<std::string, int64_t> unused_;  // We have no use for these in an export either.
  std::map<std::string, int64_t> only_in_export_;
  int64_t unknown_activities_ = 0;
  std::string postponed_;  // events, as in a batch
  bool has_all_work_ = false;
};

}  // namespace

std::vector<Draft> read_report(const fs::path& path, const ReadOptions& options) {
  const log::Stage stage("read " + path.string());
  try {
    return ReportReader(path, options).read();
  } catch (const protobuf::Malformed&) {
    throw InputError(path, "is damaged", "Copy or record it again.");
  }
}

}  // namespace accelscope::nsight
