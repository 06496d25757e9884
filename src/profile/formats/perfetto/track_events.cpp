#include <fmt/core.h>
#include <re2/re2.h>

#include <cmath>

#include "base/decimal.h"
#include "base/process.h"
#include "base/text.h"
#include "profile/formats/chrome/kineto.h"
#include "profile/formats/perfetto/packets.h"
#include "profile/formats/rocm/builder.h"
#include "profile/formats/rocm/format.h"

namespace accelscope::perfetto {
namespace {

constexpr int kDeepestParent = 16;

std::string_view text_with_id(const sqlite::IdMap<std::string>& texts, int64_t id) {
  const std::string* found = texts.find(id);
  return found != nullptr ? std::string_view(*found) : "";
}

std::string_view annotation_name(const protobuf::Message& one, const Sequence& sequence) {
  return one.has(annotation::kName)
             ? one.bytes(annotation::kName)
             : text_with_id(sequence.annotation_names, one.integer(annotation::kNameId));
}

std::string_view annotation_text(const protobuf::Message& one, const Sequence& sequence) {
  if (one.has(annotation::kTextId)) return text_with_id(sequence.texts, one.integer(annotation::kTextId));
  return one.bytes(one.has(annotation::kJson) ? annotation::kJson : annotation::kText);
}

std::optional<int64_t> annotation_integer(const protobuf::Message& one) {
  for (const uint32_t number :
       {annotation::kUnsigned, annotation::kSigned, annotation::kBool, annotation::kPointer}) {
    if (one.has(number)) return one.integer(number);
  }
  return std::nullopt;
}

// Nested annotations get keys such as "shape[1]" and "config.mode".
void write_annotation(std::string_view bytes, const std::string& key, const Sequence& sequence, int depth,
                      JsonObjectWriter& args) {
  const protobuf::Message one(bytes);
  if (const auto integer = annotation_integer(one)) {
    args.add(key, *integer);
  } else if (const auto real = std::bit_cast<double>(one.integer(annotation::kReal));
             one.has(annotation::kReal)) {
    if (std::isfinite(real)) args.add(key, real);
  } else if (!one.has(annotation::kEntry) && !one.has(annotation::kElement)) {
    args.add(key, annotation_text(one, sequence));
  } else if (depth < kDeepestParent) {
    protobuf::for_each(bytes, annotation::kEntry, [&](std::string_view entry) {
      write_annotation(entry, fmt::format("{}.{}", key, annotation_name(protobuf::Message(entry), sequence)),
                       sequence, depth + 1, args);
    });
    int index = 0;
    protobuf::for_each(bytes, annotation::kElement, [&](std::string_view element) {
      write_annotation(element, fmt::format("{}[{}]", key, index++), sequence, depth + 1, args);
    });
  }
}

// Calls `visit` for a repeated number, which a writer may pack.
template <class Visit>
void for_each_number(const protobuf::Field& field, bool is_fixed, Visit visit) {
  if (field.bytes.data() == nullptr) visit(field.bits);
  for (const char* at = field.bytes.data(); at != field.bytes.data() + field.bytes.size();) {
    if (!is_fixed) {
      visit(protozero::decode_varint(&at, field.bytes.end()));
      continue;
    }
    uint64_t number = 0;
    if (field.bytes.end() - at < 8) throw protozero::end_of_buffer_exception();
    std::memcpy(&number, std::exchange(at, at + 8), sizeof number);
    visit(number);
  }
}

// It is written in place, since a copy through the stack stalls the processor.
void add_edge(chrome::Trace& trace, uint64_t key, int64_t ts, Row slice, uint32_t track, ArgsId args) {
  trace.edges.resize(trace.edges.size() + 1);
  trace.edges.back() = {.key = key, .ts = ts, .slice = slice, .track = track, .args = args};
}

}  // namespace

// A track can be described again, with fewer fields. A process's command line is not read.
void TrackEvents::describe_track(std::string_view descriptor) {
  static const RE2 kGpu(R"(\bGPU ?(\d{1,6})\b)");
  const protobuf::Message own(descriptor);
  check_room_for_track(tracks_.all().size());
  TrackInfo& info = tracks_[own.integer(track::kUuid)];
  const auto name_by = [&](std::string_view name) {
    if (!name.empty()) info.name = to_valid_utf8(name);
  };
  if (own.has(track::kParent)) info.parent = own.integer(track::kParent);
  if (own.has(track::kProcess)) {
    info.pid = own[track::kProcess].integer(track::kPid);
    name_by(own[track::kProcess].bytes(track::kProcessName));
    trace_.processes[std::to_string(*info.pid)].name = info.name;
  }
  if (own.has(track::kThread)) {
    info.pid = own[track::kThread].integer(track::kPid);
    info.tid = own[track::kThread].integer(2);
    name_by(own[track::kThread].bytes(5));
  }
  name_by(own.bytes(own.has(track::kName) ? track::kName : track::kStaticName));
  if (own.has(track::kCounter)) {
    info.multiplier = std::max<int64_t>(own[track::kCounter].integer(4), 1);
    info.is_incremental = own[track::kCounter].integer(5) != 0;
  }
  if (const std::string_view text = own.bytes(track::kDescription);
      is_own_export && text.starts_with(kOwnDevice)) {
    info.device = to_device(number_at_start(text.substr(kOwnDevice.size())).value_or(0));
  } else if (const auto parent = tracks_.all().find(info.parent);
             !is_own_export && !RE2::PartialMatch(info.name, kGpu, &info.device) &&
             parent != tracks_.all().end()) {
    info.device = parent->second.device;
  }
}

void TrackEvents::add_annotation(std::string_view bytes, const Sequence& sequence, Notes& notes,
                                 JsonObjectWriter& args) const {
  const protobuf::Message one(bytes);
  const std::string_view name = annotation_name(one, sequence);
  if (keep_args_) write_annotation(bytes, std::string(name), sequence, 0, args);
  const auto number = [&] {  // `rocpd convert` writes a size as "640 (x=640, y=1, z=1)".
    return annotation_integer(one).value_or(number_at_start(annotation_text(one, sequence)).value_or(-1));
  };
  // rocprofv3 writes an agent as 1, "Agent-1" or "GPU-0".
  const auto device = [&] {
    const std::string_view text = annotation_text(one, sequence);
    return to_device(text.empty() ? number() : number_at_start(text.substr(text.find('-') + 1)).value_or(0));
  };
  if (name == "end_ns") notes.end = number();
  if (name == "agent" || name == "dst_agent" || name == "device") notes.device = device();
  if (name == "src_agent") notes.from_device = device();
  if (name == "copy_bytes" || name == "bytes") notes.bytes = number();
  if (name == "grid_size") notes.grid = number();
  if (name == "workgroup_size") notes.workgroup = number();
  if (name == "correlation") notes.correlation = number();
}

void TrackEvents::read_fields(std::string_view bytes, const Sequence& sequence, Fields& fields,
                              JsonObjectWriter& args) {
  flows_.clear();
  StringPool& strings = trace_.draft.strings;
  const auto intern = [&](std::string_view text) {
    return is_utf8(text) ? strings.intern(text) : strings.intern(to_valid_utf8(text));
  };
  const auto add_category = [&](StringId id) {
    (fields.category == 0 ? fields.category : fields.second_category) = id;
  };
  protobuf::for_each_field(bytes, [&](const protobuf::Field& field) {
    switch (field.number) {
      case event::kType: fields.type = field.integer(); break;
      case event::kTrack: fields.track = field.bits; break;
      case event::kName: fields.name = intern(field.bytes); break;
      case event::kNameId: fields.name = sequence.names.value_or(field.integer(), 0); break;
      case event::kCategory: add_category(intern(field.bytes)); break;
      case event::kCategoryId:
        for_each_number(field, false, [&](uint64_t id) {
          add_category(sequence.categories.value_or(static_cast<int64_t>(id), 0));
        });
        break;
      case event::kAnnotation: add_annotation(field.bytes, sequence, fields.notes, args); break;
      case event::kInteger: fields.value = static_cast<double>(field.integer()); break;
      case event::kReal: fields.value = field.real(); break;
      case event::kFlow:
      case event::kLastFlow:
      case event::kOldFlow:
      case event::kOldLastFlow:
        for_each_number(field, field.number >= event::kFlow, [&](uint64_t id) {
          flows_.emplace_back(id, field.number == event::kLastFlow || field.number == event::kOldLastFlow);
        });
        break;
      default: break;
    }
  });
}

const TrackEvents::Meaning& TrackEvents::meaning_of(StringId category) {
  std::optional<Meaning>& known = meanings_[category];
  if (known) return *known;
  Meaning& meaning = known.emplace();
  const std::string_view name = trace_.draft.strings[category];
  if (const auto* own = std::ranges::find(kKindNames, name); is_own_export && own != kKindNames.end()) {
    meaning.kind = static_cast<Kind>(own - kKindNames.begin());
  } else if (is_one_of(name, {"kernel_dispatch", "memory_copy"})) {
    meaning = {name == "memory_copy" ? Kind::copy : Kind::compute, true, true};
  } else if (is_one_of(name, {"hip_api", "hsa_api", "rccl_api", "marker_api"})) {
    meaning = {name == "marker_api" ? Kind::annotation : Kind::call, false, true};
  } else if (name == "scope") {  // Proton's
    meaning.kind = Kind::annotation;
  } else {
    const chrome::CategoryMeaning in_pytorch = chrome::meaning_of(name);
    meaning = {in_pytorch.kind, in_pytorch.on_device};
  }
  if (meaning.is_rocm) trace_.draft.info.profiler = rocm::kProfiler.name;
  return meaning;
}

Row TrackEvents::add_slice(const Fields& event, int64_t ts, TrackInfo& track, ArgsId args) {
  Draft& draft = trace_.draft;
  const Meaning& meaning = meaning_of(event.category);
  const Notes& notes = event.notes;
  StringId name = event.name;
  int32_t device = is_own_export ? track.device : kHost;
  if (meaning.on_device) {
    const std::string_view text = draft.strings[name];
    device = text.ends_with("TO_HOST") ? notes.from_device : notes.device;
    if (device < 0) device = std::max(track.device, 0);
    if (meaning.is_rocm && rocm::kernel_name(text) != text)
      name = draft.strings.intern(std::string(rocm::kernel_name(text)));
  }
  const auto [place, is_new] = track.by_device.try_emplace(device);
  if (is_new) {
    place->second = draft.add_track({.device = device});
    trace_.threads.push_back({.device = device});
  }
  // rocprofv3's kernels can overlap on one track, where begins and ends would pair up wrongly. It states
  // their ends.
  const bool has_end = meaning.is_rocm && notes.end >= 0 && event.type == event::kBegin;
  track.ends_to_skip += has_end ? 1 : 0;
  const Row slice =
      draft.add_slice(place->second, ts, has_end ? notes.end : ts,
                      event.type == event::kInstant && !is_own_export ? Kind::instant : meaning.kind, name,
                      is_own_export ? event.second_category : event.category, args);
  if (slice == kNoRow) return slice;
  if (event.type == event::kBegin && !has_end) add_edge(trace_, event.track, ts, slice, place->second, 0);
  if (meaning.kind == Kind::copy) draft.add_number(slice, Detail::bytes, notes.bytes);
  if (notes.grid > 0 && notes.workgroup > 0)
    draft.add_number(slice, Detail::blocks, notes.grid / notes.workgroup);
  if (notes.correlation > 0 && flows_.empty()) draft.correlations.push_back({notes.correlation, slice});
  add_flows(slice, ts, device != kHost);
  return slice;
}

// A flow does not say what it means. One from a call or an operator to a device is a launch, as with a
// correlation id.
void TrackEvents::add_flows(Row slice, int64_t ts, bool on_device) {
  Draft& draft = trace_.draft;
  const Kind kind = draft.slices[slice].kind;
  for (const auto& [id, ends_here] : flows_) {
    if (on_device || kind == Kind::call || kind == Kind::op)
      draft.correlations.push_back({static_cast<int64_t>(id), slice});
    if (!on_device && kind != Kind::call)
      draft.flow_points.push_back({id, ts, slice, ends_here ? FlowPoint::Role::end : FlowPoint::Role::step,
                                   FlowPoint::Binding::given_slice, FlowKind::other});
  }
}

void TrackEvents::add_sample(const Fields& event, int64_t ts, TrackInfo& track, Sequence& sequence) {
  if (!track.series) {
    track.series = trace_.series.size();
    trace_.series.emplace_back();
  }
  double value = event.value;
  if (track.is_incremental) value = sequence.counter_totals[event.track] += value;
  trace_.series_samples.push_back({ts, value, *track.series});
}

void TrackEvents::add(std::string_view event, int64_t ts, Sequence& sequence) {
  JsonObjectWriter args;
  Fields fields;
  fields.track = sequence.default_track;
  read_fields(event, sequence, fields, args);
  if (fields.type < event::kBegin || fields.type > event::kCounter) {
    ++unknown_events_;
    return;
  }
  if (!is_valid_time(ts)) {
    log_bad_time(trace_.draft.problems);
    return;
  }
  check_room_for_track(tracks_.all().size());
  TrackInfo& track = tracks_[fields.track];
  if (fields.type == event::kCounter) {
    add_sample(fields, ts, track, sequence);
  } else if (fields.type != event::kEnd) {
    add_slice(fields, ts, track, trace_.draft.args.add(args.text()));
  } else if (track.ends_to_skip > 0) {
    --track.ends_to_skip;
  } else {
    add_edge(trace_, fields.track, ts, kNoRow, 0, trace_.draft.args.add(args.text()));
  }
}

// A track with no process above it goes under the name of the outermost track.
std::string TrackEvents::pid_of(uint64_t uuid) {
  const TrackInfo* track = &tracks_.all().at(uuid);
  int depth = 0;
  for (; !track->pid && track->parent != 0 && tracks_.all().contains(track->parent) && depth < kDeepestParent;
       ++depth)
    track = &tracks_.all().at(track->parent);
  if (track->pid) return std::to_string(*track->pid);
  return depth == 0 || track->name.empty() ? "Global" : track->name;
}

void TrackEvents::finish() {
  trace_.names_its_ranks = is_own_export;
  for (const auto& [uuid, track] : tracks_.all()) {
    if (track.by_device.empty() && !track.series) continue;
    const std::string pid = pid_of(uuid);
    for (const auto& [device, index] : track.by_device) {
      const std::string tid = track.tid ? std::to_string(*track.tid) : fmt::format("track {}", uuid);
      trace_.threads[index] = {pid, tid, device};
      if (!track.name.empty()) trace_.processes[pid].thread_names[tid] = track.name;
    }
    if (track.series) {
      trace_.series[*track.series] = {
          .source = {pid, track.name.empty() ? fmt::format("counter {}", uuid) : track.name},
          .scale = static_cast<double>(track.multiplier)};
      if (is_own_export && track.device != kHost)
        trace_.processes[pid].labels = fmt::format("GPU {}", track.device);
    }
  }
  if (unknown_events_ > 0)
    trace_.draft.problems.add(problem_kind::kSkippedEvent,
                              "skipped an event that is neither a slice nor a counter sample", std::nullopt,
                              unknown_events_);
}

}  // namespace accelscope::perfetto
