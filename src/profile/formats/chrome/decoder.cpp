#include "profile/formats/chrome/decoder.h"

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/hash.h"
#include "base/text.h"

namespace accelscope::chrome {
namespace {

// Converts up to eight digits of padded text at once, in one 64-bit word. Sets `invalid` at any non-digit.
[[gnu::always_inline]] inline uint64_t eight_digits(const char* text, size_t count, uint64_t& invalid) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  if (count == 0) return 0;
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word = (word ^ ('0' * kEachByte)) << (8 * (8 - count));
  invalid |= (word | (word + (0x76 * kEachByte))) & (0x80 * kEachByte);
  word = ((word * 10) + (word >> 8U)) & 0x00ff00ff00ff00ff;
  word = ((word * 100) + (word >> 16U)) & 0x0000ffff0000ffff;
  return ((word * 10000) + (word >> 32U)) & 0xffffffff;
}

// Nearly every time is whole microseconds or has three decimals. Returns -1 for any other.
[[gnu::always_inline]] inline int64_t usual_time(std::string_view padded) {
  const bool has_decimals = padded.size() > 4 && padded[padded.size() - 4] == '.';
  const size_t whole = padded.size() - (has_decimals ? 4 : 0);
  if (whole == 0 || whole > 16) return -1;
  const size_t high = whole > 8 ? whole - 8 : 0;
  uint64_t invalid = 0;
  const uint64_t micros = (eight_digits(padded.data(), high, invalid) * 100'000'000) +
                          eight_digits(padded.data() + high, whole - high, invalid);
  const uint64_t ns =
      (micros * 1000) + (has_decimals ? eight_digits(padded.data() + whole + 1, 3, invalid) : 0);
  return invalid == 0 && ns <= limit::kTimeNs ? static_cast<int64_t>(ns) : -1;
}

// An optional would pass through memory here, and stall the processor on every event.
constexpr int64_t kNoTime = INT64_MIN;

[[gnu::always_inline]] inline int64_t time_of(JsonView json) {
  const std::string_view text = json.unquoted();
  if (const int64_t usual = usual_time(text); usual >= 0) return usual;
  const int64_t ns = parse_micros_as_ns(text).value_or(kNoTime);
  return is_valid_time(ns) ? ns : kNoTime;
}

// Gives the fallback for what is no whole number.
int64_t integer_of(JsonView json, int64_t fallback) {
  const std::string_view padded = json.raw();
  const size_t high = padded.size() > 8 ? padded.size() - 8 : 0;
  uint64_t invalid = padded.empty() || padded.size() > 16 ? 1 : 0;
  const uint64_t number = invalid != 0
                              ? 0
                              : (eight_digits(padded.data(), high, invalid) * 100'000'000) +
                                    eight_digits(padded.data() + high, padded.size() - high, invalid);
  return invalid == 0 ? static_cast<int64_t>(number) : json.integer().value_or(fallback);
}

bool is_true(JsonView json) { return json.unquoted() == "true" || json.unquoted() == "1"; }

// The key that pairs async and flow events: the category and an id. An `id2.local` holds within one process.
uint64_t pairing_key(const Event& event) {
  const uint64_t seed = hash_text(event[Field::cat].unquoted());
  if (!event.has(Field::id2)) return hash_text(event[Field::id].unquoted(), seed);
  const JsonView local = event[Field::id2]["local"];
  if (local) return hash_text(local.unquoted(), hash_text(event[Field::pid].unquoted(), seed));
  return hash_text(event[Field::id2]["global"].unquoted(), seed);
}

bool repeats_launch(char phase, const CategoryMeaning& meaning) {
  return meaning.repeats_launches && (phase == 's' || phase == 'f');
}

// Ascend puts the number of the unit that a sample comes from among its values.
bool selects_counter(std::string_view key) { return is_one_of(key, {"acc_id", "PA Link ID", "PCIE ID"}); }

}  // namespace

void Batch::clear() {
  slices.clear();
  correlations.clear();
  details.clear();
  allocations.clear();
  flow_points.clear();
  edges.clear();
  samples.clear();
  metadata.clear();
  args.clear();
  problems.clear();
}

