#pragma once

#include <unordered_map>

#include "codec/json_text.h"
#include "codec/perfetto_fields.h"
#include "codec/protobuf.h"
#include "codec/sqlite/id_map.h"
#include "profile/formats/chrome/trace.h"

namespace accelscope::perfetto {

// A hash map with a small cache in front, since nearly every packet has one of a few ids.
template <class T>
class RecentMap {
 public:
  T& operator[](uint64_t id) {
    auto& [recent_id, recent] = recent_.at(id % recent_.size());
    if (recent == nullptr || recent_id != id) std::tie(recent_id, recent) = std::pair(id, &all_[id]);
    return *recent;
  }
  const std::unordered_map<uint64_t, T>& all() const { return all_; }

 private:
  std::unordered_map<uint64_t, T> all_;
  std::array<std::pair<uint64_t, T*>, 64> recent_{};
};

// Packets come from several writers. Each has a sequence, within which ids, defaults and some clocks hold.
struct Sequence {
  struct OwnClock {
    int64_t last = 0;  // in its own units
    int64_t unit_ns = 1;
    int64_t offset_ns = 0;
    bool is_incremental = false;
  };

  sqlite::IdMap<StringId> categories;
  sqlite::IdMap<StringId> names;
  sqlite::IdMap<std::string> annotation_names;
  sqlite::IdMap<std::string> texts;
  int64_t default_clock = 0;
  uint64_t default_track = 0;
  std::map<int64_t, OwnClock> clocks;
  std::map<uint64_t, double> counter_totals;
};

// Turns track events into a Chrome trace's, whose pairing, naming and dialects then apply.
class TrackEvents {
 public:
  TrackEvents(chrome::Trace& trace, bool keep_args) : trace_(trace), keep_args_(keep_args) {}

  void describe_track(std::string_view descriptor);
  void add(std::string_view event, int64_t ts, Sequence& sequence);
  // Tracks are named last, since one can be described after its events.
  void finish();

  bool is_own_export = false;

 private:
  struct TrackInfo {
    uint64_t parent = 0;
    std::optional<int64_t> pid;
    std::optional<int64_t> tid;
    std::string name;
    int32_t device = kHost;
    int64_t multiplier = 1;
    bool is_incremental = false;
    std::map<int32_t, uint32_t> by_device;  // Its slices can be on several.
    std::optional<uint32_t> series;
    int64_t ends_to_skip = 0;
  };

  // The annotations that shape the model, or -1.
  struct Notes {
    int64_t end = -1;
    int32_t device = -1;
    int32_t from_device = -1;
    int64_t bytes = -1;
    int64_t grid = -1;
    int64_t workgroup = -1;
    int64_t correlation = -1;
  };

  struct Meaning {
    Kind kind = Kind::other;
    bool on_device = false;
    bool is_rocm = false;
  };

  struct Fields {
    int64_t type = 0;
    uint64_t track = 0;
    StringId name = 0;
    StringId category = 0;
    StringId second_category = 0;
    double value = 0;
    Notes notes;
  };

  void read_fields(std::string_view bytes, const Sequence& sequence, Fields& fields, JsonObjectWriter& args);
  void add_annotation(std::string_view bytes, const Sequence& sequence, Notes& notes,
                      JsonObjectWriter& args) const;
  const Meaning& meaning_of(StringId category);
  Row add_slice(const Fields& event, int64_t ts, TrackInfo& track, ArgsId args);
  void add_flows(Row slice, int64_t ts, bool on_device);
  void add_sample(const Fields& event, int64_t ts, TrackInfo& track, Sequence& sequence);
  std::string pid_of(uint64_t uuid);

  chrome::Trace& trace_;
  bool keep_args_;
  RecentMap<TrackInfo> tracks_;
  RecentMap<std::optional<Meaning>> meanings_;
  std::vector<std::pair<uint64_t, bool>> flows_;  // of the current event, and whether each ends there
  int64_t unknown_events_ = 0;
};

std::vector<Draft> read_packets(const fs::path& path, const ReadOptions& options);

}  // namespace accelscope::perfetto
