#include <fmt/core.h>
#include <re2/re2.h>

#include <charconv>
#include <cmath>
#include <deque>

#include "base/decimal.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/formats/chrome/format.h"
#include "profile/formats/cuda/names.h"
#include "profile/formats/rocm/builder.h"
#include "profile/formats/xla/names.h"
#include "profile/formats/xla/planes.h"

namespace accelscope::xla {
namespace {

// The stats that shape the model. All of them become arguments.
enum class Key : uint8_t {
  correlation,
  step,
  kernel,
  copy,
  fill,
  allocation,
  release,
  hlo_op,
  scope,
  tf_op,
  annotation,
  category,
  flops,
  model_flops,
  bytes,
  shape,
  allocator,
  allocated,
  device_index,
  other
};
constexpr std::array<std::string_view, static_cast<size_t>(Key::other)> kKeyNames{
    "correlation_id",    "step_num",        "kernel_details",  "memcpy_details", "memset_details",
    "memalloc_details",  "memfree_details", "hlo_op",          "name",           "tf_op",
    "level 0",           "hlo_category",    "flops",           "model_flops",    "bytes_accessed",
    "shape_with_layout", "allocator_name",  "bytes_allocated", "index_on_host"};

// An event's own stats, over those of its type.
class Stats {
 public:
  // NOLINTNEXTLINE(*-member-init): only what `present_` marks is read, and clearing it for each event is
  // slow.
  explicit Stats(const Stats* of_type = nullptr) : of_type_(of_type) {}

  void set(Key key, const Plane::Stat& stat) {
    Slot& slot = slots_.at(static_cast<size_t>(key));
    slot = {-1, "", 0};
    if (const auto* number = std::get_if<int64_t>(&stat.value)) slot.number = *number;
    if (const auto* text = std::get_if<std::string_view>(&stat.value))
      slot = {-1, text->data(), text->size()};
    if (stat.value.index() != 0) present_ |= bit(key);
  }
  bool has(Key key) const { return find(key) != nullptr; }
  std::string_view text(Key key) const {
    return has(key) ? std::string_view(find(key)->text, find(key)->size) : "";
  }
  int64_t number(Key key) const { return has(key) ? find(key)->number : -1; }

 private:
  struct Slot {
    int64_t number;
    const char* text;
    size_t size;
  };

  static uint32_t bit(Key key) { return 1U << static_cast<uint32_t>(key); }
  const Slot* find(Key key) const {
    const Stats* owner = (present_ & bit(key)) != 0 ? this : of_type_;
    return owner != nullptr && (owner->present_ & bit(key)) != 0 ? &owner->slots_.at(static_cast<size_t>(key))
                                                                 : nullptr;
  }

  const Stats* of_type_;
  uint32_t present_ = 0;
  std::array<Slot, kKeyNames.size() + 1> slots_;
};

// From "regs:16 grid:4,1,1 block:1024,1,1". What is missing is 0.
std::array<int64_t, 3> numbers_after(std::string_view details, std::string_view key) {
  std::array<int64_t, 3> numbers{};
  const size_t at = details.find(key);
  if (at == std::string_view::npos) return numbers;
  const char* next = details.data() + at + key.size();
  for (int64_t& number : numbers) {
    next = std::from_chars(next, details.end(), number).ptr;
    if (next == details.end() || *next != ',') break;
    ++next;
  }
  return numbers;
}

class PlaneReader {
 public:
  PlaneReader(const Plane& plane, Draft& draft, bool keep_args)
      : plane_(plane), draft_(draft), keep_args_(keep_args), device_(device_of(plane.name).value_or(kHost)) {}

  void read_line(protobuf::Stream& stream, uint64_t end) {
    enum Number : uint8_t { kName = 2, kStart = 3, kEvent = 4, kDisplayName = 11 };
    track_ = draft_.add_track({device_, plane_.name});
    start_ = 0;
    role_ = device_ == kHost ? Role::host : Role::derived;
    while (const auto head = stream.next(end)) {
      if (head->number == kEvent) {
        add_event_in(stream.take(*head));
      } else if (head->number == kName || head->number == kDisplayName) {
        name_line(to_valid_utf8(stream.take(*head)), head->number == kName);
      } else {
        if (head->number == kStart)
          start_ = std::clamp(static_cast<int64_t>(head->bits), -limit::kTimeNs, limit::kTimeNs);
        stream.skip(*head);
      }
    }
  }

