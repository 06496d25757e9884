#include "profile/formats/chrome/frameworks.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <set>
#include <unordered_map>

#include "base/decimal.h"
#include "base/text.h"

namespace accelscope::chrome {
namespace {

template <class Test>
bool has_process(const Trace& trace, Test test) {
  return std::ranges::any_of(trace.processes, [&](const auto& entry) { return test(entry.second.name); });
}

bool has_category(const Trace& trace, std::string_view category) {
  // A trace's first slices show its producer, so a large one is not searched to its end.
  constexpr size_t kMostSearched = 10'000;
  const Draft& draft = trace.draft;
  return std::any_of(draft.slices.begin(),
                     draft.slices.begin() + std::min(draft.slices.size(), kMostSearched),
                     [&](const SliceDraft& slice) { return draft.strings[slice.category] == category; });
}

void set_producer(Draft& draft, const char* format) {
  draft.info.format = format;
  draft.info.profiler.clear();  // so that PyTorch's options are not recommended
}

// The decoder gives a node's whole path, such as "Default/net/Conv2D-op0". Its last part is the node's own
// name.
void name_operators_by_path(Draft& draft, std::string_view (*operator_of)(std::string_view slice_name)) {
  for (const DetailRow& path : std::exchange(draft.details, {})) {
    if (path.key != Detail::scope) {
      draft.details.push_back(path);
    } else if (is_work(draft.slices[path.slice].kind)) {
      const std::string text(draft.strings[static_cast<StringId>(path.value)]);
      draft.add_text(path.slice, Detail::op,
                     std::string(operator_of(draft.strings[draft.slices[path.slice].name])));
      if (contains(text, "/"))
        draft.add_text(path.slice, Detail::scope, std::string_view(text).substr(0, text.rfind('/')));
    }
  }
}

}  // namespace

bool is_tensorflow_timeline(const Trace& trace) {
  return has_process(
      trace, [](std::string_view name) { return name.starts_with('/') && name.ends_with(" Compute"); });
}

// "/job:.../device:GPU:0" is the host launching. "stream:all" and "memcpy" repeat what the numbered streams
// did.
void interpret_tensorflow_timeline(Trace& trace, const ReadOptions& /*options*/) {
  static const RE2 kDeviceRow(R"((?i)/(?:device:)?gpu:(\d{1,6})/(.*) Compute)");
  static const RE2 kStream(R"(stream[:#]\d)");
  Draft& draft = trace.draft;
  set_producer(draft, "TensorFlow timeline");
  std::set<int32_t> has_streams;
  std::vector<std::string> rows(draft.tracks.size());
  for (size_t at = 0; at < rows.size(); ++at) {
    int32_t device = 0;
    if (!RE2::FullMatch(trace.process(trace.threads[at].pid).name, kDeviceRow, &device, &rows[at])) continue;
    draft.tracks[at] = {device, fmt::format("GPU {}", device),
                        fmt::format("{} ({})", rows[at], trace.threads[at].tid)};
    if (RE2::PartialMatch(rows[at], kStream)) has_streams.insert(device);
  }
  std::vector<Kind> kinds;
  for (size_t at = 0; at < rows.size(); ++at) {
    const int32_t device = draft.tracks[at].device;
    const bool is_work = has_streams.contains(device) ? RE2::PartialMatch(rows[at], kStream)
                                                      : is_one_of(rows[at], {"stream:all", "memcpy"});
    const Kind work = contains(lower(rows[at]), "memcpy") ? Kind::copy : Kind::compute;
    const Kind other = device == kHost ? Kind::op : Kind::derived;
    kinds.push_back(is_work ? work : other);
  }
  bool has_work = false;
  for (SliceDraft& slice : draft.slices) {
    if (slice.kind != Kind::other) continue;
    slice.kind = kinds[slice.track];
    has_work |= is_work(slice.kind);
    if (slice.kind == Kind::compute &&
        starts_with_any(draft.strings[slice.name], {"MEMCPY", "Memcpy", "Memset"}))
      slice.kind = Kind::copy;
  }
  name_operators_by_path(draft, [](std::string_view name) { return name; });
  if (!has_work && has_process(trace, [](std::string_view name) {
        return contains(lower(name), "gpu:") && name.ends_with(" Compute");
      }))
    draft.problems.add(problem_kind::kMissingDeviceWork,
                       "operators ran on a GPU, but its streams were not traced. Use FULL_TRACE, with "
                       "libcupti on the library path");
}

bool is_mindspore(const Trace& trace) {
  const Draft& draft = trace.draft;
  return contains(trace.path.filename().native(), "_timeline_display_") ||
         has_process(trace, [](std::string_view name) { return name == "AI Core Op"; }) ||
         std::ranges::any_of(std::span(draft.details).first(std::min<size_t>(draft.details.size(), 100)),
                             [&](const DetailRow& one) {
                               return one.key == Detail::scope &&
                                      draft.strings[static_cast<StringId>(one.value)].starts_with("Default/");
                             });
}

// A device's pid is its number, and its streams are the tids. Other rows have fixed high numbers.
void interpret_mindspore(Trace& trace, const ReadOptions& /*options*/) {
  enum Pid : uint16_t { kAiCpu = 9000, kCommunication = 10'000, kHostCpu = 11'000 };
  enum Tid : uint32_t { kSteps = 100'000, kScopes, kLaunches, kHostOperators };
  Draft& draft = trace.draft;
  set_producer(draft, "MindSpore timeline");
  const auto pid_of = [](const Thread& thread) { return parse_integer(thread.pid).value_or(kHostCpu); };
  int64_t lowest = kAiCpu;
  for (const Thread& thread : trace.threads) lowest = std::min(lowest, pid_of(thread));
  std::vector<Kind> kinds;
  for (size_t at = 0; at < draft.tracks.size(); ++at) {
    const int64_t pid = pid_of(trace.threads[at]);
    const int64_t tid = parse_integer(trace.threads[at].tid).value_or(0);
    // On a GPU, early releases name the row of the launching operators in place of numbering it.
    if (pid == kHostCpu || tid >= kLaunches || is_one_of(trace.threads[at].tid, {"Ops", "GpuOps"})) {
      kinds.push_back(Kind::op);
      continue;
    }
    TrackDraft& track = draft.tracks[at];
    track.device = to_device(pid < kAiCpu ? pid : lowest % kAiCpu);
    if (trace.process(trace.threads[at].pid).name.empty())
      track.process = fmt::format("Device {}", track.device);
    if (tid == kSteps) track.name = "Steps";
    const Kind work = pid == kCommunication ? Kind::communication : Kind::compute;
    kinds.push_back(pid > kCommunication || tid >= kSteps ? Kind::derived : work);
  }
  for (SliceDraft& slice : draft.slices) {
    if (slice.kind == Kind::other) slice.kind = kinds[slice.track];
    const TrackDraft& track = draft.tracks[slice.track];
    if (const auto step = track.name == "Steps" ? parse_integer(draft.strings[slice.name]) : std::nullopt)
      draft.steps.push_back({*step, slice.ts, slice.ts + slice.dur, track.device});
  }
  name_operators_by_path(draft, [](std::string_view name) { return name.substr(0, name.rfind("-op")); });
}

bool is_paddle(const Trace& trace) {
  return trace.header.contains("span_indx") || has_category(trace, "ProfileStep");
}

// Paddle writes each event's duration into its name: "sgemm_nn[0.100 ms]".
void interpret_paddle(Trace& trace, const ReadOptions& /*options*/) {
  constexpr std::string_view kStep = "ProfileStep#";
  Draft& draft = trace.draft;
  set_producer(draft, "Paddle trace");
  std::unordered_map<StringId, StringId> plain_names;
  for (SliceDraft& slice : draft.slices) {
    const auto [plain, is_new] = plain_names.try_emplace(slice.name, slice.name);
    if (const std::string_view name = draft.strings[slice.name];
        is_new && (name.ends_with(" ms]") || name.ends_with(" us]")))
      plain->second = draft.strings.intern(std::string(name.substr(0, name.rfind('['))));
    slice.name = plain->second;
    if (slice.kind == Kind::other)
      slice.kind = draft.strings[slice.category] == "CudaRuntime" ? Kind::call : Kind::annotation;
    const std::string_view name = draft.strings[slice.name];
    if (const auto step = name.starts_with(kStep) ? parse_integer(name.substr(kStep.size())) : std::nullopt)
      draft.steps.push_back({*step, slice.ts, slice.ts + slice.dur});
  }
}

bool is_onnx_runtime(const Trace& trace) {
  return has_category(trace, "Session") && has_category(trace, "Kernel");
}

// A kernel names its node, and follows that node in the file however much later it ran.
void interpret_onnx_runtime(Trace& trace, const ReadOptions& /*options*/) {
  Draft& draft = trace.draft;
  set_producer(draft, "ONNX Runtime trace");
  std::unordered_map<int64_t, Row> latest_nodes;
  Row next = 0;
  for (const auto& [kernel, key, node] : draft.details) {
    if (key != Detail::scope || !is_work(draft.slices[kernel].kind)) continue;
    for (; next < kernel; ++next) {
      if (draft.slices[next].kind == Kind::op) latest_nodes[draft.slices[next].name] = next;
    }
    if (!latest_nodes.contains(node)) continue;
    for (const auto& [row, role] :
         {std::pair(latest_nodes[node], FlowPoint::Role::start), {kernel, FlowPoint::Role::end}})
      draft.flow_points.push_back(
          {kernel, 0, row, role, FlowPoint::Binding::given_slice, FlowKind::dispatch});
  }
}

}  // namespace accelscope::chrome
