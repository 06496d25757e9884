#include "formats/bandwidth/readers.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/decimal.h"
#include "base/input.h"
#include "base/text.h"

namespace accelscope::bandwidth {
namespace {

// Scripts often run one case at a time into one log.
bool continues(const Result& earlier, const Result& later) {
  return earlier.host == later.host && earlier.hardware() == later.hardware() &&
         std::ranges::none_of(later.cases, [&](const CaseResult& one) {
           return std::ranges::find(earlier.cases, one.name, &CaseResult::name) != earlier.cases.end();
         });
}

std::vector<Result> parse_either(std::string_view text) {
  std::vector<Result> results;
  for (Result& one : find_json(text) == std::string_view::npos ? parse_text(text) : parse_json(text)) {
    if (one.cases.empty()) continue;
    if (results.empty() || !continues(results.back(), one)) {
      results.push_back(std::move(one));
      continue;
    }
    std::ranges::move(one.cases, std::back_inserter(results.back().cases));
    for (std::string& warning : one.warnings) results.back().warn(std::move(warning));
  }
  if (results.empty()) throw Error("holds no bandwidth result");
  return results;
}

std::vector<Ceiling> read_ceilings(const fs::path& path) {
  constexpr std::array<std::pair<const char*, const char*>, 5> kCases{
      {{"HtoD", "host_to_device_memcpy_ce"},
       {"DtoH", "device_to_host_memcpy_ce"},
       {"DtoD", "device_local_copy"},
       {"PtoP", "device_to_device_memcpy_read_ce"},
       {"PtoP", "device_to_device_memcpy_write_ce"}}};
  std::vector<Ceiling> ceilings;
  for (const Result& result : read_results(path)) {
    for (const auto& [direction, name] : kCases) {
      const CaseResult* measured = result.find(name);
      if (measured == nullptr) continue;
      const Matrix& matrix = measured->matrices.front();
      for (size_t device = 0; device < matrix.columns(); ++device) {
        // A profile does not say which peer a copy went to, so the slowest counts.
        std::optional<double> slowest;
        for (const Matrix::Row& row : matrix.rows) {
          if (const auto& cell = row[device]; cell && cell->value > 0)
            slowest = std::min(cell->value, slowest.value_or(cell->value));
        }
        if (!slowest) continue;
        ceilings.push_back({device < result.devices.size() ? result.devices[device].name : "",
                            static_cast<int32_t>(device), direction, *slowest});
      }
    }
  }
  if (ceilings.empty())
    throw InputError(path, "is a bandwidth result with no device's copy rate in it",
                     "On the job's machine, run: accelscope bandwidth -o result.json");
  return ceilings;
}

}  // namespace

size_t find_json(std::string_view text) {
  static const RE2 kStart(R"((\{\s*"nvbandwidth"\s*:\s*\{))", RE2::Latin1);
  re2::StringPiece found;
  return RE2::PartialMatch({text.data(), text.size()}, kStart, &found) ? found.data() - text.data()
                                                                       : std::string_view::npos;
}

Device parse_device(std::string_view text) {
  static const RE2 kWithAddress(R"((.*) \(((?:[[:xdigit:]]+:[[:xdigit:]]+:[[:xdigit:]]+)?)\))");
  Device device;
  if (!RE2::FullMatch(std::string(text), kWithAddress, &device.name, &device.pci)) device.name = text;
  return device;
}

std::optional<Cell> parse_cell(std::string_view text) {
  constexpr double kLargest = 1e12;
  if (text == "N/A") return std::nullopt;
  const auto value = parse_finite(text);
  if (!value || *value < 0 || *value > kLargest)
    throw Error(fmt::format("'{}' is no measurement", to_valid_utf8(text.substr(0, 40))));
  return Cell{*value};
}

std::vector<Result> read_results(const fs::path& path) {
  const std::string text = to_valid_utf8(read_small_file(path));
  try {
    std::vector<Result> results = parse_either(text);
    for (Result& result : results) result.file = path.string();
    return results;
  } catch (const Error& error) {
    throw InputError(path, error.what(),
                     "Pass what nvbandwidth or `accelscope bandwidth -j` printed, whole and with nothing in "
                     "front of each line.");
  }
}

std::optional<Source> claim(const FileHead& head) {
  static const RE2 kText(
      R"((?m)^\s*(nvbandwidth Version: |Running \w+_memcpy_\w+\.\s*$|SUM \w+_memcpy_\w+ \d))", RE2::Latin1);
  // The first brace, as a trace can have anything in its events.
  const size_t brace = head.text.find('{');
  const bool is_json = brace != std::string::npos && find_json(head.text) == brace;
  if (!is_json && !RE2::PartialMatch(head.text.substr(0, brace), kText)) return std::nullopt;
  Source source = single_file_source(head.path, nullptr);
  source.read_ceilings = [path = head.path] { return read_ceilings(path); };
  return source;
}

}  // namespace accelscope::bandwidth
