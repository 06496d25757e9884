// Where on the timeline a finding can be seen: a time, the rows that matter, and a line that says what to
// see.
#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "profile/analysis/core/rank/call_sites.h"
#include "profile/query/timeline/links.h"
#include "render/escape.h"
#include "server/routes.h"

namespace accelscope::server {
namespace {

class Evidence {
 public:
  Evidence(const Report& report, const Timeline& timeline, const Finding& finding)
      : report_(report),
        timeline_(timeline),
        finding_(finding),
        source_(timeline.source(finding.source)),
        slices_(source_.partition.slices),
        has_strip_(std::ranges::count(source_.working_devices(), finding.device) > 0),
        slice_(finding.slice < slices_.size() ? finding.slice : kNoRow) {
    if (finding.time) time_ = {finding.time->start - source_.zero, finding.time->end - source_.zero};
  }

  Json find() && {
    const std::string& kind = finding_.kind;
    if (has_strip_) add_row(TrackKey::Type::device, source_, finding_.device);
    if (kind.ends_with("straggler") && slice_ != kNoRow) {
      show_wait();
    } else if (is_one_of(kind, {"unequal-stages", "pipeline-bubble"})) {
      show_stages();
    } else if (add_counters()) {
      show_time("the counters below are at their worst");
    } else if (has_strip_ && kind.starts_with("exposed-")) {
      const bool is_copy = kind == "exposed-copy";
      time_ = longest_stretch(is_copy ? 2 : 1);
      show_time(is_copy ? "it copies with no kernel running" : "it communicates with no compute running");
    } else if (has_strip_ && (time_.length() <= 0 ? slice_ == kNoRow : is_idle())) {
      show_gap();
    } else if (slice_ != kNoRow) {
      show_slice();
    } else {
      show_time("its costliest case lies");
    }
    return {{"start", time_.start},
            {"end", std::max(time_.end, time_.start + 1)},
            {"slice", selected_ ? Json(*selected_) : Json()},
            {"source", finding_.source},
            {"rows", rows_},
            {"caption", caption_}};
  }

 private:
  std::string who() const { return report_.device_title(finding_.source, finding_.device); }
  std::string label(Row row) const {
    return elide(label_of(source_.partition.strings[slices_.name[row]], slices_.kind[row]), 80);
  }

  void add_row(TrackKey::Type type, const TimelineSource& source, size_t number) {
    rows_.insert(TrackKey{type, &source, number}.text());
  }

  Interval longest_stretch(size_t part) const {
    const Interval time = source_.strip(finding_.device).longest(part);
    return {source_.time().start + time.start, source_.time().start + time.end};
  }

  bool is_idle() const {
    const auto parts =
        source_.strip(finding_.device).draw(source_.from_own_start({time_.start, time_.length(), 1}))[0];
    return parts[0] + parts[1] + parts[2] < time_.length() / 10;
  }

  // Adds the slice's track, and those of the calls and the operator that launched it.
  std::vector<size_t> add_with_causes(Row slice) {
    std::vector<size_t> host_tracks;
    if (source_.partition.track_of(slice).device == kHost) host_tracks.push_back(source_.track_number(slice));
    add_row(TrackKey::Type::slices, source_, source_.track_number(slice));
    for (const FlowArrow& link : links_of(source_.partition, slice).links) {
      if (link.kind == "backward" || source_.partition.track_of(link.from).device != kHost) continue;
      host_tracks.push_back(source_.track_number(link.from));
      add_row(TrackKey::Type::slices, source_, host_tracks.back());
    }
    return host_tracks;
  }

