#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <forward_list>
#include "base/problem.h"
#include "codec/input.h"

namespace accelscope::csv {

// The headings that identify a table. Each is "a|b" for the spellings that it can have.
using Headings = std::span<const std::string_view>;

// A row's fields lie in the text that was read, or else among those that had to be rewritten.
using Fields = std::vector<std::string_view>;
using Rewritten = std::forward_list<std::string>;

// Whether one of the first lines of the text has all these headings.
bool has_header(std::string_view text, Headings required);

// Reads a table as the profiler wrote it or as a spreadsheet saved it again: with another separator,
// decimal commas, lines above the header, or headings in another case.
class Reader {
 public:
  // Throws InputError if no header has the required headings.
  Reader(const fs::path& path, Headings required, ProblemLog& problems, Progress* progress = nullptr);

  const std::vector<std::string>& header() const { return header_; }
  std::optional<size_t> column(std::string_view spellings) const;

  // Moves to the next row that holds data.
  bool next();
  int64_t line() const { return line_; }

  // Trimmed. Empty for a column that the table lacks.
  std::string_view text(const std::optional<size_t>& column) const;

  // Negative unless the field is nothing but digits. It is the quick way for tables of millions of rows.
  int64_t digits(size_t column) const {
    constexpr size_t kMostDigits = 19;
    const std::string_view field = fields_[column];
    uint64_t number = 0;
    bool is_plain = !field.empty() && field.size() <= kMostDigits;
    for (const char c : field) {
      const auto digit = static_cast<uint8_t>(c - '0');
      is_plain &= digit <= 9;
      number = (number * 10) + digit;
    }
    return is_plain ? static_cast<int64_t>(number) : -1;
  }

  // The field as plain decimal text, or empty if it holds no number. Valid until the next call.
  // This or the last next() throws InputError if the column's separators could mean two different things.
  std::string_view decimal(std::optional<size_t> column);

  // False for an empty field, and for the words that profilers and pandas write for one.
  bool has_value(std::optional<size_t> column) const;

  // As decimal(), for a figure that its row can do without. One that is there and is no number is a problem.
  std::string_view optional_decimal(std::optional<size_t> column);
  void log_unreadable(size_t column);

  // Names the file and the current line.
  InputError error(std::string_view cause, std::string_view way_out) const;

 private:
  // How a column has written its numbers so far.
  struct Notation {
    char mark = 0;           // taken to be the decimal mark
    bool is_proven = false;  // by a value in which it cannot group thousands
    bool has_whole_numbers = false;
    std::string doubtful;  // the first value in which it could
    int64_t doubtful_line = 0;
  };

  void check_notations();
  [[noreturn]] void refuse_as_ambiguous(size_t column);
  bool read_record();
  void repair_encoding();

  Input input_;
  ProblemLog& problems_;
  std::string buffer_;
  size_t at_ = 0;
  bool is_all_utf8_ = false;  // of the buffer
  bool at_end_of_file_ = false;
  bool ended_with_newline_ = true;
  char separator_ = ',';
  int64_t line_ = 0;
  int64_t next_line_ = 1;
  std::vector<std::string> header_;
  Fields fields_;
  Rewritten rewritten_;
  std::vector<Notation> notations_;
  std::string number_;
};

}  // namespace accelscope::csv
