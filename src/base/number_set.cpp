#include "base/number_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/decimal.h"
#include "base/text.h"

namespace accelscope {

std::optional<NumberSet> NumberSet::parse(std::string_view text) {
  NumberSet set;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    const auto first = parse_integer(trim(ends.front()));
    const auto last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *last < *first) return std::nullopt;
    set.ranges_.emplace_back(*first, *last);
  }
  return set;
}

NumberSet NumberSet::of(std::vector<int64_t> numbers) {
  std::ranges::sort(numbers);
  NumberSet set;
  for (const int64_t number : numbers) {
    if (set.ranges_.empty() ||
        (number != set.ranges_.back().second && number - 1 != set.ranges_.back().second)) {
      set.ranges_.emplace_back(number, number);
    }
    set.ranges_.back().second = number;
  }
  return set;
}

bool NumberSet::contains(int64_t number) const {
  return std::ranges::any_of(
      ranges_, [&](const auto& range) { return range.first <= number && number <= range.second; });
}

std::string NumberSet::text() const {
  std::vector<std::string> items;
  for (const auto& [first, last] : ranges_) {
    items.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(items, ",");
}

}  // namespace accelscope
