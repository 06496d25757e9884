#include "analysis/steps.h"
#include "server/routes.h"

namespace accelscope::server {

Response layout(OpenProfile& profile, const Request&) {
  Json sources = Json::array();
  for (const TimelineSource& source : profile.timeline().sources()) {
    const Interval time = source.time();
    sources.push_back({{"id", source.origin.id},
                       {"rank", source.origin.rank},
                       {"label", source.origin.label},
                       {"isMachine", source.origin.is_machine},
                       {"path", source.origin.path},
                       {"format", source.partition.info.format},
                       {"slices", source.partition.slices.size()},
                       {"lanes", source.partition.lanes.size()},
                       {"steps", source.partition.steps.size()},
                       {"start", time.start},
                       {"end", time.end},
                       {"zero", std::to_string(source.zero)},
                       {"clockOffset", profile.timeline().clock_offset(source.origin.id)},
                       {"devices", source.working_devices()}});
  }
  return json_response({{"sources", sources}, {"startsAreAligned", profile.timeline().starts_are_aligned()}});
}

Response source_tracks(OpenProfile& profile, const Request& request) {
  const TimelineSource& source = profile.timeline().source(request.integer("source"));
  const Partition& partition = source.partition;
  const size_t index_bytes = source.index_all(profile.timeline().threads());
  Json tracks = Json::array();
  for (const Track& track : partition.tracks) {
    const size_t number = tracks.size();
    const auto kinds = partition.slices.kind.subspan(track.begin, track.end - track.begin);
    tracks.push_back(
        {{"key", TrackKey{TrackKey::Type::slices, &source, number}.text()},
         {"device", track.device},
         {"group", partition.strings[track.process]},
         {"name", partition.strings[track.name]},
         {"slices", kinds.size()},
         {"hasOperators", std::ranges::any_of(kinds, [](Kind kind) { return kind == Kind::op; })},
         {"levels", source.track(number).levels()}});
  }
  Json lanes = Json::array();
  for (const Lane& lane : partition.lanes) {
    const size_t number = lanes.size();
    const LaneIndex::Extremes values = source.lane(number).extremes();
    lanes.push_back({{"key", TrackKey{TrackKey::Type::counter, &source, number}.text()},
                     {"device", lane.device},
                     {"group", partition.strings[lane.group]},
                     {"name", partition.strings[lane.name]},
                     {"unit", partition.strings[lane.unit]},
                     {"min", values.min},
                     {"max", values.max}});
  }
  Json hardware = Json::object();
  for (const Fact& fact : partition.info.facts) {
    const auto* name = std::get_if<std::string>(&fact.value);
    if (name != nullptr && fact.key.starts_with("device.") && fact.key.ends_with(".name"))
      hardware[fact.key] = *name;
  }
  return json_response(
      {{"tracks", tracks}, {"lanes", lanes}, {"hardware", hardware}, {"indexBytes", index_bytes}});
}

Response source_steps(OpenProfile& profile, const Request& request) {
  const TimelineSource& source = profile.timeline().source(request.integer("source"));
  Json steps = Json::array();
  for (const StepMark& step : source.partition.steps) {
    // Without a host side each device has its own marks, and a ruler has room for one set.
    if (step.device != source.partition.steps[0].device) continue;
    const Interval time = interval_of(step, source.partition);
    steps.push_back({{"number", std::to_string(step.number)},
                     {"start", time.start - source.zero},
                     {"end", time.end - source.zero}});
  }
  return json_response(steps);
}

Response longest_stretch(OpenProfile& profile, const Request& request) {
  const TimelineSource& source = profile.timeline().source(request.integer("source"));
  const auto part = static_cast<size_t>(request.integer("part", 0, DeviceStrip::kIdle));
  const Interval time = source.strip(request.integer("device")).longest(part);
  return json_response(
      {{"start", source.time().start + time.start}, {"end", source.time().start + time.end}});
}

}  // namespace accelscope::server
