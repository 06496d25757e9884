#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include <string_view>

#include <bit>
#include "base/limits.h"
#include "codec/json_repair.h"
#include "codec/json_text.h"
#include "codec/json_tokens.h"

namespace accelscope::chrome {

constexpr size_t kPadding = TokenIndex::kPadding;

// The members of an event that we read. Those after `args` are members of its args.
enum class Field : uint8_t {
  ph,
  name,
  cat,
  pid,
  tid,
  ts,
  dur,
  id,
  id2,
  bp,
  scope,
  bind_id,
  flow_in,
  flow_out,
  args,
  correlation,
  device,
  stream,
  task_type,
  input_shapes,
  input_types,
  input_values,
  bytes,
  step,
  grid,
  block,
  direction,
  occupancy,
  kernel,
  node_path,
  begin_ns,
  end_ns,
  collective,  // any member that only a collective or its sub-task has
  ignored,
};

// Where the fields of an event lie, counted from its opening brace.
struct EventLayout {
  struct Extent {
    uint32_t begin;
    uint32_t end;
  };

  static constexpr uint64_t bit(Field field) { return uint64_t{1} << static_cast<unsigned>(field); }

  uint64_t present = 0;  // Clearing `fields` for each event is slow.
  std::array<Extent, static_cast<size_t>(Field::ignored)> fields{};
};

// A well-formed event in padded text.
struct Event {
  bool has(Field field) const { return (layout->present & EventLayout::bit(field)) != 0; }

  [[gnu::always_inline]] JsonView operator[](Field field) const {
    const auto [begin, end] = has(field) ? layout->fields[static_cast<size_t>(field)] : EventLayout::Extent{};
    return JsonView({text + begin, end - begin});
  }

  const char* text = nullptr;
  const EventLayout* layout = nullptr;
};

// Steps through a run of events, checks their grammar and notes where the fields lie. It accepts only
// what JsonRepairer would pass unchanged, so it makes no difference which of the two sees an event first.
class EventCursor {
 public:
  enum class Step : uint8_t { event, end, not_well_formed };

  EventCursor(std::string_view text, const uint32_t* tokens) : text_(text), token_(tokens) {}

  Step next() {
    while (peek() == ',') ++token_;
    if (*token_ == text_.size()) return Step::end;
    start_ = *token_;
    layout_.present = 0;
    return peek() == '{' && object<event_field>(1) ? Step::event : Step::not_well_formed;
  }

  Event event() const { return {text_.data() + start_, &layout_}; }

 private:
  // `key` points after the opening quote, and the literal ends with the closing one.
  template <size_t kSize>
  [[gnu::always_inline]] static bool is(const char* key,
                                        const char (&literal)[kSize]) {  // NOLINT(modernize-avoid-c-arrays)
    return std::memcmp(key, literal, kSize - 1) == 0;
  }

  [[gnu::always_inline]] static Field event_field(const char* key) {
    if (is(key, "ph\"")) return Field::ph;
    if (is(key, "cat\"")) return Field::cat;
    if (is(key, "name\"")) return Field::name;
    if (is(key, "pid\"")) return Field::pid;
    if (is(key, "tid\"")) return Field::tid;
    if (is(key, "ts\"")) return Field::ts;
    if (is(key, "dur\"")) return Field::dur;
    if (is(key, "args\"")) return Field::args;
    if (is(key, "id\"")) return Field::id;
    if (is(key, "bp\"")) return Field::bp;
    if (is(key, "s\"")) return Field::scope;
    if (is(key, "id2\"")) return Field::id2;
    if (is(key, "bind_id\"")) return Field::bind_id;
    if (is(key, "flow_in\"")) return Field::flow_in;
    return is(key, "flow_out\"") ? Field::flow_out : Field::ignored;
  }

