#include "profile/formats/perfetto/packets.h"

#include "base/log.h"
#include "base/text.h"
#include "codec/blocks.h"
#include "profile/formats/chrome/format.h"

namespace accelscope::perfetto {
namespace {

using protobuf::Message;

constexpr int64_t kUnixClock = 1;
constexpr int64_t kBootClock = 6;
constexpr bool is_own_clock(int64_t id) { return id >= 64 && id < 128; }

// Hostile readings may wrap around, and are then out of range.
int64_t wrapped(int64_t reading, int64_t unit_ns, int64_t offset_ns) {
  return static_cast<int64_t>((static_cast<uint64_t>(reading) * static_cast<uint64_t>(unit_ns)) +
                              static_cast<uint64_t>(offset_ns));
}

class PacketReader {
 public:
  PacketReader(chrome::Trace& trace, bool keep_args) : trace_(trace), events_(trace, keep_args) {}

  void add(std::string_view bytes, bool is_unpacked = false) {
    try {
      const Message one(bytes);
      const bool is_zstd = one.high().number == packet::kZstd;
      if (!is_zstd && !one.has(packet::kZlib)) {
        add_plain(one);
        return;
      }
      if (is_unpacked || !(is_zstd ? decompress_zstd(one.high().bytes, unpacked_)
                                   : decompress_zlib(one.bytes(packet::kZlib), unpacked_)))
        throw protozero::invalid_length_exception();
      protobuf::for_each(unpacked_, kPacket, [&](std::string_view inner) { add(inner, true); });
    } catch (const protobuf::Malformed&) {
      trace_.draft.problems.add(problem_kind::kSkippedEvent, "skipped a packet that is damaged");
    }
  }

  void finish() {
    events_.finish();
    Draft& draft = trace_.draft;
    if (const int64_t base = wrapped(offsets_[kUnixClock], -1, 0);
        base > 0 && is_valid_time(base) && !draft.has_unix_times())
      draft.info.clock.base_ns = base;
    if (gpu_packets_ > 0 &&
        std::ranges::none_of(draft.slices, [](const SliceDraft& slice) { return is_work(slice.kind); }))
      draft.problems.add(problem_kind::kMissingDeviceWork,
                         "a GPU's work is recorded as render stages, which are not read", std::nullopt,
                         gpu_packets_);
    if (system_packets_ > 0)
      draft.problems.add(problem_kind::kSkippedRecords, "the system's own tracing (ftrace) is not read",
                         std::nullopt, system_packets_);
  }

 private:
  void add_plain(const Message& one) {
    constexpr uint32_t kSystemTrace = 1;
    constexpr uint32_t kOldStateCleared = 41;
    Sequence& sequence = sequences_[one.integer(packet::kSequence)];
    if ((one.integer(packet::kFlags) & packet::kStateCleared) != 0 || one.integer(kOldStateCleared) != 0)
      sequence = {.clocks = std::move(sequence.clocks)};
    if (one.has(packet::kDefaults)) {
      const Message defaults = one[packet::kDefaults];
      sequence.default_clock = defaults.integer(packet::kClock);
      sequence.default_track = defaults[packet::kEvent].integer(event::kTrack);
    }
    if (one.has(packet::kInterned)) add_interned(one.bytes(packet::kInterned), sequence);
    if (one.has(packet::kClocks)) add_clocks(one.bytes(packet::kClocks), sequence);
    if (one.has(packet::kTrack)) events_.describe_track(one.bytes(packet::kTrack));
    if (one.has(packet::kConfig))
      events_.is_own_export = one[packet::kConfig].bytes(packet::kSessionName) == kOwnSession;
    gpu_packets_ += one.has(packet::kGpuWork) ? 1 : 0;
    system_packets_ += one.has(kSystemTrace) ? 1 : 0;
    // An incremental clock moves on with every packet, whatever that holds.
    const int64_t ts = one.has(packet::kTime) ? time_of(one, sequence) : INT64_MIN;
    if (one.has(packet::kEvent)) events_.add(one.bytes(packet::kEvent), ts, sequence);
  }

