#include <map>

#include "profile/analysis/core/named_work.h"
#include "profile/analysis/report_page.h"
#include "profile/model/names/short_name.h"
#include "render/problems.h"
#include "server/routes.h"

namespace accelscope::server {
namespace {

Json parts_of(const Breakdown& time) {
  return {time.compute, time.exposed_communication, time.exposed_copy, time.idle};
}

Json overview_headlines(const Report& report) {
  Json all = Json::array();
  for (const auto& [text, name, figure, note] : headlines(report))
    all.push_back({{"text", text}, {"name", name}, {"figure", figure}, {"note", note}});
  return all;
}

Json overview_devices(const Report& report) {
  Json devices = Json::array();
  std::map<int64_t, int> devices_in;
  for (const Summary::Device& row : report.devices) ++devices_in[row.source];
  for (const Summary::Device& row : report.devices) {
    devices.push_back({{"source", row.source},
                       {"device", row.device},
                       {"hasSiblings", devices_in[row.source] > 1},
                       {"hardware", report.hardware(row)},
                       {"parts", parts_of(row.time)}});
  }
  return devices;
}

// Of the slowest rank, so that they add up to the step time. Without steps, the profile is one.
Json mean_step_parts(const Report& report, const JobStepTime& step_time) {
  std::vector<Breakdown> times;
  for (const Summary::Step* step : step_time.steps) times.push_back(step->time);
  if (const auto device = std::ranges::find(report.devices, step_time.source, &Summary::Device::source);
      times.empty() && device != report.devices.end())
    times.push_back(device->time);
  Breakdown mean;
  for (const auto part : {&Breakdown::compute, &Breakdown::exposed_communication, &Breakdown::exposed_copy}) {
    for (const Breakdown& time : times) mean.*part += time.*part / std::ssize(times);
  }
  const int64_t busy = mean.compute + mean.exposed_communication + mean.exposed_copy;
  mean.idle = std::max<int64_t>(0, step_time.mean_ns - busy);
  return busy > 0 ? parts_of(mean) : Json();
}

// One entry for each step number, however many ranks there are: the slowest, and how far the rest differ.
Json overview_steps(const Report& report, const Timeline& timeline) {
  Json steps = Json::array();
  for (const auto& [number, spread] : job_steps(report.steps)) {
    const Summary::Step& step = *spread.slowest;
    const int64_t zero = timeline.place(step.source).zero;
    steps.push_back({{"number", std::to_string(number)},
                     {"source", step.source},
                     {"start", step.bounds.start - zero},
                     {"end", step.bounds.end - zero},
                     {"shortest", spread.shortest_ns}});
  }
  return steps;
}

// From the report, since the rank that has it may not have been read.
std::optional<int64_t> longest_run_of(const CallTree& tree, const std::string& name) {
  std::vector<std::optional<bool>> text_fits(tree.texts.size());
  const CallTree::Node* longest = nullptr;
  for (const CallTree::Node& node : tree.nodes) {
    if (!is_work(node.kind) || (longest != nullptr && node.longest_ns <= longest->longest_ns)) continue;
    std::optional<bool>& fits = text_fits[node.name];
    if (!fits) fits = short_name(tree.name_of(node)) == name;
    if (*fits) longest = &node;
  }
  return longest != nullptr ? std::optional(longest->longest_slice) : std::nullopt;
}

Json overview_kernels(const Report& report) {
  constexpr size_t kMostKernels = 10;
  Json kernels = Json::array();
  for (const Report::NamedWork& row : by_short_name(report.kernels)) {
    if (kernels.size() == kMostKernels) break;
    const auto longest = longest_run_of(report.tree, row.name);
    kernels.push_back({{"name", row.name},
                       {"longest", longest ? Json(*longest) : Json()},
                       {"label", label_of(row.name, row.kind)},
                       {"kind", name_of(row.kind)},
                       {"count", row.durations.count()},
                       {"total", row.durations.total()}});
  }
  return kernels;
}

Json overview_problems(const Report& report, const Timeline& timeline) {
  std::map<std::string_view, int64_t> source_in;
  for (const Timeline::Place& place : timeline.places()) {
    for (const Problem& problem : info_of(place).problems) source_in.emplace(problem.file, place.origin.id);
    source_in.emplace(place.origin.path, place.origin.id);
  }
  Json problems = Json::array();
  for (const Problem& problem : report.problems) {
    const auto source = source_in.find(problem.file);
    problems.push_back({{"kind", problem.kind},
                        {"text", describe(problem)},
                        {"source", source == source_in.end() ? Json() : Json(source->second)}});
  }
  return problems;
}

}  // namespace

Response overview(OpenProfile& profile, const Request&) {
  const Report& report = profile.report();
  Json findings = Json::array();
  for (const Finding* one : report.findings_by_gain()) {
    const Finding& finding = *one;
    findings.push_back({{"kind", finding.kind},
                        {"cost", finding.cost_ns},
                        {"gain", finding.gain_ns ? Json(*finding.gain_ns) : Json()},
                        {"message", report.gain_and_message(finding)},
                        {"advice", finding.advice}});
  }
  const auto step_time = report.step_time();
  return json_response(
      {{"findings", findings},
       {"stepTime", step_time ? step_time->mean_ns : 0},
       {"unprofiledStepTime", report.replay.unprofiled_ns ? Json(*report.replay.unprofiled_ns) : Json()},
       {"stepParts", step_time ? mean_step_parts(report, *step_time) : Json()},
       {"headlines", overview_headlines(report)},
       {"devices", overview_devices(report)},
       {"steps", overview_steps(report, profile.timeline())},
       {"kernels", overview_kernels(report)},
       {"kernelTotal", total_time(report.kernels)},
       {"problems", overview_problems(report, profile.timeline())}});
}

}  // namespace accelscope::server