  [[gnu::always_inline]] static Field args_field(const char* key) {
    const auto if_is = [key](const auto& literal, Field field) {
      return is(key, literal) ? field : Field::ignored;
    };
    switch (*key) {
      case 'c':
        return is(key, "correlation_id\"") || is(key, "correlation id\"")
                   ? Field::correlation
                   : if_is("correlation\"", Field::correlation);
      case 'd':
        if (is(key, "device\"") || is(key, "dev-id\"")) return Field::device;
        return is(key, "dst rank\"") ? Field::collective : if_is("data size(Byte)\"", Field::bytes);
      case 's':
        if (is(key, "stream\"")) return Field::stream;
        return is(key, "size\"") ? Field::bytes : if_is("step_num\"", Field::step);
      case 'n': return if_is("name\"", Field::node_path);
      case 'f': return if_is("fullname\"", Field::node_path);
      case 'p': return if_is("parent_name\"", Field::node_path);
      case 'B': return if_is("BeginNs\"", Field::begin_ns);
      case 'E': return if_is("EndNs\"", Field::end_ns);
      case 'g': return if_is("grid\"", Field::grid);
      case 'e': return if_is("est. achieved occupancy %\"", Field::occupancy);
      case 'k': return if_is("kernel\"", Field::kernel);
      case 'T': return if_is("Task Type\"", Field::task_type);
      case 'h': return if_is("hlo_category\"", Field::task_type);
      case 'b': return is(key, "block\"") ? Field::block : if_is("bytes\"", Field::bytes);
      case 'm': return if_is("memcpy direction\"", Field::direction);
      case 'a': return if_is("alg_type\"", Field::collective);
      case 'C': return if_is("Concrete Inputs\"", Field::input_values);
      case 'I':
        if (is(key, "Input Dims\"") || is(key, "Input dims\"")) return Field::input_shapes;
        return is(key, "Input type\"") ? Field::input_types : if_is("In msg nelems\"", Field::collective);
      default: return Field::ignored;
    }
  }

  static Field no_field(const char* /*key*/) { return Field::ignored; }

  char peek() const { return text_.data()[*token_]; }  // NOLINT(readability-simplify-subscript-expr): padding

  bool take(char expected) {
    if (peek() != expected) return false;
    ++token_;
    return true;
  }

  // Where the value before the current token ends. Only white space can lie between the two.
  uint32_t end_of_value() const {
    uint32_t end = *token_;
    while (static_cast<unsigned char>(text_[end - 1]) <= ' ') --end;
    return end;
  }

  template <Field (*kFieldOf)(const char*)>
  bool object(int depth) {
    ++token_;
    if (take('}')) return true;
    while (true) {
      const char* key = text_.data() + *token_ + 1;
      if (!take('"') || !take(':')) return false;
      const Field field = kFieldOf(key);
      const uint32_t begin = *token_;
      const bool is_args = field == Field::args && peek() == '{';
      if (!(is_args ? object<args_field>(depth + 1) : value(depth))) return false;
      if (field != Field::ignored) {
        layout_.fields[static_cast<size_t>(field)] = {begin - start_, end_of_value() - start_};
        layout_.present |= EventLayout::bit(field);
      }
      if (!take(',')) return take('}');
    }
  }

  // How many of 16 bytes are digits or points, counted at once. A loop would mispredict at each number's end.
  [[gnu::always_inline]] static int leading_digits(const char* padded) {
    using Bytes = uint8_t __attribute__((vector_size(16)));
    Bytes bytes;
    std::memcpy(&bytes, padded, sizeof bytes);
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>((bytes - '0' > 9) & (bytes != '.'));
    return (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  }

  [[gnu::always_inline]] bool value(int depth) {
    const char first = peek();
    if (first == '"') {
      ++token_;
      return true;
    }
    if (!kBare[static_cast<unsigned char>(first)]) return container(depth + 1);
    const char* at = text_.data() + *token_++;
    const char* next = text_.data() + *token_;
    for (at += leading_digits(at); kBare[static_cast<unsigned char>(*at)];) ++at;
    return at == next || *at == ' ' || *at == '\n' || *at == '\r' || *at == '\t';
  }

  [[gnu::noinline]] bool container(int depth) {
    if (depth > limit::kNestingDepth) return false;
    if (peek() == '{') return object<no_field>(depth);
    if (!take('[')) return false;
    if (take(']')) return true;
    while (value(depth)) {
      if (!take(',')) return take(']');
    }
    return false;
  }

  static constexpr std::array<bool, 256> kBare = [] {
    std::array<bool, 256> table{};
    for (size_t c = 0; c < 128; ++c) table[c] = is_bare_char(static_cast<char>(c));
    return table;
  }();

  std::string_view text_;
  const uint32_t* token_;
  uint32_t start_ = 0;
  EventLayout layout_;
};

}  // namespace accelscope::chrome
