#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

#include "base/decimal.h"
#include "base/text.h"
#include "formats/bandwidth/readers.h"

namespace accelscope::bandwidth {
namespace {

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trim(line); !line.empty();) {
    words.push_back(line.substr(0, line.find_first_of(" \t")));
    line = trim(line.substr(words.back().size()));
  }
  return words;
}

// The case and the part.
std::pair<std::string, std::string> split_key(std::string_view key) {
  for (const std::string_view part : {"Read1", "Read2", "Write1", "Write2", "Total"}) {
    if (contains(key, "bidirectional") && key.ends_with("_" + lower(part)))
      return {std::string(key.substr(0, key.size() - part.size() - 1)), std::string(part)};
  }
  return {std::string(key), ""};
}

class TextReader {
 public:
  std::vector<Result> read(std::string_view text) && {
    const bool has_last_newline = text.ends_with('\n');
    const std::vector<std::string_view> lines = split(text, '\n');
    for (size_t index = 0; index < lines.size(); ++index) {
      try {
        read_line(trim(lines[index]));
      } catch (const Error& error) {
        if (!is_running_) throw Error(fmt::format("line {}: {}", index + 1, error.what()));
        const bool is_cut = index + 1 == lines.size() && !has_last_newline;
        fail(is_cut ? kCut : fmt::format("line {} cannot be read: {}", index + 1, error.what()));
      }
    }
    end_case();
    return std::move(results_);
  }

 private:
  static constexpr const char* kCut = "the output ends before its result";

  Result& result() { return results_.back(); }

  void read_line(std::string_view line) {
    static const RE2 kCaseLine(R"((Running|Waiving) (\w+)\.)");
    const std::vector<std::string_view> words = words_of(line);
    std::string verb;
    std::string name;
    if (words.empty()) return;
    if (RE2::FullMatch({line.data(), line.size()}, kCaseLine, &verb, &name)) {
      end_case();
      if (std::ranges::count(result().cases, name, &CaseResult::name) > 0) start_result();
      is_running_ = verb == "Running";
      result().cases.push_back({name, is_running_ ? Status::passed : Status::waived});
    } else if (words.size() == 3 && words[0] == "SUM") {
      read_sum(words[1], words[2]);
    } else if (words.size() == 5 && line.starts_with("&&&& PERF")) {
      contains(words[2], "/") ? read_perf_cell(words[2], words[3]) : read_sum(words[2], words[3]);
    } else if (line.starts_with("nvbandwidth Version:")) {
      start_result();
      result().version = trim(line.substr(line.find(':') + 1));
    } else if (!result().cases.empty() && starts_with_any(line, {"CUDA Runtime Version:", "Device 0: "})) {
      start_result();
      read_header(line, words);
    } else if (is_running_) {
      read_in_case(line, words);
    } else {
      read_header(line, words);
    }
  }

  void start_result() {
    end_case();
    keys_.clear();
    results_.emplace_back();
  }

  void read_header(std::string_view line, std::span<const std::string_view> words) {
    static const RE2 kDeviceLine(R"(Device \d+: (.+))");
    static const RE2 kApiLine(R"(CUDA Runtime Version: (?:[\d.]+ \()?(\d+)\)?)");
    const std::string text(line);
    const std::string_view value = trim(line.substr(line.find(':') + 1));
    if (std::string device; RE2::FullMatch(text, kDeviceLine, &device)) {
      if (result().devices.size() == kMostDevices)
        throw Error(fmt::format("more than {} devices, which is the limit", kMostDevices));
      if (result().devices.empty()) result().host = last_word_;
      result().devices.push_back(parse_device(device));
    } else if (line.starts_with("Built from Git version:")) {
      result().git_version = value;
    } else if (line.starts_with("Driver Version:")) {
      result().driver_version = value;
    } else if (line.starts_with("NOTE: You have chosen")) {
      result().warn(std::string(value));
    } else {
      RE2::FullMatch(text, kApiLine, &result().api_version);
    }
    last_word_ = words.size() == 1 || (words.size() == 2 && words[0] == "host") ? words.back() : "";
  }

