#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "base/problem.h"
#include "codec/input.h"

// Protobuf without a schema: a field is known by its number.
namespace accelscope::protobuf {

// What everything here throws if the bytes are no message.
using Malformed = protozero::exception;

struct Field {
  int64_t integer() const { return static_cast<int64_t>(bits); }
  double real() const { return std::bit_cast<double>(bits); }

  uint32_t number = 0;
  uint64_t bits = 0;       // of a number, in any of its encodings
  std::string_view bytes;  // of a text or a message
};

template <class Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  using Wire = protozero::pbf_wire_type;
  // This is the readers' innermost loop, and pbf_reader would check each field's type twice more.
  for (const char *at = message.data(), *end = at + message.size(); at != end;) {
    const uint64_t key = protozero::decode_varint(&at, end);
    if (key < 8 || key > UINT32_MAX) throw protozero::invalid_tag_exception();
    Field field{static_cast<uint32_t>(key >> 3U)};
    const auto take = [&](uint64_t size) {
      if (std::cmp_greater(size, end - at)) throw protozero::end_of_buffer_exception();
      return std::string_view(std::exchange(at, at + size), size);
    };
    switch (static_cast<Wire>(key & 7U)) {
      case Wire::varint: field.bits = protozero::decode_varint(&at, end); break;
      case Wire::length_delimited: field.bytes = take(protozero::decode_varint(&at, end)); break;
      case Wire::fixed64: std::memcpy(&field.bits, take(8).data(), 8); break;
      case Wire::fixed32: std::memcpy(&field.bits, take(4).data(), 4); break;
      default: throw protozero::unknown_pbf_wire_type_exception();
    }
    visit(field);
  }
}

// Visits the texts or messages of one repeated field.
template <class Visit>
void for_each(std::string_view message, uint32_t number, Visit visit) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == number) visit(field.bytes);
  });
}

// A message's fields by number. Of a repeated field it has the last.
class Message {
 public:
  // NOLINTNEXTLINE(*-member-init): only what `present_` marks is read, and clearing would double the cost.
  explicit Message(std::string_view message) {
    for_each_field(message, [&](const Field& field) {
      if (field.number >= kFields) {
        high_ = field;
        return;
      }
      present_ |= uint64_t{1} << field.number;
      slots_[field.number] = {field.bytes.data() != nullptr ? field.bytes.size() : field.bits,
                              field.bytes.data()};
    });
  }

  bool has(uint32_t number) const { return ((present_ >> number) & 1U) != 0; }
  int64_t integer(uint32_t number, int64_t fallback = 0) const {
    return has(number) && slots_[number].start == nullptr ? static_cast<int64_t>(slots_[number].bits)
                                                          : fallback;
  }
  std::string_view bytes(uint32_t number) const {
    return has(number) && slots_[number].start != nullptr
               ? std::string_view(slots_[number].start, slots_[number].bits)
               : "";
  }
  Message operator[](uint32_t number) const { return Message(bytes(number)); }
  // The last field whose number is 64 or more, which the other functions do not take.
  const Field& high() const { return high_; }

 private:
  static constexpr uint32_t kFields = 64;

  struct Slot {
    uint64_t bits;
    const char* start;
  };

  uint64_t present_ = 0;
  std::array<Slot, kFields> slots_;
  Field high_;
};

// A file's fields in order, through a bounded buffer. After a text or a message, the caller takes its bytes,
// skips them, or goes on to the fields inside it.
class Stream {
 public:
  struct Head {
    uint32_t number;
    uint64_t bits;  // of a number
    uint64_t end;   // of the field, in the file
  };

  Stream(const fs::path& path, Progress* progress) : input_(path, progress, Input::Content::bytes) {}

  // Empty at `end`, which is that of the enclosing message.
  std::optional<Head> next(uint64_t end = kFileEnd);
  // Valid until the next call.
  std::string_view take(const Head& head);
  void skip(const Head& head);
  uint64_t position() const { return input_.position() - (buffer_.size() - at_); }

  // Says why reading stopped early, or that it may have gone wrong.
  void log_damage(bool has_stopped, std::string_view what_is_kept, ProblemLog& problems) const;

 private:
  static constexpr uint64_t kFileEnd = UINT64_MAX;

  // Returns the bytes at hand, which are fewer only at the end of the file.
  size_t fill(size_t wanted) { return buffer_.size() - at_ >= wanted ? wanted : refill(wanted); }
  size_t refill(size_t wanted);

  Input input_;
  std::string buffer_;
  size_t at_ = 0;
};

}  // namespace accelscope::protobuf
