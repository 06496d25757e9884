// The one route that is asked on every pan and zoom, so its answer is binary:
//
//   uint32 length of the head | JSON head, padded to 8 bytes | each track's records, padded to 8 bytes
//
// Positions are in buckets from the window's start, which a float holds to a thousandth of a pixel.
#include <fmt/core.h>

#include <unordered_map>

#include "base/error.h"
#include "base/parallel.h"
#include "query/timeline/search.h"
#include "server/routes.h"

namespace accelscope::server {
namespace {

struct PieceRecord {
  float from;
  float to;
  float busy_ns;
  uint32_t longest;
  uint32_t count;
  uint32_t name;  // in the track's list
};

struct PointRecord {
  double at;
  double min;
  double max;
  double last;
};

struct Drawing {
  Json head = Json::object();
  std::string records;

  template <class Record>
  void add(const Record& record) {
    records.append(reinterpret_cast<const char*>(&record), sizeof record);
  }
};

// The page keeps drawing an old answer while it pans, so what runs on is cut off well outside the window.
double position_in(const Window& window, int64_t time) {
  const auto buckets = static_cast<double>(window.buckets);
  return std::clamp(static_cast<double>(time - window.start) / static_cast<double>(window.step), -buckets,
                    2 * buckets);
}

Drawing draw_slices(const TrackKey& key, const Window& window, const NamePattern* pattern) {
  const Partition& partition = key.source->partition;
  const TrackIndex& index = key.source->track(key.number);
  std::vector<Piece> pieces;
  std::vector<size_t> level_ends;
  for (uint32_t level = 0; level < index.levels(); ++level) {
    index.draw(level, window, pieces);
    level_ends.push_back(pieces.size());
  }

  // On its own, this loop lets the processor wait for many distant rows at once.
  std::vector<uint64_t> name_keys(pieces.size());
  std::ranges::transform(pieces, name_keys.begin(), [&](const Piece& piece) {
    return (uint64_t{partition.slices.name[piece.longest]} << 8U) |
           static_cast<uint8_t>(partition.slices.kind[piece.longest]);
  });

  Drawing drawing;
  drawing.records.reserve(pieces.size() * sizeof(PieceRecord));
  Json names = Json::array();
  std::unordered_map<uint64_t, uint32_t> listed;
  for (size_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    const auto [entry, is_new] = listed.try_emplace(name_keys[at], static_cast<uint32_t>(listed.size()));
    if (is_new) {
      const std::string_view name = partition.strings[partition.slices.name[piece.longest]];
      const Kind kind = partition.slices.kind[piece.longest];
      names.push_back(
          Json::array({label_of(name, kind), name_of(kind), pattern == nullptr || pattern->matches(name)}));
    }
    drawing.add(PieceRecord{static_cast<float>(position_in(window, piece.start)),
                            static_cast<float>(position_in(window, piece.end)), piece.busy_ns, piece.longest,
                            piece.count, entry->second});
  }
  drawing.head["names"] = std::move(names);
  drawing.head["levelEnds"] = level_ends;
  return drawing;
}

Drawing draw_counter(const TrackKey& key, const Window& window) {
  Drawing drawing;
  for (const LaneIndex::Point& point : key.source->lane(key.number).draw(window)) {
    drawing.add(PointRecord{position_in(window, point.time), point.values.min, point.values.max, point.last});
  }
  return drawing;
}

// Four bytes a bucket: each part's share, of 255. A part that is there at all gets at least 1.
Drawing draw_device(const TrackKey& key, const Window& window) {
  Drawing drawing;
  const double scale = 254.0 / static_cast<double>(window.step);
  for (const DeviceStrip::Parts& parts : key.source->strip(static_cast<int64_t>(key.number)).draw(window)) {
    std::array<uint8_t, 4> shares{};
    std::ranges::transform(parts, shares.begin(), [&](int64_t ns) {
      return ns == 0 ? 0 : static_cast<uint8_t>(1.5 + (static_cast<double>(ns) * scale));
    });
    drawing.add(shares);
  }
  return drawing;
}

Drawing draw_activity(const TrackKey& key, const Window& window) {
  Drawing drawing;
  for (const uint32_t count : key.source->activity(window)) drawing.add(count);
  return drawing;
}

Drawing draw_track(const TrackKey& key, const Window& window, const NamePattern* pattern) {
  switch (key.type) {
    case TrackKey::Type::slices: return draw_slices(key, window, pattern);
    case TrackKey::Type::counter: return draw_counter(key, window);
    case TrackKey::Type::device: return draw_device(key, window);
    default: return draw_activity(key, window);
  }
}

constexpr size_t padded(size_t bytes) { return (bytes + 7) / 8 * 8; }

}  // namespace

Response viewport(OpenProfile& profile, const Request& request) {
  constexpr int64_t kMostBuckets = 16'384;
  constexpr size_t kMostTracks = 400;
  const int64_t buckets = request.integer("buckets", 1, kMostBuckets);
  const Window window{request.integer("start", -8 * Request::kLargest, Request::kLargest),
                      request.integer("step", 1, 32 * Request::kLargest / buckets), buckets};
  const std::vector<TrackKey> keys = TrackKey::parse(request.text("tracks"), profile.timeline());
  if (keys.size() > kMostTracks)
    throw Error(fmt::format("more than {} tracks at once, which is the limit.", kMostTracks));
  std::optional<NamePattern> pattern;
  if (!request.body.empty()) pattern.emplace(request.body);

  std::vector<Drawing> drawings(keys.size());
  parallel_for(profile.timeline().threads(), keys.size(), [&](size_t at) {
    drawings[at] = draw_track(keys[at], window, pattern ? &*pattern : nullptr);
  });

  Json heads = Json::array();
  size_t offset = 0;
  for (Drawing& drawing : drawings) {
    drawing.head["offset"] = offset;
    drawing.head["bytes"] = drawing.records.size();
    heads.push_back(std::move(drawing.head));
    offset += padded(drawing.records.size());
  }
  std::string head = text_of(heads);
  head.resize(padded(head.size() + sizeof(uint32_t)) - sizeof(uint32_t), ' ');
  Drawing all;
  all.records.reserve(sizeof(uint32_t) + head.size() + offset);
  all.add(static_cast<uint32_t>(head.size()));
  all.records += head;
  for (const Drawing& drawing : drawings) {
    all.records += drawing.records;
    all.records.resize(padded(all.records.size()));
  }
  return {std::move(all.records)};
}

}  // namespace accelscope::server
