#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "profile/formats/chrome/kineto.h"
#include "profile/formats/chrome/layouts.h"
#include "profile/formats/chrome/memo.h"
#include "profile/formats/chrome/tokens.h"
#include "profile/formats/chrome/trace.h"

namespace accelscope::chrome {

// The rows of one chunk. Slice numbers and argument ids count from the chunk's start.
struct Batch {
  struct Metadata {
    std::string what;
    std::string pid;
    std::string tid;
    std::string value;
  };

  Buffer<SliceDraft> slices;
  Buffer<Correlation> correlations;
  Buffer<DetailRow> details;
  Buffer<Allocation> allocations;
  Buffer<FlowPoint> flow_points;
  Buffer<Edge> edges;
  Buffer<SampleDraft> samples;
  std::vector<Metadata> metadata;
  ArgsWriter args;
  ProblemLog problems;

  void clear();
};

// The trace that all decoders feed. Any thread may ask for ids, but only one at a time may append.
class TraceSink {
 public:
  explicit TraceSink(Trace& trace) : trace_(trace) {}

  StringId string(std::string_view text);
  uint32_t track(const Thread& thread);
  uint32_t series(const SeriesKey& key);

  void append(Batch& batch);
  ProblemLog& problems() { return trace_.draft.problems; }

 private:
  Trace& trace_;
  std::mutex mutex_;
  std::map<Thread, uint32_t> tracks_;
  std::map<SeriesKey, uint32_t> series_;
};

// Turns well-formed events into rows. Each thread has its own.
class EventDecoder {
 public:
  EventDecoder(TraceSink& sink, bool keep_args) : sink_(sink), keep_args_(keep_args) {}

  // Returns false, leaving `batch` unusable, unless the text holds only whole, well-formed events.
  // `positions` gives each event's offset in the file; if it is empty, the text is contiguous and starts at
  // `position`.
  bool decode(std::string_view padded_text, int64_t position, std::span<const int64_t> positions,
              Batch& batch);

 private:
  struct Category {
    StringId id;
    CategoryMeaning meaning;
  };

  // What the last event with some layout was found to mean. Others of its variant need only their times and
  // ids read.
  struct Precedent {
    uint64_t variant = 0;
    SliceDraft slice{};
    bool is_skipped = false;
    uint8_t detail_count = 0;
    std::array<DetailRow, 3> details{};
  };

  bool follow(const Precedent& precedent, const Event& event);
  void decode_as_precedent(const KnownEvent& known, Precedent& precedent);
  void add_correlation(const Event& event, Row row);
  void decode_event(const Event& event);
  void decode_timed(const Event& event, char phase, const Category& category, int64_t ts);
  void add_complete(const Event& event, const Category& category, int64_t ts);
  void add_instant(const Event& event, const Category& category, int64_t ts);
  void add_edge(const Event& event, char phase, const Category& category, int64_t ts);
  void add_flow(const Event& event, char phase, const Category& category, int64_t ts);
  void add_counter(const Event& event, int64_t ts);

  void add_metadata(const Event& event);
  Row add_slice(const Event& event, const Category& category, int64_t ts, int64_t dur, uint32_t track);
  void add_sample(JsonView pid, JsonView name, std::string_view id, std::string_view key, int64_t ts,
                  double value);

  // In details.cpp.
  void add_details(const Event& event, Row row, Kind kind);
  void add_number(Row row, Detail key, JsonView json);
  void add_inputs(const Event& event, Row row);
  void add_launch(const Event& event, Row row);
  void add_collective(JsonView args, Row row);
  void add_memory(const Event& event, Row row, int64_t ts);

  StringId string_of(JsonView json);
  ArgsId args_of(const Event& event);
  uint32_t track_of(const Event& event, const Category& category);
  uint32_t track_of(JsonView pid, JsonView tid, int32_t device);
  uint32_t track_of_any(JsonView pid, JsonView tid, int32_t device);  // The text need not be padded.
  Category category_of(JsonView json);

  TraceSink& sink_;
  bool keep_args_;
  KnownLayouts layouts_;
  std::vector<Precedent> precedents_;  // by layout
  TokenIndex index_;
  Memo<StringId> strings_;
  Memo<StringId> inputs_;
  Memo<int64_t> long_grids_;
  ShortMemo<int64_t, 3> grids_;
  ShortMemo<bool, 1> needs_settings_;
  Memo<Category> categories_;
  Memo<uint32_t> tracks_;
  ShortMemo<Category, 3> short_categories_;
  ShortMemo<uint32_t, 5> short_tracks_;
  Memo<uint32_t> series_;
  Buffer<char> key_;
  Batch* batch_ = nullptr;
  int64_t position_ = 0;
};

}  // namespace accelscope::chrome
