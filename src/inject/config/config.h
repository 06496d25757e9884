#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace accelscope {

// The `dump` section of acl.json. docs/dump-config.md has its rules.

enum class ConfigDialect : uint8_t { full, compact };

constexpr std::string_view name_of(ConfigDialect dialect) {
  return dialect == ConfigDialect::full ? "full" : "compact";
}

struct DumpConfig {
  struct Exclusion {
    std::string name;
    std::vector<std::string> places;  // "input0"; none stands for all

    bool operator==(const Exclusion&) const = default;
  };

  struct Entry {
    std::optional<std::string> model;
    std::optional<std::vector<std::string>> layers;
    std::vector<Exclusion> excluded_types;
    std::vector<Exclusion> excluded_names;
    std::vector<std::pair<std::string, std::string>> ranges;
    std::vector<std::string> watched;

    bool operator==(const Entry&) const = default;
  };

  // no-dump, normal, overflow, exception, or exception- and brief, norm or detail
  std::string kind = "no-dump";
  std::string path;
  std::string mode = "output";
  std::string data = "tensor";
  std::string level = "all";
  bool op_switch = false;
  bool has_kernel_data = false;
  std::vector<std::string> statistics;
  std::vector<std::pair<int64_t, int64_t>> steps;  // none stands for all
  std::vector<Entry> entries;

  bool is_exception() const { return kind.starts_with("exception"); }
};

struct ConfigNote {
  int line;
  std::string key;
  std::string message;
  std::string fix;
  bool is_about_other_dialect = false;

  std::string text() const;
};

struct ConfigCheck {
  ConfigDialect dialect;
  DumpConfig config;
  std::vector<ConfigNote> errors;  // by line, as are the warnings
  std::vector<ConfigNote> warnings;
};

enum class PathCheck : uint8_t { on, off };

constexpr size_t kLargestConfig = size_t{16} << 20;

// With no dialect: full, unless the text is valid only as compact.
ConfigCheck check_config(std::string_view text, std::optional<ConfigDialect> dialect, PathCheck path_check);

// What will be dumped, in plain words.
std::string describe(const DumpConfig& config);

// "10.0.0.1:/dumps"
bool is_remote_path(std::string_view path);

}  // namespace accelscope