  void finish() {
    if (device_ == kHost || !has_events_) return;
    const auto set = [&](const char* key, Value value) {
      draft_.set_fact(fmt::format("device.{}.{}", device_, key), std::move(value));
    };
    constexpr std::array<std::pair<const char*, const char*>, 7> kFacts{
        {{"name", "gpu_device_name"},
         {"name", "device_type_string"},
         {"memory_bytes", "memory_size"},
         {"cores", "core_count"},
         {"memory_bytes_per_s", "memory_bandwidth"},
         {"peak_tflop_per_s", "peak_teraflops_per_second"},
         {"peak_gb_per_s", "peak_hbm_bw_gigabytes_per_second"}}};
    for (const auto& [key, stat] : kFacts) set(key, plane_.fact(stat));
    const Value major = plane_.fact("compute_cap_major");
    const Value minor = plane_.fact("compute_cap_minor");
    if (std::holds_alternative<int64_t>(major) && std::holds_alternative<int64_t>(minor))
      set("compute_capability", fmt::format("{}.{}", std::get<int64_t>(major), std::get<int64_t>(minor)));
    if (!plane_.is_whole) {
      draft_.problems.add(problem_kind::kMissingDeviceWork,
                          "the cut has lost the names of a device's events, so they do not count as work");
    } else if (!has_work_) {
      draft_.problems.add(
          problem_kind::kMissingDeviceWork,
          fmt::format("{} has events, but none on a stream or under XLA Ops, so they do not count as work",
                      plane_.name));
    }
  }

 private:
  // A device's other lines describe the same time again.
  enum class Role : uint8_t { host, stream, tpu_ops, steps, derived };

  // What all events of a type share.
  struct Shared {
    StringId name = 0;
    Kind work = Kind::compute;
    StringId category = 0;
    StringId inputs = 0;
    Stats stats;
    JsonObjectWriter args;
  };

  void name_line(std::string name, bool decides_role) {
    if (decides_role && device_ != kHost) {
      if (name.starts_with("Stream #")) role_ = Role::stream;
      if (name == "XLA Ops" && contains(plane_.name, ":TPU:")) role_ = Role::tpu_ops;
      if (name == "Steps") role_ = Role::steps;
    }
    if (!name.empty()) draft_.tracks[track_].name = std::move(name);
  }

  Key key_of(int64_t id) {
    if (const Key* known = keys_.find(id)) return *known;
    const auto key = static_cast<Key>(std::ranges::find(kKeyNames, plane_.stat_name(id)) - kKeyNames.begin());
    keys_.set(id, key);
    return key;
  }

  void add_stat(std::string_view bytes, Stats& stats, JsonObjectWriter& args) {
    const Plane::Stat stat = plane_.decode(bytes);
    stats.set(key_of(stat.id), stat);
    const std::string_view name = keep_args_ ? plane_.stat_name(stat.id) : "";
    if (name.empty() || name.starts_with('_')) return;
    if (const auto* number = std::get_if<int64_t>(&stat.value)) args.add(name, *number);
    if (const auto* real = std::get_if<double>(&stat.value); real != nullptr && std::isfinite(*real))
      args.add(name, *real);
    if (const auto* text = std::get_if<std::string_view>(&stat.value)) args.add(name, *text);
  }

  const Shared& shared_by(int64_t id) {
    if (const Shared* const* known = type_by_id_.find(id)) return **known;
    Shared& shared = types_.emplace_back();
    type_by_id_.set(id, &shared);
    const auto type = plane_.event_types.find(id);
    std::string name = fmt::format("event {}", id);
    if (type != plane_.event_types.end()) {
      // A TPU op's own name is its whole HLO text.
      const auto& [long_name, display_name, stats] = type->second;
      name = display_name.empty() ? long_name : display_name;
      if (keep_args_ && name != long_name) shared.args.add("long_name", long_name);
      for (const std::string& stat : stats) add_stat(stat, shared.stats, shared.args);
    }
    const std::string category = to_valid_utf8(shared.stats.text(Key::category));
    shared.name = draft_.strings.intern(rocm::kernel_name(name));
    shared.category = draft_.strings.intern(category);
    shared.work = work_kind(name, category);
    shared.inputs = stated_cost(shared.stats);
    return shared;
  }

  StringId stated_cost(const Stats& stats) {
    static const RE2 kShape(R"(^\(?(\w+)(\[[\d,]*\]))");
    const int64_t flops = std::max(
        stats.number(stats.number(Key::model_flops) > 0 ? Key::model_flops : Key::flops), int64_t{0});
    if (stats.number(Key::bytes) <= 0 && flops == 0) return 0;
    const std::string_view category = stats.text(Key::category);
    // These two only start and await a transfer, whose bytes move while other ops run.
    if (category.ends_with("-start") || category.ends_with("-done")) return 0;
    // A TPU runs every product as a convolution, and a custom call states operations only for its products.
    const bool multiplies =
        contains(category, "convolution") || contains(category, "dot") || category == "custom-call";
    std::string type;
    std::string shape;
    RE2::PartialMatch(stats.text(Key::shape), kShape, &type, &shape);
    const std::string shapes = "[" + replace_all(shape, ",", ", ") + "]";
    const std::string cost = fmt::format("{} {} {}", flops, std::max<int64_t>(stats.number(Key::bytes), 0),
                                         multiplies ? "matrix" : "other");
    return draft_.strings.intern(Inputs{.shapes = shapes, .types = type, .cost = cost}.joined());
  }

