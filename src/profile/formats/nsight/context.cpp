#include "profile/formats/nsight/context.h"

#include <fmt/core.h>

#include "profile/formats/cuda/names.h"
#include "profile/formats/cuda/polls.h"
#include "profile/formats/nsight/format.h"

namespace accelscope::nsight {

Process::Process(int64_t key, const sqlite::Names& strings)
    : key(key), intern(strings, draft.strings), intern_call(strings, draft.strings, cuda::without_version) {}

Row Process::add_activity(const Activity& activity, Kind kind, StringId name, StringId category,
                          ArgsId args) {
  const uint32_t track = streams.get(draft, activity.device, activity.stream, [&] {
    devices.insert(activity.device);
    return cuda::stream_track(activity.device, activity.stream);
  });
  const Row slice = draft.add_slice(track, activity.start, activity.end, kind, name, category, args);
  if (slice != kNoRow && activity.correlation > 0)
    draft.correlations.push_back({activity.correlation, slice});
  return slice;
}

Context::Context(fs::path path, std::string format, sqlite::Names strings, bool keep_args)
    : keep_args(keep_args), strings(std::move(strings)), path_(std::move(path)), format_(std::move(format)) {}

Process* Context::find(int64_t key) {
  if (last_found_ != nullptr && last_found_->key == key) return last_found_;
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : last_found_ = found->second;
}

Process& Context::device_process(int64_t global_pid) {
  const int64_t key = process_key(global_pid);
  if (Process* known = find(key)) return *known;
  check_room_for_process(processes.size());
  Process& process = processes.emplace_back(key, strings);
  process.draft.info.format = format_;
  process.draft.info.profiler = kProfiler.name;
  process.draft.problems.set_file(path_);
  by_key_[key] = &process;
  return process;
}

Process& Context::host_process(int64_t global_id) {
  if (Process* own = find(process_key(global_id))) return *own;
  return processes.empty() ? device_process(global_id) : *by_key_.begin()->second;
}

uint32_t Context::thread_track(Process& process, int64_t global_tid) {
  return process.threads.get(process.draft, 0, global_tid, [&] {
    threads_.push_back({&process.draft, process.draft.tracks.size(), global_tid});
    return TrackDraft{};
  });
}

void Context::add_call(Process& process, const CudaCall& call) {
  Draft& draft = process.draft;
  const Row slice = draft.add_slice(
      thread_track(process, call.thread), call.start, call.end, Kind::call, process.intern_call(call.name),
      call.is_driver ? process.driver_category : process.runtime_category, call.args);
  if (slice != kNoRow && call.correlation > 0) draft.correlations.push_back({call.correlation, slice});
}

void Context::add_nvtx(const NvtxEvent& event, JsonObjectWriter args) {
  enum Type : uint8_t {
    kCategoryName = 33,
    kMark = 34,
    kThreadName = 39,
    kPushPop = 59,
    kStartEnd = 60,
    kDomainCreate = 75,
    kDomainDestroy = 76
  };
  const int64_t type = event.type;
  if (type == kThreadName) thread_names[event.thread] = event.text;
  if (type == kCategoryName || type == kThreadName || type == kDomainCreate || type == kDomainDestroy) return;

  Process& process = host_process(event.thread);
  Draft& draft = process.draft;
  const StringId name = draft.strings.intern(cuda::split_nvtx_text(event.text, keep_args ? &args : nullptr));
  const bool is_range = type == kPushPop || type == kStartEnd;
  if (!event.end && is_range) log_negative_duration(draft.problems);
  const Row slice =
      draft.add_slice(thread_track(process, event.thread), event.start, event.end.value_or(event.start),
                      type == kMark || (!event.end && !is_range) ? Kind::instant : Kind::annotation, name,
                      draft.strings.intern("nvtx"), draft.args.add(args.text()));
  draft.add_text(slice, Detail::inputs, cuda::inputs_in_nvtx_text(event.text));
}

void Context::add_wait(Process& process, Wait wait, ArgsId args) {
  // Up to 2024 the stated type disagrees with the export's own list of types. So CUPTI's type is derived from
  // whether there is an event and a stream, which works in every version.
  enum Type : uint8_t { kEventSync = 1, kStreamWaitEvent, kStreamSync, kContextSync };
  Activity& activity = wait.activity;
  const bool has_event = wait.event > 0 && wait.event != int64_t{UINT32_MAX};
  if (wait.event && activity.stream == cuda::kNoStream) wait.type = has_event ? kEventSync : kContextSync;
  if (wait.event && activity.stream != cuda::kNoStream)
    wait.type = has_event ? kStreamWaitEvent : kStreamSync;

  // Nsight writes device 0 in every synchronisation, so the device is taken from work in the same CUDA
  // context.
  if (const auto known = process.device_by_context.find(wait.context);
      known != process.device_by_context.end()) {
    activity.device = known->second;
  } else if (!process.devices.empty() && !process.devices.contains(activity.device)) {
    activity.device = *process.devices.begin();
  }
  process.add_activity(activity, Kind::wait,
                       process.name_for({0, wait.type}, [&] { return cuda::wait_name(wait.type); }),
                       process.draft.strings.intern("cuda_sync"), args);
}

std::vector<Draft> Context::finish(int64_t base, const std::string& host, const Value& version) {
  // Threads are named last, because NVTX can name one at any point.
  for (const auto& [draft, index, global_tid] : threads_) {
    // A process can set its name to its whole command line, which may hold secrets.
    const std::string& title = process_names[process_key(global_tid)];
    const std::string process = title.substr(0, title.find(' '));
    const std::string& thread = thread_names[global_tid];
    draft->tracks[index].process =
        fmt::format("{} {}", process.empty() ? "Process" : process, pid_of(global_tid));
    draft->tracks[index].name =
        fmt::format("Thread {}", tid_of(global_tid)) + (thread.empty() ? "" : " (" + thread + ")");
  }
  host_process(0);  // A capture without events still has its problems to tell.
  const auto order = [](const Process& process) {
    return std::pair(process.devices.empty() ? INT32_MAX : *process.devices.begin(), process.key);
  };
  processes.sort([&](const Process& a, const Process& b) { return order(a) < order(b); });
  std::vector<Draft> drafts;
  for (Process& process : processes) {
    Draft& draft = drafts.emplace_back(std::move(process.draft));
    cuda::tell_polls_from_waits(draft, cuda::QueryCalls::recorded);
    if (base > 0 && is_valid_time(base) && !draft.has_unix_times()) draft.info.clock.base_ns = base;
    if (processes.size() > 1) draft.info.process = fmt::format("pid {}", process.pid());
    draft.set_fact("host.name", host);
    draft.set_fact("version.nsys", version);
  }
  return drafts;
}

}  // namespace accelscope::nsight
