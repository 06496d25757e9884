#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <optional>
#include "base/value.h"

namespace accelscope {

enum class Type : uint8_t { integer, real, text, any };

struct ColumnSchema {
  std::string_view name;
  Type type;
  std::string_view description;
};

// One description of a table serves SQL, JSON, CSV, --schema and the manual.
struct TableSchema {
  std::string_view name;
  std::string_view description;
  std::vector<ColumnSchema> columns;
};

struct Table {
  TableSchema schema;
  std::vector<std::vector<Value>> rows;
};

// All rows, unless a number is given.
Table first_rows(Table table, std::optional<int> most);

// Tables go by the singular and by the plural, and by `key` where JSON has another name for them.
bool is_name_of(std::string_view given, std::string_view name, std::string_view key = "");

}  // namespace accelscope