StringId TraceSink::string(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  return trace_.draft.strings.intern(text);
}

uint32_t TraceSink::track(const Thread& thread) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = tracks_.find(thread); known != tracks_.end()) return known->second;
  const uint32_t track = trace_.draft.add_track({.device = thread.device});
  trace_.threads.push_back(thread);
  return tracks_[thread] = track;
}

uint32_t TraceSink::series(const SeriesKey& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = series_.find(key); known != series_.end()) return known->second;
  check_room_for_track(trace_.series.size());
  trace_.series.push_back({.source = key});
  return series_[key] = static_cast<uint32_t>(trace_.series.size() - 1);
}

void TraceSink::append(Batch& batch) {
  Draft& draft = trace_.draft;
  const auto first_row = static_cast<Row>(draft.slices.size());
  if (const ArgsId shift = draft.args.append(batch.args); shift > 0) {
    for (SliceDraft& slice : batch.slices) slice.args += slice.args != 0 ? shift : 0;
    for (Edge& edge : batch.edges) edge.args += edge.args != 0 ? shift : 0;
  }
  for (Correlation& correlation : batch.correlations) correlation.slice += first_row;
  for (DetailRow& detail : batch.details) detail.slice += first_row;
  for (Allocation& allocation : batch.allocations) allocation.slice += first_row;
  for (Edge& edge : batch.edges) edge.slice += edge.slice != kNoRow ? first_row : 0;
  for (FlowPoint& point : batch.flow_points) {
    if (point.binding == FlowPoint::Binding::given_slice) point.target += first_row;
  }
  draft.slices.append(batch.slices);
  draft.correlations.append(batch.correlations);
  draft.details.append(batch.details);
  draft.allocations.append(batch.allocations);
  draft.flow_points.append(batch.flow_points);
  trace_.series_samples.append(batch.samples);
  draft.problems.merge(batch.problems);
  trace_.edges.append(batch.edges);

  for (Batch::Metadata& item : batch.metadata) {
    Process& process = trace_.processes[item.pid];
    if (item.what == "process_name") process.name = std::move(item.value);
    if (item.what == "process_labels") process.labels = std::move(item.value);
    if (item.what == "thread_name") process.thread_names[item.tid] = std::move(item.value);
  }
}

bool EventDecoder::decode(std::string_view padded_text, int64_t position, std::span<const int64_t> positions,
                          Batch& batch) {
  if (padded_text.empty()) return true;
  batch_ = &batch;
  size_t count = 0;
  const auto note_position = [&](const Event& event) {
    position_ = positions.empty() ? position + (event.text - padded_text.data()) : positions[count++];
  };
  std::string_view rest = padded_text;
  for (const KnownEvent& known : layouts_.take_events(rest)) {
    note_position(known.event);
    if (known.layout >= precedents_.size()) precedents_.resize(known.layout + 1);
    Precedent& precedent = precedents_[known.layout];
    if (precedent.variant != known.variant || !follow(precedent, known.event))
      decode_as_precedent(known, precedent);
  }

  auto step = EventCursor::Step::end;
  if (!rest.empty()) {
    const uint32_t* tokens = index_.build(rest);
    if (tokens == nullptr) return false;
    for (EventCursor cursor(rest, tokens); (step = cursor.next()) == EventCursor::Step::event;) {
      note_position(cursor.event());
      decode_event(cursor.event());
    }
  }
  batch.args.seal();
  return step == EventCursor::Step::end;
}

// Returns false, with nothing added, if the event has unusual times.
[[gnu::always_inline]] inline bool EventDecoder::follow(const Precedent& precedent, const Event& event) {
  if (precedent.is_skipped) return true;
  const int64_t ts = time_of(event[Field::ts]);
  const int64_t dur = time_of(event[Field::dur]);
  if (ts == kNoTime || dur < 0 || !is_valid_time(ts + dur)) return false;
  const auto row = static_cast<Row>(batch_->slices.size());
  batch_->slices.push_back(precedent.slice);
  SliceDraft& slice = batch_->slices.back();
  slice.ts = ts;
  slice.dur = dur;
  slice.args = args_of(event);
  for (const DetailRow& detail : std::span(precedent.details).first(precedent.detail_count)) {
    batch_->details.push_back(detail);
    batch_->details.back().slice = row;
  }
  add_correlation(event, row);
  return true;
}

