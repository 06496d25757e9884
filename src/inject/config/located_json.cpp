#include "inject/config/located_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace accelscope {
namespace {

// Hands the parser its text, and counts the lines up to the last character that is no white space.
struct LineCounter {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  const char* at;
  int* line;
  int breaks = 0;

  reference operator*() const { return *at; }
  bool operator==(const LineCounter& other) const { return at == other.at; }

  LineCounter& operator++() {
    if (*at == '\n') ++breaks;
    if (static_cast<unsigned char>(*at++) > ' ') *line = breaks + 1;
    return *this;
  }
};

class TreeBuilder : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool null() override { return add(Type::other); }
  bool boolean(bool /*value*/) override { return add(Type::other); }
  bool number_integer(number_integer_t /*value*/) override { return add(Type::other); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return add(Type::other); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return add(Type::other); }
  bool binary(binary_t& /*value*/) override { return add(Type::other); }
  bool string(string_t& value) override { return add(Type::text, value); }
  bool start_object(size_t /*size*/) override { return open(Type::object); }
  bool start_array(size_t /*size*/) override { return open(Type::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view message = error.what();
    if (const size_t dash = message.find(" - "); dash != std::string_view::npos)
      message.remove_prefix(dash + 3);
    fault = std::string(message.substr(0, message.find("; last read")));
    return false;
  }

  int line = 1;
  std::string fault;
  LocatedJson top;

 private:
  using Type = LocatedJson::Type;

  bool add(Type type, std::string text = "") {
    open_.back()->children.push_back({type, line, std::exchange(key_, ""), std::move(text)});
    return true;
  }

  bool open(Type type) {
    constexpr size_t kDeepest = 64;
    add(type);
    open_.push_back(&open_.back()->children.back());
    if (open_.size() > kDeepest) fault = "values are nested more than 64 deep";
    return fault.empty();
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<LocatedJson*> open_{&top};
  std::string key_;
};

}  // namespace

const LocatedJson* LocatedJson::find(std::string_view name) const {
  const LocatedJson* found = nullptr;
  for (const LocatedJson& child : children) found = is(Type::object) && child.key == name ? &child : found;
  return found;
}

std::optional<JsonFault> parse_located(std::string_view text, LocatedJson& root) {
  if (text.find('\0') != std::string_view::npos) return JsonFault{1, "it holds zero bytes, as UTF-16 does"};
  TreeBuilder builder;
  if (!nlohmann::json::sax_parse(LineCounter{text.data(), &builder.line},
                                 LineCounter{text.data() + text.size(), &builder.line}, &builder))
    return JsonFault{builder.line, builder.fault};
  root = std::move(builder.top.children.front());
  return std::nullopt;
}

}  // namespace accelscope
