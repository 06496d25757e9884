#include "profile/formats/chrome/naming.h"

#include <fmt/core.h>

#include <atomic>
#include <set>

#include "base/decimal.h"
#include "base/pieces.h"
#include "base/text.h"
#include "profile/formats/chrome/kineto.h"

namespace accelscope::chrome {
namespace {

std::string named_id(std::string_view noun, const std::string& id) {
  if (id.empty()) return std::string(noun);
  return parse_integer(id) ? fmt::format("{} {}", noun, id) : id;
}

// "GPU 3", "GPU 3 Counters"
std::optional<int32_t> device_in(std::string_view label) {
  const std::vector<std::string_view> words = split(label, ' ');
  const auto number = words.size() > 1 && words[0] == "GPU" ? parse_integer(words[1]) : std::nullopt;
  return number ? std::optional(to_device(*number)) : std::nullopt;
}

// Host processes by pid. Two with one name are told apart by their pids.
std::map<std::string, std::string> process_titles(const Trace& trace, const std::vector<bool>& has_slices) {
  std::map<std::string, std::set<std::string>> pids_by_name;
  const auto note = [&](const std::string& pid) { pids_by_name[trace.process(pid).name].insert(pid); };
  for (size_t track = 0; track < trace.threads.size(); ++track) {
    if (has_slices[track] && trace.threads[track].device == kHost) note(trace.threads[track].pid);
  }
  std::vector<bool> has_samples(trace.series.size());
  for (const SampleDraft& sample : trace.series_samples) has_samples[sample.counter] = true;
  for (size_t series = 0; series < trace.series.size(); ++series) {
    if (has_samples[series]) note(trace.series[series].source.pid);
  }

  std::map<std::string, std::string> titles;
  for (const auto& [name, pids] : pids_by_name) {
    for (const std::string& pid : pids) {
      const std::string suffix = pids.size() > 1 ? " " + pid : "";
      titles[pid] = name.empty() ? named_id("Process", pid) : name + suffix;
    }
  }
  return titles;
}

CounterTrackDraft allocator_counter(const SeriesKey& series) {
  const int64_t device = parse_integer(series.id).value_or(kHost);
  const std::string name =
      series.key == "Bytes" ? std::string(kAllocatedSinceStart) : replace_all(series.key, "Total ", "");
  return {device < 0 ? kHost : to_device(device), kAllocatorGroup, name, "B"};
}

CounterTrackDraft counter_track(const Trace& trace, const SeriesKey& series,
                                const std::string& process_title) {
  std::string name = series.name;
  if (!series.id.empty()) name += " " + series.id;
  if (!series.key.empty() && series.key != "value" && series.key != name) name += "/" + series.key;
  const auto device = device_in(series.pid);
  return {device.value_or(device_in(trace.process(series.pid).labels).value_or(kHost)), process_title, name,
          ""};
}

// A flow names a pid and a tid, and cannot say whether it means the host's thread or the device's stream.
void send_flows_to_streams(Trace& trace, const std::vector<bool>& has_slices) {
  std::map<std::pair<std::string_view, std::string_view>, uint32_t> streams;
  for (uint32_t track = 0; track < trace.threads.size(); ++track) {
    const Thread& thread = trace.threads[track];
    if (has_slices[track] && thread.device != kHost) streams[{thread.pid, thread.tid}] = track;
  }
  for (FlowPoint& point : trace.draft.flow_points) {
    if (point.binding == FlowPoint::Binding::given_slice || has_slices[point.target]) continue;
    const Thread& thread = trace.threads[point.target];
    if (const auto stream = streams.find({thread.pid, thread.tid}); stream != streams.end()) {
      point.target = stream->second;
    }
  }
}

std::vector<bool> tracks_with_slices(const Trace& trace) {
  const std::span<const SliceDraft> slices = trace.draft.slices;
  std::vector<std::atomic<bool>> has_slices(trace.threads.size());
  for_each_piece(slices.size(), [&](size_t begin, size_t end) {
    for (const SliceDraft& slice : slices.subspan(begin, end - begin)) {
      if (!has_slices[slice.track]) has_slices[slice.track] = true;
    }
  });
  return {has_slices.begin(), has_slices.end()};
}

}  // namespace

void name_tracks_and_series(Trace& trace) {
  const std::vector<bool> has_slices = tracks_with_slices(trace);
  std::map<std::string, std::string> titles = process_titles(trace, has_slices);

  for (size_t index = 0; index < trace.threads.size(); ++index) {
    const Thread& thread = trace.threads[index];
    const Process& process = trace.process(thread.pid);
    TrackDraft& track = trace.draft.tracks[index];
    const bool on_host = thread.device == kHost;
    track.process = on_host ? titles[thread.pid] : fmt::format("GPU {}", thread.device);
    const auto named = process.thread_names.find(thread.tid);
    track.name = named != process.thread_names.end() ? std::string(trim(named->second))
                                                     : named_id(on_host ? "Thread" : "stream", thread.tid);
  }
  for (Series& series : trace.series) {
    series.counter = series.source.name == kMemoryEvent
                         ? allocator_counter(series.source)
                         : counter_track(trace, series.source, titles[series.source.pid]);
  }
  send_flows_to_streams(trace, has_slices);
}

void assign_counters(Trace& trace) {
  Draft& draft = trace.draft;
  std::vector<std::optional<uint32_t>> counters;
  for (const Series& series : trace.series) {
    counters.push_back(series.counter ? std::optional(draft.add_counter_track(*series.counter))
                                      : std::nullopt);
  }
  for (const SampleDraft& sample : std::exchange(trace.series_samples, {})) {
    if (const auto counter = counters[sample.counter]) {
      draft.add_sample(*counter, sample.ts, sample.value * trace.series[sample.counter].scale);
    }
  }
  for (uint32_t counter = 0; counter < draft.counters.size(); ++counter) {
    const CounterTrackDraft& draft_counter = draft.counters[counter];
    if (draft_counter.group == kAllocatorGroup && draft_counter.name == kAllocatedSinceStart)
      draft.accumulate_counter(counter);
  }
}

}  // namespace accelscope::chrome