// Only plain slices and the flows that are skipped set a precedent.
void EventDecoder::decode_as_precedent(const KnownEvent& known, Precedent& precedent) {
  const Event& event = known.event;
  const size_t slices = batch_->slices.size();
  const size_t first_detail = batch_->details.size();
  decode_event(event);
  const std::string_view phase = event[Field::ph].unquoted();
  const std::span<const DetailRow> details = std::span(batch_->details).subspan(first_detail);
  if (phase == "X" && batch_->slices.size() > slices && details.size() <= precedent.details.size() &&
      !event.has(Field::begin_ns) && !event.has(Field::bind_id) && !event.has(Field::collective)) {
    precedent.variant = known.variant;
    precedent.slice = batch_->slices.back();
    precedent.is_skipped = false;
    precedent.detail_count = static_cast<uint8_t>(details.size());
    std::ranges::copy(details, precedent.details.begin());
  } else if (phase.size() == 1 && repeats_launch(phase.front(), category_of(event[Field::cat]).meaning)) {
    precedent.variant = known.variant;
    precedent.is_skipped = true;
  }
}

[[gnu::always_inline]] inline void EventDecoder::add_correlation(const Event& event, Row row) {
  if (!event.has(Field::correlation)) return;
  if (const int64_t id = integer_of(event[Field::correlation], 0); id > 0)
    batch_->correlations.emplace_back(id, row);
}

void EventDecoder::decode_event(const Event& event) {
  const std::string_view phase_text = event[Field::ph].unquoted();
  if (phase_text.size() != 1) {
    // Every JAX trace ends with an empty object.
    if (event.has(Field::ph) || event.has(Field::name) || event.has(Field::ts)) {
      batch_->problems.add(problem_kind::kSkippedEvent, "skipped an event with no valid phase (ph)",
                           position_);
    }
    return;
  }
  const char phase = phase_text.front();
  if (phase == 'M') {
    add_metadata(event);
    return;
  }
  const Category category = category_of(event[Field::cat]);
  if (repeats_launch(phase, category.meaning)) return;

  if (const int64_t ts = time_of(event[Field::ts]); ts != kNoTime) {
    decode_timed(event, phase, category, ts);
  } else {
    log_bad_time(batch_->problems, position_);
  }
}

void EventDecoder::decode_timed(const Event& event, char phase, const Category& category, int64_t ts) {
  switch (phase) {
    case 'X': add_complete(event, category, ts); break;
    case 'i':
    case 'I':
    case 'R': add_instant(event, category, ts); break;
    case 'B':
    case 'E':
    case 'b':
    case 'e':
    case 'n': add_edge(event, phase, category, ts); break;
    case 'S': add_edge(event, 'b', category, ts); break;
    case 'F': add_edge(event, 'e', category, ts); break;
    case 'T':
    case 'p': add_edge(event, 'n', category, ts); break;
    case 's':
    case 't':
    case 'f': add_flow(event, phase, category, ts); break;
    case 'C': add_counter(event, ts); break;
    default:
      batch_->problems.add(
          problem_kind::kSkippedEvent,
          fmt::format("skipped an event of phase '{}', which has no place on a timeline", phase), position_);
  }
}

void EventDecoder::add_complete(const Event& event, const Category& category, int64_t ts) {
  int64_t dur = time_of(event[Field::dur]);
  if (event.has(Field::begin_ns)) {  // rocprof cuts `ts` and `dur` to whole microseconds.
    const int64_t begin = event[Field::begin_ns].integer().value_or(INT64_MAX);
    const int64_t end = event[Field::end_ns].integer().value_or(INT64_MAX);
    if (is_valid_time(begin) && is_valid_time(end) && std::abs(begin - ts) < 1000)
      std::tie(ts, dur) = std::pair(begin, end - begin);
  }
  if (!event.has(Field::dur) || (dur != kNoTime && dur < 0)) {
    log_negative_duration(batch_->problems, position_);
    dur = 0;
  }
  if (dur != kNoTime && is_valid_time(ts + dur)) {
    add_slice(event, category, ts, dur, track_of(event, category));
  } else {
    log_bad_time(batch_->problems, position_);
  }
}

