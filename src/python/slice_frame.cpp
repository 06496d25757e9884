#include <unordered_map>

#include "python/frame.h"

namespace accelscope::python {
namespace {

// One for all partitions, since pandas wants each text once.
class TextDictionary {
 public:
  int32_t code_of(std::string_view text) {
    const auto [known, is_new] = codes_.try_emplace(text, static_cast<int32_t>(codes_.size()));
    if (is_new) {
      text_.append(text);
      ends_.push_back(std::ssize(text_));
    }
    return known->second;
  }

  std::shared_ptr<const Frame::Field> finish() && {
    Frame::Field field{.format = "U", .length = std::ssize(codes_), .buffers = {nullptr}};
    Buffer<int64_t> offsets;
    offsets.push_back(0);
    offsets.append(ends_);
    field.add_buffer(std::move(offsets));
    field.add_buffer(std::move(text_));
    return std::make_shared<const Frame::Field>(std::move(field));
  }

 private:
  std::unordered_map<std::string_view, int32_t> codes_;
  std::vector<int64_t> ends_;
  Buffer<char> text_;
};

class SliceColumns {
 public:
  explicit SliceColumns(const Profile& profile) : profile_(profile) {
    for (const Profile::Member& member : profile.members) rows_ += member.partition.slices.size();
  }

  struct Place {
    int64_t origin;
    int64_t rank;
    const Slices& slices;
    size_t track;
    Clock clock;
  };

  template <class ValueAt>
  Frame::Field integers(const char* name, ValueAt value_at) const {
    Frame::Field field{.name = name, .format = "l", .length = rows(), .buffers = {nullptr}};
    field.add_buffer(gather(value_at));
    return field;
  }

  Frame::Field parents() const {
    Buffer<int64_t> ids = gather([](const Place& at, Row row) {
      return at.slices.parent[row] == kNoRow ? -1 : global_id(at.origin, at.slices.parent[row]);
    });
    Frame::Field field{.name = "parent_id", .format = "l", .length = rows()};
    add_validity(field, [&](int64_t row) { return ids[row] >= 0; });
    field.add_buffer(std::move(ids));
    return field;
  }

  // `text_of` names one of a partition's ids.
  template <class Id, class TextOf>
  Frame::Field texts(const char* name, Column<Id> Slices::* column, TextOf text_of) const {
    TextDictionary dictionary;
    Buffer<int32_t> codes(rows_);
    int32_t* next = codes.data();
    for (const auto& [origin, partition] : profile_.members) {
      std::vector<int32_t> known(std::max(partition.strings.size(), kKindNames.size()), -1);
      for (const Id id : partition.slices.*column) {
        int32_t& code = known[static_cast<size_t>(id)];
        if (code < 0) code = dictionary.code_of(text_of(partition, id));
        *next++ = code;
      }
    }
    Frame::Field field{.name = name, .format = "i", .length = rows(), .buffers = {nullptr}};
    field.add_buffer(std::move(codes));
    field.dictionary = std::move(dictionary).finish();
    return field;
  }

  int64_t rows() const { return static_cast<int64_t>(rows_); }

 private:
  template <class ValueAt>
  Buffer<int64_t> gather(ValueAt value_at) const {
    Buffer<int64_t> values(rows_);
    int64_t* next = values.data();
    for (const auto& [origin, partition] : profile_.members) {
      for (size_t track = 0; track < partition.tracks.size(); ++track) {
        const Track& own = partition.tracks[track];
        const Place place{origin.id, origin.rank, partition.slices, track, own.clock};
        for (Row row = own.begin; row < own.end; ++row) *next++ = value_at(place, row);
      }
    }
    return values;
  }

  const Profile& profile_;
  size_t rows_ = 0;
};

}  // namespace

Frame slice_frame(const Profile& profile) {
  using Place = SliceColumns::Place;
  const SliceColumns all(profile);
  const auto string_of = [](const Partition& partition, StringId id) { return partition.strings[id]; };
  return {all.rows(),
          {all.integers("id", [](const Place& at, Row row) { return global_id(at.origin, row); }),
           all.integers("ts", [](const Place& at, Row row) { return at.clock(at.slices.ts[row]); }),
           all.integers("dur",
                        [](const Place& at, Row row) {
                          return at.clock(at.slices.ts[row] + at.slices.dur[row]) -
                                 at.clock(at.slices.ts[row]);
                        }),
           all.texts("name", &Slices::name, string_of), all.texts("category", &Slices::category, string_of),
           all.texts("kind", &Slices::kind, [](const Partition&, Kind kind) { return name_of(kind); }),
           all.integers("rank", [](const Place& at, Row) { return at.rank; }),
           all.integers("track_id", [](const Place& at, Row) { return global_id(at.origin, at.track); }),
           all.integers("depth", [](const Place& at, Row row) { return int64_t{at.slices.depth[row]}; }),
           all.parents()}};
}

}  // namespace accelscope::python
