#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

// What a person is shown, before it is laid out for a terminal or as Markdown. No text is escaped yet.
namespace accelscope {

// Compute, exposed communication, exposed copy and idle, each as a part of the full bar.
using Bar = std::array<double, 4>;

// A cell of a heat map.
struct Heat {
  double level;  // from 0 to 1, which is best
  bool is_flagged = false;
};

// A chart on two scales. Places run from 0 to 1, from the bottom left, so that drawing it needs no
// arithmetic.
struct Plot {
  struct Tick {
    double place;
    std::string text;
  };

  struct Curve {
    std::vector<std::array<double, 2>> corners;
    std::string label;  // at its last corner
  };

  struct Point {
    double x;
    double y;
    double size;  // from 0 to 1
    size_t line;  // of its section
    bool is_second_sort;
  };

  std::string x_title;
  std::string y_title;
  std::array<std::string, 2> sorts;
  std::vector<Tick> x_ticks;
  std::vector<Tick> y_ticks;
  std::vector<Curve> curves;
  std::vector<Point> points;
};

struct Section {
  struct Line {
    std::vector<std::string> cells;
    std::optional<Bar> bar;                 // drawn after the first cell
    std::optional<double> share;            // from -1 to 1; drawn where there is room for charts
    std::optional<int64_t> slice_id;        // what it links to in the viewer
    std::vector<std::optional<Heat>> heat;  // for the first cells, or for none
  };

  // A point in a list, wrapped to the width, with more below it.
  struct Item {
    std::string lead;
    std::string text;
    std::string detail;
    std::string command;
    std::string evidence;  // the run and the kind of a finding that the timeline can show, as in "after.idle"
  };

  std::string title;
  std::string remark;  // beside the title
  std::vector<std::string> headings;
  size_t text_columns = 1;  // the first columns, aligned left; the rest hold numbers
  std::vector<Line> lines;
  std::vector<Item> items;
  std::string table;         // the table that has all of it, by its name in SQL
  std::optional<Plot> plot;  // drawn above the lines, where there is room for charts

  bool is_empty() const { return lines.empty() && items.empty(); }
};

struct Page {
  std::string title;
  std::vector<Section> sections;
  std::string footer;  // for a terminal alone
  std::string heading = "accelscope report";

  void add(Section section) {
    if (!section.is_empty()) sections.push_back(std::move(section));
  }
};

struct Terminal {
  size_t width = 100;
  bool colour = false;
};

void write_text(const Page& page, const Terminal& terminal, std::ostream& out);
void write_markdown(const Page& page, std::ostream& out);

}  // namespace accelscope