void EventDecoder::add_instant(const Event& event, const Category& category, int64_t ts) {
  const std::string_view scope = event[Field::scope].unquoted();
  uint32_t track = 0;
  if (scope == "g") {
    track = track_of_any(JsonView("\"Global\""), JsonView("\"Marks\""), kHost);
  } else if (scope == "p") {
    track = track_of_any(event[Field::pid], JsonView("\"Marks\""), kHost);
  } else {
    track = track_of(event, category);
  }
  const Row row = add_slice(event, category, ts, 0, track);
  batch_->slices[row].kind = Kind::instant;
  if (is_one_of(event[Field::name].unquoted(), {kMemoryEvent, kOutOfMemoryEvent})) add_memory(event, row, ts);
}

void EventDecoder::add_edge(const Event& event, char phase, const Category& category, int64_t ts) {
  const bool is_async = phase != 'B' && phase != 'E';
  Edge edge{.key = is_async
                       ? pairing_key(event)
                       : hash_text(event[Field::tid].unquoted(), hash_text(event[Field::pid].unquoted())),
            .ts = ts,
            .slice = kNoRow,
            .track = track_of(event, category),
            .name = string_of(event[Field::name]),
            .args = 0,
            .is_async = is_async,
            .is_instant = phase == 'n'};
  if (phase == 'E' || phase == 'e') {
    edge.args = args_of(event);
  } else {
    edge.slice = add_slice(event, category, ts, 0, edge.track);
    if (edge.is_instant) batch_->slices[edge.slice].kind = Kind::instant;
  }
  batch_->edges.push_back(edge);
}

void EventDecoder::add_flow(const Event& event, char phase, const Category& category, int64_t ts) {
  const std::string_view name = event[Field::name].unquoted();
  if (name == "launch" && event[Field::cat].unquoted() == "async") return;  // ac2g as spelt in 2021
  FlowPoint point{.key = pairing_key(event),
                  .ts = ts,
                  .target = track_of(event[Field::pid], event[Field::tid], kHost),
                  .role = phase == 's' ? FlowPoint::Role::start : FlowPoint::Role::step,
                  .binding = FlowPoint::Binding::enclosing_slice,
                  .kind = category.meaning.flow};
  if (point.kind == FlowKind::other) point.key = hash_text(name, point.key);
  if (phase == 'f') {
    point.role = FlowPoint::Role::end;
    if (event[Field::bp].unquoted() != "e") point.binding = FlowPoint::Binding::next_slice;
  }
  batch_->flow_points.push_back(point);
}

void EventDecoder::add_counter(const Event& event, int64_t ts) {
  const JsonView args = event[Field::args];
  std::string_view id = event[Field::id].unquoted();
  args.for_each_member([&](std::string_view key, JsonView value) {
    if (selects_counter(key)) id = value.unquoted();
  });
  args.for_each_member([&](std::string_view key, JsonView value) {
    if (selects_counter(key)) return;
    if (const auto number = value.number()) {
      add_sample(event[Field::pid], event[Field::name], id, key, ts, *number);
    } else {
      log_bad_sample(batch_->problems, position_);
    }
  });
}

void EventDecoder::add_metadata(const Event& event) {
  const std::string_view what = event[Field::name].unquoted();
  if (!is_one_of(what, {"process_name", "process_labels", "thread_name"})) return;
  batch_->metadata.push_back({std::string(what), event[Field::pid].text(), event[Field::tid].text(),
                              event[Field::args][what == "process_labels" ? "labels" : "name"].text()});
}