  void add_interned(std::string_view bytes, Sequence& sequence) {
    protobuf::for_each_field(bytes, [&](const protobuf::Field& field) {
      if (field.number > interned::kAnnotationName && field.number != interned::kText) return;
      const Message entry(field.bytes);
      const std::string text = to_valid_utf8(entry.bytes(2));
      if (field.number <= interned::kName) {
        (field.number == interned::kName ? sequence.names : sequence.categories)
            .set(entry.integer(1), trace_.draft.strings.intern(text));
      } else {
        (field.number == interned::kText ? sequence.texts : sequence.annotation_names)
            .set(entry.integer(1), text);
      }
    });
  }

  // A snapshot's readings are simultaneous, so one clock whose offset is known gives the others'.
  void add_clocks(std::string_view snapshot, Sequence& sequence) {
    std::map<int64_t, Sequence::OwnClock> readings;
    protobuf::for_each(snapshot, 1, [&](std::string_view bytes) {
      const Message clock(bytes);
      readings[clock.integer(1)] = {clock.integer(2), std::max<int64_t>(clock.integer(4), 1), 0,
                                    clock.integer(3) != 0};
    });
    if (readings.empty()) return;
    auto known = readings.find(kBootClock);
    if (known == readings.end())
      known = std::ranges::find_if(readings, [&](const auto& one) { return offsets_.contains(one.first); });
    if (known == readings.end()) known = readings.begin();
    const int64_t now = wrapped(known->second.last, known->second.unit_ns, offset_of(known->first));
    for (auto [id, clock] : readings) {
      clock.offset_ns = wrapped(clock.last, -clock.unit_ns, now);
      if (is_own_clock(id)) {
        sequence.clocks[id] = clock;
      } else {
        offsets_[id] = clock.offset_ns;
      }
    }
  }

  int64_t offset_of(int64_t clock) const {
    const auto found = offsets_.find(clock);
    return found == offsets_.end() ? 0 : found->second;
  }

  int64_t time_of(const Message& one, Sequence& sequence) const {
    const int64_t id = one.integer(packet::kClock, sequence.default_clock);
    const int64_t reading = one.integer(packet::kTime);
    if (!is_own_clock(id)) return wrapped(reading, 1, offset_of(id));
    const auto found = sequence.clocks.find(id);
    if (found == sequence.clocks.end()) return INT64_MIN;
    Sequence::OwnClock& clock = found->second;
    clock.last = wrapped(reading, 1, clock.is_incremental ? clock.last : 0);
    return wrapped(clock.last, clock.unit_ns, clock.offset_ns);
  }

  chrome::Trace& trace_;
  TrackEvents events_;
  RecentMap<Sequence> sequences_;
  std::map<int64_t, int64_t> offsets_;  // what to add to a clock to get the boot clock
  std::string unpacked_;
  int64_t gpu_packets_ = 0;
  int64_t system_packets_ = 0;
};

}  // namespace

std::vector<Draft> read_packets(const fs::path& path, const ReadOptions& options) {
  chrome::Trace trace{.path = path};
  trace.draft.info.format = "Perfetto trace";
  trace.draft.problems.set_file(path);
  {
    const log::Stage stage("read " + path.string());
    PacketReader reader(trace, options.keep_args);
    protobuf::Stream stream(path, options.progress);
    bool has_stopped = false;
    try {
      while (const auto head = stream.next()) {
        if (head->number == kPacket) reader.add(stream.take(*head));
        stream.skip(*head);
      }
    } catch (const protobuf::Malformed&) {
      has_stopped = true;
    }
    stream.log_damage(has_stopped, "the packets before that are kept", trace.draft.problems);
    reader.finish();
  }
  return chrome::interpret(std::move(trace), options);
}

}  // namespace accelscope::perfetto
