#include "profile/formats/xla/planes.h"

#include "base/text.h"

namespace accelscope::xla {
namespace {

using protobuf::Message;

void read_plane(protobuf::Stream& stream, uint64_t end, Plane& plane) {
  enum Number : uint8_t { kName = 2, kEventType = 4, kStatName = 5, kStat = 6 };
  while (const auto head = stream.next(end)) {
    // This plane's event types are whole compiled programs.
    if (head->number == kEventType && plane.name != "/host:metadata") {
      const Message entry(stream.take(*head));
      const Message message = entry[2];
      Plane::EventType& type = plane.event_types[entry.integer(1)];
      type = {to_valid_utf8(message.bytes(2)), to_valid_utf8(message.bytes(4))};
      protobuf::for_each(entry.bytes(2), 5, [&](std::string_view stat) { type.stats.emplace_back(stat); });
    } else if (head->number == kStatName) {
      const Message entry(stream.take(*head));
      plane.stat_names.set(entry.integer(1), to_valid_utf8(entry[2].bytes(2)));
    } else if (head->number == kStat) {
      const std::string_view stat = stream.take(*head);
      plane.decode(stat);  // Damage has to show here, since nothing guards the later lookups of facts.
      plane.stats.emplace_back(stat);
    } else if (head->number == kName) {
      plane.name = to_valid_utf8(stream.take(*head));
    } else {
      stream.skip(*head);
    }
  }
  plane.is_whole = true;
}

}  // namespace

Plane::Stat Plane::decode(std::string_view stat) const {
  enum Number : uint8_t { kId = 1, kReal = 2, kUnsigned = 3, kSigned = 4, kText = 5, kReference = 7 };
  Stat decoded;
  protobuf::for_each_field(stat, [&](const protobuf::Field& field) {
    if (field.number == kId) decoded.id = field.integer();
    if (field.number == kReal) decoded.value = field.real();
    if (field.number == kUnsigned || field.number == kSigned) decoded.value = field.integer();
    if (field.number == kText) decoded.value = field.bytes;
    if (field.number == kReference) decoded.value = stat_name(field.integer());
  });
  return decoded;
}

Value Plane::fact(std::string_view name) const {
  for (const std::string& bytes : stats) {
    const Stat stat = decode(bytes);
    if (stat_name(stat.id) != name) continue;
    if (const auto* text = std::get_if<std::string_view>(&stat.value)) return to_valid_utf8(*text);
    if (const auto* number = std::get_if<int64_t>(&stat.value)) return *number;
    if (const auto* real = std::get_if<double>(&stat.value); real != nullptr && *real > 0 && *real < 1e18)
      return *real;
  }
  return {};
}

Space read_planes(const fs::path& path) {
  enum Number : uint8_t { kPlane = 1, kError = 2, kHostName = 4 };
  Space space;
  protobuf::Stream stream(path, nullptr);
  try {
    while (const auto head = stream.next()) {
      check_room_for_track(space.planes.size());
      if (head->number == kPlane) read_plane(stream, head->end, space.planes.emplace_back());
      if (head->number == kHostName) space.host = to_valid_utf8(stream.take(*head));
      space.has_errors |= head->number == kError;
      stream.skip(*head);
    }
  } catch (const protobuf::Malformed&) {  // NOLINT(bugprone-empty-catch): the pass over the events reports it
  }
  return space;
}

}  // namespace accelscope::xla
