#include "formats/sqlite/scan.h"

#include <cmath>

#include "base/decimal.h"
#include "base/text.h"

namespace accelscope::sqlite {

bool RowBatch::add_row(std::span<sqlite3_value*> values) {
  constexpr size_t kMostCells = 1 << 16;
  constexpr size_t kMostTextBytes = 4 << 20;
  cells.resize(cells.size() + values.size());
  Cell* cell = cells.end() - values.size();
  for (sqlite3_value* value : values) {
    *cell = {0, 0, sqlite3_value_type(value)};
    if (cell->type == SQLITE_INTEGER) {
      cell->bits = sqlite3_value_int64(value);
    } else if (cell->type == SQLITE_FLOAT) {
      cell->bits = std::bit_cast<int64_t>(sqlite3_value_double(value));
    } else if (const auto* text = cell->type == SQLITE_NULL ? nullptr : sqlite3_value_text(value)) {
      cell->bits = std::ssize(texts);
      cell->length = static_cast<uint32_t>(sqlite3_value_bytes(value));
      texts.append(reinterpret_cast<const char*>(text), cell->length);
    }
    ++cell;
  }
  return cells.size() >= kMostCells || texts.size() >= kMostTextBytes;
}

bool Scan::next_batch() {
  if (batch_.is_last) return false;
  const auto fetch = [this] {
    upcoming_.cells.clear();
    upcoming_.texts.clear();
    upcoming_.failure.clear();
    feed_.fill(upcoming_);
  };
  if (fetching_.valid()) {
    fetching_.get();
  } else {
    fetch();
  }
  std::swap(batch_, upcoming_);
  first_cell_ = 0;
  feed_.on_arrival(batch_);
  if (feed_.read_ahead && !batch_.is_last)
    fetching_ = std::async(std::launch::async | std::launch::deferred, fetch);
  return !batch_.cells.empty();
}

// PyTorch stores its times as text.
int64_t Scan::converted_integer(int column) const {
  if (is_null(column)) return kNull;
  if (cell(column).type == SQLITE_FLOAT)
    return std::abs(real(column)) < 9e18 ? std::llround(real(column)) : kNull;
  if (const auto number = parse_integer(text(column))) return *number;
  return parse_scaled(trim(text(column)), 0).value_or(kNull);
}

double Scan::real(int column) const {
  if (cell(column).type == SQLITE_INTEGER) return static_cast<double>(cell(column).bits);
  if (cell(column).type == SQLITE_FLOAT) return std::bit_cast<double>(cell(column).bits);
  return parse_finite(text(column)).value_or(NAN);
}

Value Scan::value(int column) const {
  switch (cell(column).type) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return integer(column);
    case SQLITE_FLOAT: return real(column);
    default: return to_valid_utf8(text(column));
  }
}

}  // namespace accelscope::sqlite
