#include "codec/csv.h"

#include <fmt/format.h>

#include <utility>

#include "base/decimal.h"
#include "base/limits.h"
#include "base/text.h"

namespace accelscope::csv {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;
constexpr size_t kLinesAboveHeader = 20;

bool ends_field(char c, char separator) { return c == separator || c == '\n' || c == '\r'; }

// Takes a field that has quotes anywhere but at its two ends.
std::string take_escaped_field(std::string_view text, size_t& at, char separator) {
  std::string field;
  for (bool quoted = false; at < text.size() && (quoted || !ends_field(text[at], separator)); ++at) {
    if (text[at] == '"' && quoted && text.substr(at + 1).starts_with('"')) {
      field += text[++at];
    } else if (text[at] == '"' && (quoted || trim(field).empty())) {
      quoted = !quoted;
    } else {
      field += text[at];
    }
  }
  return field;
}

// Splits the record that starts the text. Returns its length with the line end, or 0 if it has none yet.
size_t split_record(std::string_view text, char separator, Fields& fields, Rewritten& rewritten) {
  fields.clear();
  rewritten.clear();
  for (size_t start = 0;;) {
    if (fields.size() == limit::kCsvColumns) {
      throw LimitError(
          fmt::format("has a row of more than {} columns, which is the limit. Check that it is a "
                      "profiler's table.",
                      limit::kCsvColumns));
    }
    size_t at = start;
    // Digits, which most fields are made of, need one comparison.
    while (at < text.size() && (is_digit(text[at]) || (text[at] != '"' && !ends_field(text[at], separator))))
      ++at;
    if (at == text.size() || text[at] != '"') {
      fields.emplace_back(text.data() + start, at - start);
    } else if (const size_t close = at == start ? text.find('"', at + 1) : text.size();
               close < text.size() - 1 && ends_field(text[close + 1], separator)) {
      fields.emplace_back(text.data() + start + 1, close - start - 1);
      at = close + 1;
    } else {
      at = start;
      fields.emplace_back(rewritten.emplace_front(take_escaped_field(text, at, separator)));
    }
    if (at == text.size() || (text[at] == '\r' && at + 1 == text.size())) return 0;
    if (text[at] != separator) return at + (text[at] == '\r' && text[at + 1] == '\n' ? 2 : 1);
    start = at + 1;
  }
}

// Headings compare equal whatever their case, spaces and underscores.
std::string plain_heading(std::string_view heading) {
  std::string plain = replace_all(lower(heading), "\u00a0", "");
  std::erase_if(plain, [](char c) { return is_space(c) || c == '_' || c == '-'; });
  return plain;
}

template <class Text>
std::optional<size_t> find_column(const std::vector<Text>& header, std::string_view spellings) {
  for (const std::string_view spelling : split(spellings, '|')) {
    const auto found = std::ranges::find(header, plain_heading(spelling), plain_heading);
    if (found != header.end()) return static_cast<size_t>(found - header.begin());
  }
  return std::nullopt;
}

struct HeaderPlace {
  size_t offset;
  int64_t line;
  char separator;
};

std::optional<HeaderPlace> find_header(std::string_view text, Headings required) {
  constexpr size_t kLongestHeader = 8192;
  Fields fields;
  Rewritten rewritten;
  size_t offset = 0;
  for (size_t line = 1; line <= kLinesAboveHeader && offset < text.size(); ++line) {
    const size_t end = std::min(text.find_first_of("\r\n", offset), text.size());
    for (const char separator : {',', ';', '\t', '|'}) {
      split_record(text.substr(offset, std::min(end - offset, kLongestHeader)), separator, fields, rewritten);
      if (std::ranges::all_of(required,
                              [&](std::string_view one) { return find_column(fields, one).has_value(); })) {
        return HeaderPlace{offset, static_cast<int64_t>(line), separator};
      }
    }
    offset = end + (text.substr(end, 2) == "\r\n" ? 2 : 1);
  }
  return std::nullopt;
}

}  // namespace