  void add_event_in(std::string_view message) {
    enum Number : uint8_t { kType = 1, kOffset, kDuration, kStat, kOccurrences };
    try {
      std::array<int64_t, kStat> numbers{};
      bool is_sum = false;
      own_stats_.clear();
      protobuf::for_each_field(message, [&](const protobuf::Field& field) {
        if (field.number < kStat) numbers.at(field.number) = field.integer();
        if (field.number == kStat) own_stats_.push_back(field.bytes);
        is_sum |= field.number == kOccurrences;
      });
      if (is_sum) return;  // It has no place in time.
      const Shared& shared = shared_by(numbers[kType]);
      Stats stats(&shared.stats);
      JsonObjectWriter args;
      if (keep_args_) args = shared.args;
      for (const std::string_view stat : own_stats_) add_stat(stat, stats, args);
      constexpr int64_t kLongestPs = INT64_MAX / 2;
      const int64_t offset = std::clamp(numbers[kOffset], -kLongestPs, kLongestPs);
      const int64_t end = offset + std::clamp(numbers[kDuration], -kLongestPs, kLongestPs - 500);
      const Row slice =
          draft_.add_slice(track_, start_ + ((offset + 500) / 1000), start_ + ((end + 500) / 1000),
                           Kind::other, shared.name, shared.category, draft_.args.add(args.text()));
      has_events_ = true;
      if (slice != kNoRow && plane_.is_whole) give_meaning(slice, shared, stats);
    } catch (const protobuf::Malformed&) {
      draft_.problems.add(problem_kind::kSkippedEvent, "skipped an event that is damaged");
    }
  }

  void give_meaning(Row row, const Shared& shared, const Stats& stats) {
    SliceDraft& slice = draft_.slices[row];
    const bool is_linked =
        stats.number(Key::correlation) > 0 && (role_ == Role::host || role_ == Role::stream);
    if (is_linked) draft_.correlations.push_back({stats.number(Key::correlation), row});
    if (role_ == Role::stream || role_ == Role::tpu_ops) {
      add_work(row, shared, stats);
    } else if (role_ != Role::host) {
      slice.kind = Kind::derived;
      if (const auto step = role_ == Role::steps
                                ? parse_integer(split(draft_.strings[slice.name], ' ').back())
                                : std::nullopt)
        draft_.steps.push_back({*step, slice.ts, slice.ts + slice.dur, device_});
    } else if (is_linked) {
      slice.kind = Kind::call;
    } else if (const auto step = step_in(stats)) {
      slice.kind = Kind::annotation;
      draft_.steps.push_back({*step, slice.ts, slice.ts + slice.dur});
    } else if (draft_.strings[slice.name].starts_with('$')) {
      slice.kind = Kind::python;
    } else if (slice.dur == 0) {
      slice.kind = Kind::instant;
      if (stats.has(Key::allocated)) add_allocated(slice.ts, stats);
    }
  }

  static std::optional<int64_t> step_in(const Stats& stats) {
    return stats.number(Key::step) >= 0 ? stats.number(Key::step) : parse_integer(stats.text(Key::step));
  }

  void add_work(Row row, const Shared& shared, const Stats& stats) {
    has_work_ = true;
    Kind kind = shared.work;
    if (stats.has(Key::kernel)) kind = Kind::compute;
    if (stats.has(Key::copy) || stats.has(Key::fill)) kind = Kind::copy;
    if (stats.has(Key::allocation) || stats.has(Key::release)) kind = Kind::task;
    draft_.slices[row].kind = kind;
    if (!is_work(kind)) return;
    if (shared.inputs != 0) draft_.add_number(row, Detail::inputs, shared.inputs);
    cuda::add_grid(draft_, row, numbers_after(stats.text(Key::kernel), "grid:"));
    if (const int64_t bytes = numbers_after(stats.text(Key::copy), "size:")[0]; bytes > 0)
      draft_.add_number(row, Detail::bytes, bytes);

    // TensorFlow's op is "scope/name:Type". JAX's is its scope and primitive, beside the name of the HLO op.
    std::string_view path = stats.text(stats.has(Key::scope) ? Key::scope : Key::tf_op);
    if (path.empty()) path = stats.text(Key::annotation);
    const size_t colon = std::min(path.rfind(':'), path.size());
    StringId op = role_ == Role::tpu_ops ? shared.name : intern(stats.text(Key::hlo_op));
    if (op == 0 && colon < path.size()) op = intern(path.substr(colon + 1));
    if (op == 0) return;
    draft_.add_number(row, Detail::op, op);
    if (const size_t last = path.rfind('/', colon); last != std::string_view::npos)
      draft_.add_number(row, Detail::scope, intern(path.substr(0, last)));
  }