  // Adds the device's streams whose work is nearest to the time, and gives the work that ends it.
  Row add_streams() {
    constexpr size_t kMostStreams = 4;
    std::multimap<int64_t, size_t> by_distance;
    Row next = kNoRow;
    for (size_t number = 0; number < source_.partition.tracks.size(); ++number) {
      const Track& track = source_.partition.tracks[number];
      if (track.device != finding_.device || track.device == kHost) continue;
      Row after = source_.first_from(track, time_.end);
      Row before = after;
      while (after < track.end && !is_work(slices_.kind[after])) ++after;
      while (before > track.begin && !is_work(slices_.kind[before - 1])) --before;
      int64_t distance = after < track.end ? source_.time_of(after).start - time_.end : INT64_MAX;
      if (before > track.begin) distance = std::min(distance, time_.start - source_.time_of(before - 1).end);
      if (distance <= time_.length()) by_distance.emplace(distance, number);
      if (after < track.end && (next == kNoRow || slices_.ts[after] < slices_.ts[next])) next = after;
    }
    for (size_t count = 0; const auto& [distance, number] : by_distance) {
      if (count++ < kMostStreams) add_row(TrackKey::Type::slices, source_, number);
    }
    return next;
  }

  // The innermost of the host's slices that cover most of the time. A step's marker would say nothing.
  Row host_activity(std::span<const size_t> tracks) const {
    Row best = kNoRow;
    for (const size_t track : tracks) {
      for (const Row row :
           source_.track(track).running_at(time_.start + (time_.length() / 2) - source_.time().start)) {
        const Interval own = source_.time_of(row);
        if (std::min(own.end, time_.end) - std::max(own.start, time_.start) >= time_.length() / 2 &&
            !label(row).starts_with("ProfilerStep#") &&
            (best == kNoRow || slices_.dur[row] <= slices_.dur[best]))
          best = row;
      }
    }
    return best;
  }

  void show_time(std::string_view what) {
    if (time_.length() <= 0) time_ = source_.time();
    add_streams();
    if (rows_.empty()) rows_.insert(fmt::format("r{}", finding_.source));
    caption_ = fmt::format("{}: in these {} {}.", who(), format_duration(time_.length()), what);
  }

  // " in .item() at jobs.py:88 (step)", or nothing.
  std::string waiting_call() const {
    if (slice_ == kNoRow || source_.partition.track_of(slice_).device != kHost) return "";
    CallSites sites(source_.partition);
    const std::string place = sites.place_of(slice_);
    return fmt::format(" in {}{}", sites.call_at(slice_), place.empty() ? "" : " at " + place);
  }

  void show_gap() {
    // Beside a vendor's summaries, a timeline can lack the kernels, and so show gaps that were none.
    if (time_.length() <= 0 && !report_.sources.at(finding_.source).is_summary)
      time_ = longest_stretch(DeviceStrip::kIdle);
    if (time_.length() <= 0) {
      show_time("it idles, but the profile does not show exactly when");
      return;
    }
    const Row next = add_streams();
    const Row ender =
        slice_ != kNoRow ? slice_ : next;  // the work after the gap, or the host's slice that caused it
    const std::vector<size_t> threads = ender != kNoRow ? add_with_causes(ender) : std::vector<size_t>();
    caption_ = fmt::format("{} idles for these {}", who(), format_duration(time_.length()));
    if (finding_.kind == "sync-stall") {
      caption_ += fmt::format(", since the host has just waited for it{}, and so has launched nothing ahead.",
                              waiting_call());
    } else if (const Row busy = host_activity(threads); busy != kNoRow) {
      caption_ += fmt::format(", while the host is in {}.", label(busy));
    } else {
      caption_ += threads.empty() ? ". No launch is recorded that would say why."
                                  : ", until the host launches its next work.";
    }
  }

  void show_slice() {
    time_ = source_.time_of(slice_);
    add_with_causes(slice_);
    selected_ = global_id(finding_.source, slice_);
    caption_ = fmt::format("{}: the costliest case is this {}, which takes {}.", who(), label(slice_),
                           format_duration(time_.length()));
  }