bool has_header(std::string_view text, Headings required) { return find_header(text, required).has_value(); }

Reader::Reader(const fs::path& path, Headings required, ProblemLog& problems, Progress* progress)
    : input_(path, progress), problems_(problems) {
  problems_.set_file(path);
  input_.append_to(buffer_, kBlockBytes);
  const auto place = find_header(buffer_, required);
  if (!place) {
    std::vector<std::string_view> names;
    for (const std::string_view spellings : required) names.push_back(split(spellings, '|').front());
    throw InputError(path, fmt::format("has no header line with the columns {}", fmt::join(names, ", ")),
                     "Use the file as the profiler wrote it.");
  }
  at_ = place->offset;
  next_line_ = place->line;
  separator_ = place->separator;
  read_record();
  for (const std::string_view heading : fields_) header_.emplace_back(trim(heading));
  while (header_.back().empty()) header_.pop_back();
  notations_.resize(header_.size());
}

std::optional<size_t> Reader::column(std::string_view spellings) const {
  return find_column(header_, spellings);
}

bool Reader::read_record() {
  while (true) {
    const std::string_view rest = std::string_view(buffer_).substr(at_);
    const size_t length = split_record(rest, separator_, fields_, rewritten_);
    if (length > 0 || at_end_of_file_) {
      const std::string_view record = length > 0 ? rest.substr(0, length) : rest;
      ended_with_newline_ = length > 0 || record.ends_with('\r');
      at_ += record.size();
      line_ = next_line_;
      next_line_ += record.find('\n') >= record.size() - 1 ? 1 : std::ranges::count(record, '\n');
      if (!is_all_utf8_ && !is_utf8(record)) repair_encoding();
      return !record.empty();
    }
    if (rest.size() > limit::kCsvRowBytes) {
      line_ = next_line_;
      throw error(fmt::format("a row is longer than {} MiB, which is the limit", limit::kCsvRowBytes >> 20U),
                  "Look for a quote that is never closed.");
    }
    buffer_.erase(0, at_);
    at_ = 0;
    const size_t before = buffer_.size();
    input_.append_to(buffer_, std::max(kBlockBytes, before));
    is_all_utf8_ = is_utf8(buffer_);
    at_end_of_file_ = buffer_.size() == before;
    if (at_end_of_file_ && !input_.damage().empty()) problems_.add(problem_kind::kTruncated, input_.damage());
    if (at_end_of_file_ && input_.had_zero_tail())
      problems_.add(problem_kind::kTruncated, "the file ends in zeros; every row before them is kept");
  }
}

void Reader::repair_encoding() {
  for (std::string_view& field : fields_) field = rewritten_.emplace_front(to_valid_utf8(field));
  problems_.add(problem_kind::kRepairedText,
                "a row is not UTF-8, so some of its letters are replaced. Save the file as UTF-8", line_);
}

bool Reader::next() {
  const auto is_blank = [](std::string_view field) { return trim(field).empty(); };
  while (read_record()) {
    // A full row that ends in a number is neither blank nor a repeated header.
    if (fields_.size() == header_.size() && !fields_.back().empty() && is_digit(fields_.back().front()) &&
        fields_.back() != header_.back())
      return true;
    if (std::ranges::all_of(fields_, is_blank) || (trim(fields_[0]) == header_[0] && text(1) == header_[1]))
      continue;
    // The profiler ends each time stamp with a tab, which makes an empty field where tabs separate.
    if (separator_ == '\t' && fields_.size() > header_.size()) {
      const auto stamp =
          std::ranges::adjacent_find(fields_, [&](std::string_view field, std::string_view after) {
            return field.size() > 12 && parse_finite(field) && after.empty();
          });
      if (stamp != fields_.end()) fields_.erase(stamp + 1);
    }
    while (fields_.size() > header_.size() && is_blank(fields_.back())) fields_.pop_back();
    if (fields_.size() == header_.size()) return true;
    if (ended_with_newline_) {
      problems_.add(problem_kind::kSkippedEvent,
                    "skipped a row that does not have as many fields as the header", line_);
    } else {
      problems_.add(problem_kind::kTruncated, "the file ends inside a row; every row before it is kept",
                    line_);
    }
  }
  check_notations();
  return false;
}