  // Text is checked only when it is new.
  StringId intern(std::string_view text) {
    if (text.empty()) return 0;
    const size_t known = draft_.strings.size();
    const StringId id = draft_.strings.intern(text);
    if (id >= known && !is_utf8(text)) repaired_[id] = draft_.strings.intern(to_valid_utf8(text));
    const auto repaired = repaired_.find(id);
    return repaired == repaired_.end() ? id : repaired->second;
  }

  // A GPU's allocator is such as "GPU_3_bfc". Those of pinned host memory are left out.
  void add_allocated(int64_t ts, const Stats& stats) {
    const std::string_view allocator = stats.text(Key::allocator);
    const int64_t device = allocator.starts_with("GPU_") && allocator.ends_with("_bfc")
                               ? parse_integer(allocator.substr(4, allocator.size() - 8)).value_or(-1)
                               : stats.number(Key::device_index);
    if (device >= 0)
      draft_.add_sample(draft_.add_counter_track({to_device(device), kAllocatorGroup, "Allocated", "B"}), ts,
                        static_cast<double>(stats.number(Key::allocated)));
  }

  const Plane& plane_;
  Draft& draft_;
  bool keep_args_;
  int32_t device_;
  sqlite::IdMap<Key> keys_;
  std::deque<Shared> types_;
  sqlite::IdMap<const Shared*> type_by_id_;
  std::vector<std::string_view> own_stats_;  // of the current event
  std::map<StringId, StringId> repaired_;
  uint32_t track_ = 0;
  int64_t start_ = 0;
  Role role_ = Role::host;
  bool has_events_ = false;
  bool has_work_ = false;
};

// Returns false if the file ends early.
bool read_events(protobuf::Stream& stream, const Space& space, bool keep_args, Draft& draft) {
  constexpr uint32_t kLine = 3;
  std::optional<PlaneReader> reader;
  try {
    auto plane = space.planes.begin();
    while (const auto head = stream.next()) {
      if (head->number == 1 && plane != space.planes.end()) {
        reader.emplace(*plane++, draft, keep_args);
        while (const auto part = stream.next(head->end)) {
          if (part->number == kLine) reader->read_line(stream, part->end);
          stream.skip(*part);
        }
        reader->finish();
        reader.reset();
      }
      stream.skip(*head);
    }
  } catch (const protobuf::Malformed&) {
    if (reader) reader->finish();
    return false;
  }
  return std::ranges::all_of(space.planes, &Plane::is_whole);
}

}  // namespace

Draft read_xplane(const fs::path& path, const ReadOptions& options) {
  const log::Stage stage("read " + path.string());
  Draft draft;
  draft.info.format = "XPlane";
  draft.info.profiler = chrome::kXla.name;
  draft.problems.set_file(path);
  const Space space = read_planes(path);
  protobuf::Stream stream(path, options.progress);
  const bool is_whole = read_events(stream, space, options.keep_args, draft);
  stream.log_damage(!is_whole, "the planes before that are kept, and the last one's events have no names",
                    draft.problems);
  if (space.has_errors)
    draft.problems.add(problem_kind::kDroppedRecords,
                       "the profiler reported an error, so events may be missing");
  draft.set_fact("host.name", space.host);

  // The plane of the task's environment can hold its command line too. Only the start is taken from it.
  for (const Plane& plane : space.planes) {
    const Value start = plane.name == "Task Environment" ? plane.fact("profile_start_time") : Value();
    if (const auto* ns = std::get_if<int64_t>(&start);
        ns != nullptr && *ns > 0 && is_valid_time(*ns) && !draft.has_unix_times())
      draft.info.clock.base_ns = *ns;
  }
  // Nothing links a TPU's ops to the host, so there the device's own steps are the better ones.
  const auto on_device = [](const StepMark& step) { return step.device != kHost; };
  if (draft.correlations.empty() && std::ranges::any_of(draft.steps, on_device))
    std::erase_if(draft.steps, std::not_fn(on_device));
  return draft;
}

}  // namespace accelscope::xla