  // The late rank's work stands beside the same collective on the ranks that wait longest for it.
  void show_wait() {
    constexpr size_t kMostPeers = 2;
    std::optional<int64_t> collective;
    report_.matching.with_device(finding_.source, finding_.device, [&](auto calls) {
      for (const Matching::Call& call : calls) {
        if (call.call->slice == slice_) collective = call.collective;
      }
    });
    std::multimap<int64_t, std::tuple<int64_t, int32_t, Row>, std::greater<>> by_wait;
    report_.matching.for_each_device([&](auto calls) {
      for (const Matching::Call& call : calls) {
        if (call.collective == collective && call.wait_for_inputs > 0 && call.call->slice != kNoRow)
          by_wait.emplace(call.wait_for_inputs, std::tuple(call.source, call.device, call.call->slice));
      }
    });
    if (finding_.absent_rank || by_wait.empty()) {
      show_slice();
      if (finding_.absent_rank)
        caption_ = fmt::format("{} waits in this collective for rank {}, whose profile is not open.", who(),
                               *finding_.absent_rank);
      return;
    }
    for (size_t count = 0; const auto& [wait, peer] : by_wait) {
      if (count++ == kMostPeers) break;
      const TimelineSource& source = timeline_.source(std::get<0>(peer));
      add_row(TrackKey::Type::slices, source, source.track_number(std::get<2>(peer)));
    }
    const auto& [wait, peer] = *by_wait.begin();
    const int64_t arrival = source_.time_of(slice_).start;
    time_ = {arrival - wait, arrival};
    add_streams();
    add_with_causes(slice_);
    caption_ = fmt::format("{} reaches {} these {} after {}, which is already in it and waits.", who(),
                           label(slice_), format_duration(wait),
                           report_.device_title(std::get<0>(peer), std::get<1>(peer)));
  }

  void show_stages() {
    std::set<int64_t> stages{report_.stage_of(finding_.source)};
    for (const auto& [source, place] : report_.stages) {
      if (stages.insert(place.stage).second) rows_.insert(fmt::format("r{}", source));
    }
    for (const Summary::Step& step : report_.steps) {
      if (step.source == finding_.source && step.device == finding_.device)
        time_ = {step.bounds.start - source_.zero, step.bounds.end - source_.zero};
    }
    show_time("");
    caption_ = "One rank of each pipeline stage. A stage waits wherever its strip is not blue.";
  }

  // They can be those of the rank itself, or of a recording of its machine.
  bool add_counters() {
    static const std::map<std::string, const char*> kCounters{{"frequency-drop", "freq|clock|throttl"},
                                                              {"cpu-quota", "throttl"},
                                                              {"swapping", "swap"},
                                                              {"saturated-disk", "disk.*busy"}};
    constexpr size_t kMostRows = 8;
    const auto pattern = kCounters.find(finding_.kind);
    if (pattern == kCounters.end()) return false;
    const RE2 wanted(fmt::format("(?i){}", pattern->second));
    for (const Timeline::Place& place : timeline_.places()) {
      const bool is_own = place.origin.id == finding_.source;
      if (!is_own && !place.origin.is_machine) continue;
      const Partition& partition = place.source().partition;
      for (size_t number = 0; number < partition.counters.size() && rows_.size() < kMostRows; ++number) {
        const CounterTrack& counter = partition.counters[number];
        if ((!is_own || counter.device == finding_.device) &&
            RE2::PartialMatch(
                fmt::format("{} {}", partition.strings[counter.group], partition.strings[counter.name]),
                wanted))
          add_row(TrackKey::Type::counter, place.source(), number);
      }
    }
    return true;
  }

  const Report& report_;
  const Timeline& timeline_;
  const Finding& finding_;
  const TimelineSource& source_;
  const Slices& slices_;
  bool has_strip_;
  Row slice_;
  Interval time_{};
  std::optional<int64_t> selected_;
  std::set<std::string> rows_;
  std::string caption_;
};

}  // namespace

Response finding_evidence(OpenProfile& profile, const Request& request) {
  const std::string kind = request.text("finding");
  const std::vector<Finding>& findings = profile.report().findings;
  const auto finding = std::ranges::find(findings, kind, &Finding::kind);
  if (finding == findings.end()) return refuse(404, fmt::format("This run has no finding '{}'.", kind));
  Json answer = Evidence(profile.report(), profile.timeline(), *finding).find();
  answer["kind"] = kind;
  return json_response(answer);
}

}  // namespace accelscope::server
