#include "numeric/statistics.h"

#include <algorithm>

namespace accelscope {
namespace {

template <class T>
Sums sum_up_as(const Elements& reals, int64_t first, int64_t end) {
  Sums sums;
  alignas(64) std::array<T, kBlockElements> scratch;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (; first < end; first += kBlockElements) {
    auto count = static_cast<size_t>(std::min(kBlockElements, end - first));
    const T* values = reals.decode(first, std::span(scratch).first(count));
    const auto moments_of = kernels().of(values).moments;
    Moments moments = moments_of(values, count);
    if (!std::isfinite(moments.sum)) {
      size_t kept = 0;
      for (const T value : std::span(values, count)) {
        if (std::isfinite(value)) {
          scratch[kept++] = value;
        } else {
          sums.count_special(value);
        }
      }
      count = kept;
      moments = moments_of(scratch.data(), count);
    }
    sums.add(moments, static_cast<int64_t>(count));
  }
  return sums;
}

}  // namespace

void Sums::add(const Moments& moments, int64_t elements) {
  finite = {std::min(finite.min, moments.min), std::max(finite.max, moments.max), finite.sum + moments.sum,
            finite.squares + moments.squares};
  count += elements;
}

void Sums::add(const Sums& other) {
  add(other.finite, other.count);
  nan += other.nan;
  posinf += other.posinf;
  neginf += other.neginf;
}

void Sums::count_special(double value) {
  if (std::isnan(value)) ++nan;
  if (std::isinf(value)) ++(value > 0 ? posinf : neginf);
}

Statistics Sums::statistics() const {
  if (count == 0) return {.nan = nan, .posinf = posinf, .neginf = neginf};
  return {finite.min, finite.max, finite.sum / static_cast<double>(count), std::sqrt(finite.squares), nan,
          posinf,     neginf};
}

Sums sum_up(const Elements& reals, int64_t first, int64_t end) {
  return reals.needs_doubles() ? sum_up_as<double>(reals, first, end) : sum_up_as<float>(reals, first, end);
}

Statistics statistics_of(const Elements& elements) {
  const Elements reals = elements.as_reals();
  return sum_up(reals, 0, reals.count).statistics();
}

}  // namespace accelscope
