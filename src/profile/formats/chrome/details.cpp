// The part of EventDecoder that picks out what analyses need from an event's arguments.
#include "base/decimal.h"
#include "base/text.h"
#include "profile/formats/chrome/decoder.h"

namespace accelscope::chrome {

void EventDecoder::add_details(const Event& event, Row row, Kind kind) {
  if (event.has(Field::input_shapes)) add_inputs(event, row);
  if (event.has(Field::bytes) && kind != Kind::op) add_number(row, Detail::bytes, event[Field::bytes]);
  if (event.has(Field::bytes) && event.has(Field::task_type) && event.has(Field::direction))
    batch_->details.push_back({row, Detail::type, string_of(event[Field::direction])});
  if (const auto step = event.has(Field::step) ? parse_integer(event[Field::step].unquoted()) : std::nullopt;
      step >= 0)
    batch_->details.push_back({row, Detail::step, *step});
  if (event.has(Field::node_path) && (kind == Kind::other || kind == Kind::compute))
    batch_->details.push_back({row, Detail::scope, string_of(event[Field::node_path])});
  if (kind == Kind::compute || kind == Kind::call) add_launch(event, row);
  if (event.has(Field::collective)) add_collective(event[Field::args], row);
}

void EventDecoder::add_number(Row row, Detail key, JsonView json) {
  if (const auto number = json.integer(); number && *number >= 0)
    batch_->details.push_back({row, key, *number});
}

void EventDecoder::add_inputs(const Event& event, Row row) {
  // Other operators' values are of no use, and can differ in every call.
  const bool needs_settings = needs_settings_.get({batch_->slices[row].name}, [&] {
    const std::string_view name = event[Field::name].raw();
    return std::ranges::any_of(
        std::array{"convolution", "attention", "_attn", "_scaled_", "mha_", "::_softmax"},
        [&](const char* part) { return contains(name, part); });
  });
  const JsonView shapes = event[Field::input_shapes];
  const JsonView types = event[Field::input_types];
  const JsonView settings = needs_settings ? event[Field::input_values] : JsonView();
  key_.clear();
  for (const JsonView part : {shapes, types, settings}) {
    key_.append(part.raw());
    key_.push_back('\0');
  }
  const StringId inputs = inputs_.get({key_.data(), key_.size()}, [&] {
    return sink_.string(Inputs{shapes.text(), types.text(), settings.text()}.joined());
  });
  batch_->details.push_back({row, Detail::inputs, inputs});
}

void EventDecoder::add_launch(const Event& event, Row row) {
  if (event.has(Field::kernel))
    batch_->details.push_back({row, Detail::kernel, string_of(event[Field::kernel])});
  if (event.has(Field::occupancy)) add_number(row, Detail::occupancy, event[Field::occupancy]);
  if (!event.has(Field::grid)) return;
  const auto size_of = [&](JsonView dimensions) {
    const auto ask = [&] {
      const std::vector<Shape> shapes = parse_shapes("[" + dimensions.text() + "]");
      return shapes.size() == 1 ? elements_of(shapes[0]).value_or(0) : 0;
    };
    const std::string_view raw = dimensions.raw();
    return raw.size() > 24 ? long_grids_.get(raw, ask)
                           : grids_.get({word_at(raw, 0), word_at(raw, 8), word_at(raw, 16)}, ask);
  };
  int64_t blocks = size_of(event[Field::grid]);
  // This one call of HIP's counts threads, and it is how Tensile's products are launched.
  if (starts_with_any(event[Field::name].unquoted(), {"hipExtModuleLaunchKernel", "Cijk_"}))
    blocks /= std::max<int64_t>(1, size_of(event[Field::block]));
  if (blocks > 0) batch_->details.push_back({row, Detail::blocks, blocks});
}

void EventDecoder::add_collective(JsonView args, Row row) {
  static constexpr std::array<std::pair<std::string_view, Detail>, 13> kKeys{
      {{"Collective name", Detail::type},
       {"Process Group Name", Detail::group},
       {"Process Group Ranks", Detail::group_ranks},
       {"dtype", Detail::data_type},
       {"In msg nelems", Detail::elements},
       {"Out msg nelems", Detail::elements},
       {"Group size", Detail::group_size},
       {"Seq", Detail::sequence},
       {"data_type", Detail::data_type},
       {"alg_type", Detail::algorithm},
       {"count", Detail::elements_per_rank},
       {"dst rank", Detail::peer},
       {"rank_size", Detail::group_size}}};
  args.for_each_member([&](std::string_view key, JsonView value) {
    const auto* known = std::ranges::find(kKeys, key, &std::pair<std::string_view, Detail>::first);
    if (known == kKeys.end()) return;
    if (holds_text(known->second)) {
      batch_->details.push_back({row, known->second, string_of(value)});
    } else {
      add_number(row, known->second, value);
    }
  });
}

void EventDecoder::add_memory(const Event& event, Row row, int64_t ts) {
  const JsonView args = event[Field::args];
  const bool on_host = args["Device Type"].unquoted() == "0";
  const JsonView device = on_host ? JsonView() : args["Device Id"];
  const auto add = [&](std::string_view key) {
    const auto bytes = args[key].number();
    if (bytes) add_sample(event[Field::pid], JsonView(R"("[memory]")"), device.unquoted(), key, ts, *bytes);
    return bytes.has_value();
  };
  const bool has_failed = event[Field::name].unquoted() == kOutOfMemoryEvent;
  if (!add("Total Allocated") && !has_failed) add("Bytes");
  add("Total Reserved");

  const auto bytes = args["Bytes"].integer();
  const int64_t number = device.integer().value_or(kHost);
  if (!bytes || !is_valid_size(*bytes) || number < 0) return;
  // A request that failed takes nothing, and its slice has its size.
  if (has_failed && *bytes > 0) batch_->details.push_back({row, Detail::bytes, *bytes});
  batch_->allocations.push_back({.ts = ts,
                                 .bytes = has_failed ? 0 : *bytes,
                                 .total = args["Total Allocated"].integer().value_or(Allocation::kUnknown),
                                 .address = args["Addr"].integer().value_or(Allocation::kUnknown),
                                 .device = to_device(number),
                                 .slice = row});
}

}  // namespace accelscope::chrome
