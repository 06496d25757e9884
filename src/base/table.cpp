#include "base/table.h"

#include "base/text.h"

namespace accelscope {
namespace {

std::string plural_of(std::string_view name) {
  if (name.ends_with('y')) return std::string(name.substr(0, name.size() - 1)) + "ies";
  return std::string(name) + (name.ends_with('s') ? "es" : "s");
}

}  // namespace

Table first_rows(Table table, std::optional<int> most) {
  if (most) table.rows.resize(std::min<size_t>(table.rows.size(), *most));
  return table;
}

bool is_name_of(std::string_view given, std::string_view name, std::string_view key) {
  const std::string word = lower(given);
  return !word.empty() && (word == name || word == key || plural_of(word) == key ||
                           (!name.empty() && word == plural_of(name)));
}

}  // namespace accelscope