std::string_view Reader::text(const std::optional<size_t>& column) const {
  if (!column || *column >= fields_.size()) return {};
  std::string_view field = trim(fields_[*column]);
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (field.starts_with(kNoBreakSpace)) field = trim(field.substr(kNoBreakSpace.size()));
  while (field.ends_with(kNoBreakSpace)) field = trim(field.substr(0, field.size() - kNoBreakSpace.size()));
  return field;
}

std::string_view Reader::decimal(std::optional<size_t> column) {
  const std::string_view field = text(column);
  if (!column || field.empty()) return {};
  number_ = field;
  // Spreadsheets group digits with spaces or apostrophes, and mark text as '12 or ="12".
  for (const std::string_view noise : {"\u00a0", "\u202f", " ", "'", "=", "\""}) {
    if (contains(number_, noise)) number_ = replace_all(number_, noise, "");
  }

  char mark = 0;
  bool could_group = false;
  if (const size_t last = number_.find_last_of(".,"); last != std::string::npos) {
    mark = number_[last];
    could_group = number_.size() - last == 4 && last <= 3 && number_[0] != '0';
    if (number_.find(mark) != last) mark = mark == '.' ? ',' : '.';  // It repeats, so it groups.
    std::erase(number_, mark == '.' ? ',' : '.');
    std::ranges::replace(number_, ',', '.');
  }
  if (!parse_finite(number_)) return {};

  Notation& notation = notations_[*column];
  if (mark == 0) {
    notation.has_whole_numbers = true;
  } else if (could_group && notation.doubtful.empty()) {
    notation.doubtful = field;
    notation.doubtful_line = line_;
  }
  notation.is_proven |= mark != 0 && (!could_group || (mark == '.' && separator_ == ','));
  if (mark != 0 && std::exchange(notation.mark, mark) == (mark == '.' ? ',' : '.')) {
    if (notation.doubtful.empty()) notation = {.doubtful = std::string(field), .doubtful_line = line_};
    refuse_as_ambiguous(*column);
  }
  return number_;
}

bool Reader::has_value(std::optional<size_t> column) const {
  return !is_one_of(text(column), {"", "N/A", "n/a", "NA", "nan", "NaN", "None", "NULL", "null"});
}

std::string_view Reader::optional_decimal(std::optional<size_t> column) {
  const std::string_view number = decimal(column);
  if (number.empty() && has_value(column)) log_unreadable(*column);
  return number;
}

void Reader::log_unreadable(size_t column) {
  problems_.add(problem_kind::kSkippedEvent,
                fmt::format("left out a cell of column {} that cannot be read as a number", header_[column]),
                line_);
}

// 1,234 is a decimal if another value of its column can only be one. With none, whole numbers beside it
// suggest grouped thousands, as does a decimal comma in a file that commas separate.
void Reader::check_notations() {
  for (size_t column = 0; column < notations_.size(); ++column) {
    const Notation& notation = notations_[column];
    if (!notation.doubtful.empty() && !notation.is_proven &&
        (notation.has_whole_numbers || separator_ == ',')) {
      refuse_as_ambiguous(column);
    }
  }
}

void Reader::refuse_as_ambiguous(size_t column) {
  line_ = notations_[column].doubtful_line;
  throw error(fmt::format("in column {}, the separator in {} could mark decimals or thousands",
                          header_[column], notations_[column].doubtful),
              "Save the file without thousands separators, or use it as the profiler wrote it.");
}

InputError Reader::error(std::string_view cause, std::string_view way_out) const {
  return {input_.path(), fmt::format("line {}: {}", line_, cause), way_out};
}

}  // namespace accelscope::csv
