#include <set>

#include <fmt/format.h>
#include <re2/re2.h>
#include "base/text.h"
#include "profile/analysis/core/named_work.h"
#include "profile/analysis/efficiency/efficiency.h"
#include "render/ranking.h"

namespace accelscope {
namespace efficiency {
namespace {

// The busiest device of the slowest rank, or null.
const Summary::Device* leading_device(const Report& report) {
  const auto time = report.step_time();
  const Summary::Device* leading = nullptr;
  for (const Summary::Device& device : report.devices) {
    if (time && device.source == time->source &&
        (leading == nullptr || device.time.compute > leading->time.compute))
      leading = &device;
  }
  return leading;
}

std::string percent(double share) {
  return share < 0.001 ? "under 0.1%" : fmt::format("{:.1f}%", 100 * share);
}

Headline headline(const Report& report) {
  const Efficiency& efficiency = efficiency_of(report);
  double sum = 0;
  double ns = 0;
  double modelled_ns = 0;
  double uncounted_ns = 0;
  int64_t devices = 0;
  std::set<std::pair<std::string, double>> peaks;
  for (const Summary::Device& device : report.devices) {
    const auto share = efficiency.share_of_peak(device);
    if (!share) continue;
    if (*share > 1)
      return {"The work beats the device's peak, so there is no MFU. Give the right one with --peak."};
    const DeviceEfficiency& own = of_device(efficiency.devices, device);
    sum += *share;
    ns += own.ns;
    modelled_ns += own.modelled_ns;
    uncounted_ns += own.uncounted_products_ns;
    peaks.emplace(own.accelerator, own.peaks.rate_in_16_bits() / 1000);
    ++devices;
  }
  // A figure from a small part of the work would say nothing of the job.
  if (devices == 0 || modelled_ns < ns / 10) return {};
  const double mfu = sum / static_cast<double>(devices);
  const bool is_floor = uncounted_ns > ns / 20;
  if (is_floor && mfu < 0.001) return {};
  const auto& [name, peak] = *peaks.begin();
  const std::string figure = (is_floor ? "at least " : "") + percent(mfu);
  std::string text = "of ";
  if (peaks.size() > 1 || peak <= 0) {
    text += "the peaks";
  } else {
    text += (name.empty() ? "" : "the " + name + "'s ") + format_rate(peak) + " TFLOP/s";
  }
  if (devices > 1) text += fmt::format(" over {}", counted(devices, "device"));
  const int64_t unprofiled = report.replay.unprofiled_ns.value_or(efficiency.step_ns);
  if (const double without = mfu / share_of(unprofiled, efficiency.step_ns);
      without > std::max(1.1 * mfu, 0.001) && without <= 1)
    text += fmt::format(", or {} without the profiler", percent(without));
  return {fmt::format("MFU is {} {}, from the operators behind {} of the compute time.", figure, text,
                      format_share(modelled_ns / ns)),
          "MFU", figure, text};
}

Section step_part_section(const Report& report, size_t /*all*/) {
  const Summary::Device* device = leading_device(report);
  const auto parts = device != nullptr ? step_parts(efficiency_of(report), *device) : std::nullopt;
  if (!parts) return {};
  constexpr std::array<const char*, kStepParts.size()> kMeanings{"the device does nothing",
                                                                 "collectives that no compute hides",
                                                                 "what 16 bits would save at the peak",
                                                                 "their time above the roofline",
                                                                 "elementwise work, norms, softmax, casts",
                                                                 "copies, and kernels of no known sort",
                                                                 "the matrix work at its roofline"};
  Section section{.title = "From the step time to the ideal",
                  .remark = report.devices.size() > 1 ? report.device_title(*device) : "",
                  .headings = {"", "", "a step", "share"},
                  .text_columns = 2,
                  .table = "step_part"};
  const int64_t step_ns = efficiency_of(report).step_ns;
  for (size_t at = 0; at < parts->size(); ++at) {
    const int64_t ns = parts->at(at);
    if (ns <= step_ns / 2000 && at + 1 < parts->size()) continue;
    section.lines.push_back({.cells = {std::string(kStepParts[at]), kMeanings[at], format_duration(ns),
                                       format_percent(ns, step_ns)},
                             .share = share_of(ns, step_ns)});
  }
  return section;
}

// A product's two matrices, as "8x1024 1024x64", or else the first tensor. A terminal has little room.
std::string tensor_shapes(const OperatorShape::Key& key, const OperatorShape& shape) {
  std::vector<Shape> tensors = parse_shapes(Inputs::of(key.inputs).shapes);
  const bool has_matrix = std::ranges::any_of(tensors, [](const Shape& one) { return one.size() > 1; });
  std::erase_if(tensors, [&](const Shape& one) { return one.size() < (has_matrix ? 2 : 1); });
  const bool needs_two = !shape.arithmetic || (shape.arithmetic->is_matrix_work() &&
                                               shape.arithmetic->family != Family::attention);
  std::vector<std::string> shapes;
  for (const Shape& one : std::span(tensors).first(std::min<size_t>(tensors.size(), needs_two ? 2 : 1)))
    shapes.push_back(fmt::format("{}", fmt::join(one, "x")));
  return join(shapes, " ");
}

std::string brief_name(const OperatorShape::Key& key) {
  static const RE2 kPrefix("^aten::_?(scaled_dot_product_|native_)?|^aclnn.*_");
  std::string name = key.name;
  RE2::Replace(&name, kPrefix, "");
  return name;
}

std::string peaks_text(const DeviceEfficiency& device) {
  std::vector<std::string> parts;
  if (!device.accelerator.empty()) parts.push_back(device.accelerator);
  if (device.peaks.gb_per_s > 0)
    parts.push_back(format_rate(device.peaks.gb_per_s) +
                    (device.has_measured_memory ? " GB/s as measured" : " GB/s"));
  return join(parts, ", ");
}

Section roofline_section(const Report& report, size_t top) {
  std::vector<ShapeRow> rows;
  for (const auto& entry : efficiency_of(report).shapes) {
    if (entry.first.has_model) rows.push_back(&entry);
  }
  if (rows.empty()) return {};
  const Summary::Device* leading = leading_device(report);
  const DeviceEfficiency device =
      leading != nullptr ? of_device(efficiency_of(report).devices, *leading) : DeviceEfficiency();
  const bool has_peaks =
      std::ranges::any_of(rows, [](ShapeRow row) { return row->second.roofline_ns().has_value(); });
  Section section{.title = has_peaks ? "Roofline" : "Achieved rates",
                  .remark = has_peaks ? peaks_text(device) : "from the shapes",
                  .headings = {"", "inputs", "type", "total", "rate"},
                  .text_columns = 3,
                  .table = "operator_shape"};
  if (has_peaks) section.headings.insert(section.headings.end(), {"bound", "of roof", "above"});
  const auto weight = [&](ShapeRow row) {
    return has_peaks ? row->second.above_roofline_ns().value_or(0) : row->second.ns;
  };
  keep_top(rows, top, weight, section);
  for (const ShapeRow row : rows) {
    const auto& [key, shape] = *row;
    const bool is_by_flops =
        shape.arithmetic->is_matrix_work() && shape.least_compute_ns >= shape.least_memory_ns;
    Section::Line line{
        .cells = {brief_name(key), tensor_shapes(key, shape),
                  std::string(key.precision ? name_of(*key.precision) : "-"), format_duration(shape.ns),
                  is_by_flops ? format_rate(shape.tflop_per_s()) + " TFLOP/s"
                              : format_rate(shape.gb_per_s()) + " GB/s"},
        .share = share_of(weight(row), total_time(report.kernels)),
        .slice_id = shape.longest_slice};
    if (const auto share = shape.roofline_share()) {
      line.cells.insert(line.cells.end(),
                        {shape.bound().value_or(""), format_share(*share), format_duration(weight(row))});
    } else if (has_peaks) {
      line.cells.insert(line.cells.end(), 3, "-");
    }
    section.lines.push_back(std::move(line));
  }
  if (Plot plot = roofline_plot(rows, device.peaks); !plot.points.empty()) section.plot = std::move(plot);
  return section;
}

Section unmodelled_section(const Report& report, size_t top) {
  std::vector<ShapeRow> rows;
  for (const auto& entry : efficiency_of(report).shapes) {
    if (!entry.first.has_model && entry.second.computes) rows.push_back(&entry);
  }
  Section section{.title = "Other input shapes",
                  .remark = "work with no model",
                  .headings = {"", "inputs", "calls", "total"},
                  .text_columns = 2,
                  .table = "operator_shape"};
  keep_top(rows, top, [](ShapeRow row) { return row->second.ns; }, section);
  for (const ShapeRow row : rows) {
    const auto& [key, shape] = *row;
    section.lines.push_back(
        {.cells = {key.name, tensor_shapes(key, shape), format_count(shape.calls), format_duration(shape.ns)},
         .share = share_of(shape.ns, total_time(report.kernels)),
         .slice_id = shape.longest_slice});
  }
  return section;
}

}  // namespace
}  // namespace efficiency

Topic efficiency_topic() {  // NOLINT(misc-use-internal-linkage): topics.cpp calls it.
  using namespace efficiency;
  Topic topic{.name = "efficiency",
              .make_state = state_of<Efficiency>,
              .headline = headline,
              .tabs = {{"shapes", "Efficiency", {step_part_section, roofline_section, unmodelled_section}}}};
  add_tables(topic);
  add_findings(topic);
  return topic;
}

}  // namespace accelscope