Row EventDecoder::add_slice(const Event& event, const Category& category, int64_t ts, int64_t dur,
                            uint32_t track) {
  const auto row = static_cast<Row>(batch_->slices.size());
  const JsonView name = event[Field::name];
  const CategoryMeaning& meaning = category.meaning;
  batch_->slices.push_back(
      {.ts = ts,
       .dur = dur,
       .name = string_of(name),
       // Ascend's tasks and XLA's ops have no category, so their type is used.
       .category = category.id != 0 ? category.id : string_of(event[Field::task_type]),
       .args = args_of(event),
       .track = track & kTrackMask,
       .kind = meaning.name_decides ? device_kind_by_name(name.unquoted()) : meaning.kind});
  add_details(event, row, meaning.kind);
  add_correlation(event, row);
  if (event.has(Field::bind_id)) {
    const auto add_point = [&](FlowPoint::Role role) {
      batch_->flow_points.push_back({hash_text(event[Field::bind_id].unquoted()), ts, row, role,
                                     FlowPoint::Binding::given_slice, FlowKind::other});
    };
    const bool in = is_true(event[Field::flow_in]);
    if (is_true(event[Field::flow_out])) {
      add_point(in ? FlowPoint::Role::step : FlowPoint::Role::start);
    } else if (in) {
      add_point(FlowPoint::Role::end);
    }
  }
  return row;
}

void EventDecoder::add_sample(JsonView pid, JsonView name, std::string_view id, std::string_view key,
                              int64_t ts, double value) {
  key_.clear();
  for (const std::string_view part : {pid.raw(), name.raw(), id, key}) {
    key_.append(part);
    key_.push_back('\0');
  }
  const uint32_t series = series_.get({key_.data(), key_.size()}, [&] {
    return sink_.series({pid.text(), name.text(), unescape_json(id), std::string(key)});
  });
  batch_->samples.push_back({ts, value, series});
}

StringId EventDecoder::string_of(JsonView json) {
  return strings_.get(json.raw(), [&] { return sink_.string(json.text()); });
}

ArgsId EventDecoder::args_of(const Event& event) {
  return keep_args_ && event[Field::args].is_object() ? batch_->args.add(event[Field::args].raw()) : 0;
}

uint32_t EventDecoder::track_of(const Event& event, const Category& category) {
  const JsonView pid = event[Field::pid];
  JsonView tid = event[Field::tid];
  // rocprof has no categories, and puts the copies of all devices into one process.
  if (!category.meaning.on_device && !(event.has(Field::begin_ns) && event.has(Field::device)))
    return track_of(pid, tid, kHost);
  // ONNX Runtime puts every kernel on thread -1.
  if (tid.raw() == "-1" && event.has(Field::stream)) tid = event[Field::stream];
  int64_t device = integer_of(event[Field::device], INT64_MIN);
  // The pid is the device, and a merged trace has the rank's label before it.
  if (device == INT64_MIN)
    device = integer_of(JsonView(pid.unquoted().substr(pid.unquoted().rfind(' ') + 1)), 0);
  return track_of(pid, tid, to_device(device));
}

uint32_t EventDecoder::track_of(JsonView pid, JsonView tid, int32_t device) {
  const auto ask = [&] { return track_of_any(pid, tid, device); };
  if (pid.raw().size() > 16 || tid.raw().size() > 16) return ask();
  return short_tracks_.get({word_at(pid.raw(), 0), word_at(pid.raw(), 8), word_at(tid.raw(), 0),
                            word_at(tid.raw(), 8), static_cast<uint64_t>(device)},
                           ask);
}

EventDecoder::Category EventDecoder::category_of(JsonView json) {
  const std::string_view raw = json.raw();
  const auto ask = [&] {
    return categories_.get(raw, [&] { return Category{sink_.string(json.text()), meaning_of(json.text())}; });
  };
  return raw.size() > 24 ? ask()
                         : short_categories_.get({word_at(raw, 0), word_at(raw, 8), word_at(raw, 16)}, ask);
}

uint32_t EventDecoder::track_of_any(JsonView pid, JsonView tid, int32_t device) {
  key_.clear();
  key_.append(pid.raw());
  key_.push_back('\0');
  key_.append(tid.raw());
  key_.append({reinterpret_cast<const char*>(&device), sizeof device});
  return tracks_.get({key_.data(), key_.size()},
                     [&] { return sink_.track({pid.text(), tid.text(), device}); });
}

}  // namespace accelscope::chrome