  void read_in_case(std::string_view line, std::span<const std::string_view> words) {
    if (result().cases.back().status != Status::passed) return;
    if (line.starts_with("ERROR") || line.starts_with("[CUDA_ERROR") || line.starts_with("[NVML")) {
      // A name that was not found is reported after the case before it has ended.
      if (!contains(line, "ERROR: Testcase "))
        fail(std::string(line.starts_with("ERROR: ") ? line.substr(7) : line));
    } else if (contains(line, "(column)") || contains(line, "(row)")) {
      matrix_ = Matrix{.description = std::string(line)};
    } else if (matrix_ && is_digit(line.front()) && matrix_->column_labels.empty()) {
      if (words.size() > kMostDevices) throw Error("it has too many columns");
      matrix_->column_labels.assign(words.begin(), words.end());
    } else if (matrix_ && is_digit(line.front())) {
      if (words.size() != matrix_->column_labels.size() + 1) throw Error("the row does not fit its header");
      matrix_->row_labels.emplace_back(words.front());
      std::ranges::transform(words.subspan(1), std::back_inserter(matrix_->rows.emplace_back()), parse_cell);
    }
  }

  void read_sum(std::string_view key, std::string_view number) {
    auto [name, part] = split_key(key);
    if (!is_running_ || result().cases.back().name != name) {
      // Only the SUM lines were kept. A key that comes again starts another node's.
      end_case();
      if (keys_.contains(key)) start_result();
      if (result().cases.empty() || result().cases.back().name != name) result().cases.push_back({name});
    }
    keys_.insert(key);
    CaseResult& current = result().cases.back();
    if (current.status != Status::passed) return;
    Matrix matrix = std::exchange(matrix_, std::nullopt).value_or(Matrix{});
    matrix.part = part;
    matrix.saved_sum = parse_cell(number).value_or(Cell{}).value;
    check_sum(matrix);
    for (std::vector<std::string>* labels : {&matrix.row_labels, &matrix.column_labels}) {
      size_t index = 0;
      if (std::ranges::all_of(*labels, [&](const auto& label) { return label == std::to_string(index++); }))
        labels->clear();
    }
    current.matrices.push_back(std::move(matrix));
  }

  // v0.10's `-F perf` has a line for each cell.
  void read_perf_cell(std::string_view path, std::string_view number) {
    static const RE2 kPath(R"(nvbandwidth/(\w+)/\D*(\d+)/\D*(\d+))");
    std::string key;
    size_t row = 0;
    size_t column = 0;
    if (!RE2::FullMatch({path.data(), path.size()}, kPath, &key, &row, &column)) return;
    constexpr size_t kMostPerfDevices = 128;
    if (std::max(row, column) >= kMostPerfDevices)
      throw Error(fmt::format("more than {} devices, which is the limit", kMostPerfDevices));
    auto [name, part] = split_key(key);
    if (result().cases.empty() || result().cases.back().name != name) {
      end_case();
      result().cases.push_back({name});
    }
    if (result().cases.back().status != Status::passed) return;
    std::vector<Matrix>& matrices = result().cases.back().matrices;
    if (matrices.empty() || matrices.back().part != part) matrices.push_back({.part = part});
    Matrix& matrix = matrices.back();
    const size_t columns = std::max(matrix.columns(), column + 1);
    matrix.rows.resize(std::max(matrix.rows.size(), row + 1));
    for (Matrix::Row& cells : matrix.rows) cells.resize(columns);
    matrix.rows[row][column] = parse_cell(number);
  }

  void fail(std::string message) {
    CaseResult& current = result().cases.back();
    if (current.status == Status::passed) current = {current.name, Status::error, std::move(message)};
    matrix_.reset();
  }

  void end_case() {
    if (!std::exchange(is_running_, false)) return;
    const std::vector<Matrix>& matrices = result().cases.back().matrices;
    if (matrix_ || matrices.empty() || !is_one_of(matrices.back().part, {"", "Total"})) fail(kCut);
  }

  std::vector<Result> results_{1};
  std::set<std::string_view> keys_;
  std::string_view last_word_;
  std::optional<Matrix> matrix_;
  bool is_running_ = false;
};

}  // namespace

std::vector<Result> parse_text(std::string_view text) { return TextReader().read(text); }

}  // namespace accelscope::bandwidth
