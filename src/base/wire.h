#pragma once

#include <array>
#include <bit>
#include <map>
#include <optional>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/fields.h"

// Values as bytes that every machine and every later release can read; docs/summary-format.md has the rules.
// A struct is stored by the order of its fields and an enum by its numbers, so both may only grow at the end.
namespace accelscope::wire {

template <class T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;

// `fields_of` cannot tell these from structs.
template <class T>
concept List = requires(T list) { list.begin(); };

class Writer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (Whole<T>) {
      protozero::add_varint_to_buffer(&bytes_, protozero::encode_zigzag64(static_cast<int64_t>(value)));
    } else if constexpr (List<T>) {
      put(value.size());
      for (const auto& item : value) put(item);
    } else {
      std::apply([&](const auto&... fields) { (put(sizeof...(fields)), ..., put(fields)); },
                 fields_of(const_cast<T&>(value)));
    }
  }

  void put(double value) { put(std::bit_cast<int64_t>(value)); }
  void put(std::monostate /*nothing*/) {}

  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }

  template <class First, class Second>
  void put(const std::pair<First, Second>& pair) {
    put(pair.first);
    put(pair.second);
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class... Choices>
  void put(const std::variant<Choices...>& value) {
    put(value.index());
    std::visit([&](const auto& held) { put(held); }, value);
  }

  std::string finish() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Malformed : public LimitError {
 public:
  Malformed() : LimitError("is damaged. Copy it again, or summarise its profile again.") {}
};

inline void require(bool holds) {
  if (!holds) throw Malformed();
}

// Throws Malformed. What an earlier release did not store keeps its default.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  int64_t number() {
    try {
      return protozero::decode_zigzag64(protozero::decode_varint(&at_, end_));
    } catch (const protozero::exception&) {
      throw Malformed();
    }
  }

  size_t count(size_t most) {
    const auto stated = static_cast<size_t>(number());
    require(stated <= most);
    return stated;
  }

  // No item is shorter than a byte.
  size_t length() {
    const auto stated = static_cast<size_t>(number());
    require(std::cmp_less_equal(stated, end_ - at_));
    return stated;
  }

  template <class T>
  void get(T& value) {
    if constexpr (Whole<T>) {
      value = static_cast<T>(number());
    } else {
      std::apply(
          [&](auto&... fields) {
            size_t left = count(sizeof...(fields));
            (void)((left-- > 0 && (get(fields), true)) && ...);
          },
          fields_of(value));
    }
  }

  void get(double& value) { value = std::bit_cast<double>(number()); }
  void get(std::monostate& /*nothing*/) {}

  void get(std::string& text) {
    const size_t size = length();
    text.assign(std::exchange(at_, at_ + size), size);
  }

  template <class T>
  void get(std::vector<T>& items) {
    items.resize(length());
    for (T& item : items) get(item);
  }

  template <class T, size_t kSize>
  void get(std::array<T, kSize>& items) {
    for (size_t at = 0, size = count(kSize); at < size; ++at) get(items[at]);
  }

  template <class Key, class T, class Less>
  void get(std::map<Key, T, Less>& items) {
    for (size_t left = length(); left > 0; --left) items.insert(items.end(), next<std::pair<Key, T>>());
  }

  template <class First, class Second>
  void get(std::pair<First, Second>& pair) {
    get(pair.first);
    get(pair.second);
  }

  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }

  template <class... Choices>
  void get(std::variant<Choices...>& value) {
    const size_t index = count(sizeof...(Choices) - 1);
    size_t choice = 0;
    (void)((choice++ == index && (value = next<Choices>(), true)) || ...);
  }

  const char* at_;
  const char* end_;
};

template <class T>
std::string encode(const T& value) {
  Writer writer;
  writer.put(value);
  return std::move(writer).finish();
}

template <class T>
T decode(std::string_view bytes) {
  return Reader(bytes).next<T>();
}

}  // namespace accelscope::wire
