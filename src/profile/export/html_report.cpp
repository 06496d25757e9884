#include "profile/export/html_report.h"

#include "base/text.h"
#include "profile/analysis/core/flame.h"
#include "profile/model/names/short_name.h"
#include "render/escape.h"
#include "render/ranking.h"

namespace accelscope {
namespace {

constexpr std::string_view kHtmlHead = R"html(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --dim: #667; --line: #8883 }
@media (prefers-color-scheme: dark) { :root { --dim: #aab } }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 16px; margin: 1.8em 0 .4em }
small, th { color: var(--dim); font-weight: normal; font-size: 13px }
table { border-collapse: collapse; width: 100% }
td, th { padding: 3px 8px; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap }
td { font-variant-numeric: tabular-nums }
.text { text-align: left; white-space: normal; overflow-wrap: anywhere }
li { margin: .5em 0 }
.bar { display: flex; width: 180px; height: 11px }
.wide { overflow-x: auto } td.text:first-child { min-width: 9em }
.steps { display: flex; gap: 2px; height: 140px; margin: 1em 0 2em; font-size: 11px; color: var(--dim) }
.steps div { flex: 1; max-width: 48px; display: flex; flex-direction: column-reverse; position: relative }
.steps b { position: absolute; top: 100%; left: 50%; translate: -50%; font-weight: normal }
.steps p { display: grid; align-content: space-between; margin: -8px 6px -8px 0; text-align: right; white-space: nowrap }
.p0 { background: #4478b8 } .p1 { background: #ee8355 } .p2 { background: #e0c341 } .p3 { background: #8886 }
small span { display: inline-block }
small i { display: inline-block; width: 9px; height: 9px; margin: 0 4px 0 10px }
.flame { position: relative; font-size: 11px; line-height: 17px }
.flame div { position: absolute; height: 17px; overflow: hidden; white-space: nowrap; text-indent: 3px;
             background: #56b4e955; box-shadow: inset -1px 0 Canvas }
.plot { width: 100%; max-width: 900px; font-size: 11px; fill: var(--dim) }
.plot path { fill: none; stroke: var(--line) } .plot polyline { fill: none; stroke: CanvasText }
.plot .s0 { fill: #4478b8cc } .plot .s1 { fill: #ee8355cc }
tr:target { background: #e0c34155 }
.flame .work { background: #e69f0077 }
</style>
)html";

constexpr std::string_view kHtmlLegend =
    R"(<small><span><i class="p0"></i>compute</span><span><i class="p1"></i>exposed communication</span>)"
    R"(<span><i class="p2"></i>exposed copy</span><span><i class="p3"></i>idle</span></small>)";

// A kernel's name can have thousands of characters.
std::string html_name(std::string_view name) { return for_html(elide(name, 120)); }

std::string html_parts(const Bar& bar, std::string_view dimension) {
  std::string html;
  for (size_t part = 0; part < bar.size(); ++part) {
    if (bar[part] > 0)
      html += fmt::format(R"(<i class="p{}" style="{}:{:.2f}%"></i>)", part, dimension,
                          100 * std::min(bar[part], 1.0));
  }
  return html;
}

std::string html_table(const Section& section) {
  const bool has_chart =
      std::ranges::any_of(section.lines, [](const Section::Line& line) { return line.bar || line.share; });
  const auto row = [&](const char* tag, const Section::Line& line, std::string html) {
    for (size_t column = 0; column < line.cells.size(); ++column)
      html += fmt::format("<{}{}>{}", tag, column < section.text_columns ? R"( class="text")" : "",
                          html_name(line.cells[column]));
    if (has_chart)
      html += fmt::format(R"(<{} width="180"><span class="bar">{}</span>)", tag,
                          html_parts(line.bar.value_or(Bar{line.share.value_or(0)}), "width"));
    return html + '\n';
  };
  std::string html = R"(<div class="wide"><table>)" + row("th", {section.headings}, "<tr>");
  for (size_t at = 0; at < section.lines.size(); ++at)
    html += row("td", section.lines[at],
                section.plot ? fmt::format(R"(<tr id="{}-{}">)", section.table, at) : "<tr>");
  return html + "</table></div>\n";
}

// A point links to its line of the table.
std::string html_plot(const Section& section, const Plot& plot) {
  const auto x = [](double place) { return 60 + (place * 820); };
  const auto y = [](double place) { return 370 - (place * 345); };
  std::string html = fmt::format(
      R"(<svg class="plot" viewBox="0 0 900 410"><text x="880" y="404" text-anchor="end">{}</text><text x="4" y="12">{}</text>)",
      for_html(plot.x_title), for_html(plot.y_title));
  for (size_t sort = 0; sort < plot.sorts.size(); ++sort)
    html += fmt::format(R"(<text class="s{}" x="{}" y="404">&#9679; {}</text>)", sort, 60 + (110 * sort),
                        for_html(plot.sorts.at(sort)));
  for (const auto& [place, text] : plot.x_ticks)
    html +=
        fmt::format(R"(<path d="M{0:.1f} 25V370"/><text x="{0:.1f}" y="385" text-anchor="middle">{1}</text>)",
                    x(place), text);
  for (const auto& [place, text] : plot.y_ticks)
    html += fmt::format(
        R"(<path d="M60 {0:.1f}H880"/><text x="54" y="{0:.1f}" dy="4" text-anchor="end">{1}</text>)",
        y(place), text);
  for (const auto& [corners, label] : plot.curves) {
    html += R"(<polyline points=")";
    for (const auto& [across, up] : corners) html += fmt::format("{:.1f},{:.1f} ", x(across), y(up));
    html += fmt::format(R"("/><text x="876" y="{:.1f}" dy="-5" text-anchor="end">{}</text>)",
                        y(corners.back()[1]), for_html(label));
  }
  for (const Plot::Point& point : plot.points)
    html += fmt::format(
        R"(<a href="#{}-{}"><circle class="s{:d}" cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>{}</title></circle></a>)"
        "\n",
        section.table, point.line, point.is_second_sort, x(point.x), y(point.y), 3 + (9 * point.size),
        for_html(elide(join(section.lines[point.line].cells, "  "), 300)));
  return html + "</svg>\n";
}

std::string html_section(const Section& section) {
  const bool has_parts =
      std::ranges::any_of(section.lines, [](const Section::Line& line) { return line.bar.has_value(); });
  std::string html = fmt::format("<h2>{} <small>{}</small>{}</h2>\n", for_html(section.title),
                                 for_html(section.remark), has_parts ? kHtmlLegend : "");
  if (section.plot) html += html_plot(section, *section.plot);
  if (!section.lines.empty()) html += html_table(section);
  if (section.items.empty()) return html;
  html += "<ul>";
  for (const auto& [lead, text, detail, command, evidence] : section.items) {
    html += fmt::format("<li><b>{}</b> {}", for_html(lead), for_html(text));
    if (!detail.empty()) html += fmt::format("<br><small>{}</small>", for_html(detail));
    if (!command.empty()) html += fmt::format("<br><code>{}</code>", for_html(command));
  }
  return html + "</ul>\n";
}

// The steps of the rank that sets the step time. Where there are too many, a column shows the longest of
// several.
std::string html_step_chart(const Report& report) {
  constexpr size_t kMostColumns = 100;
  constexpr size_t kMostLabels = 8;
  const auto step_time = report.step_time();
  if (!step_time || step_time->steps.size() < 2) return "";
  const std::vector<const Summary::Step*>& steps = step_time->steps;
  std::vector<const Summary::Step*> columns(std::min(steps.size(), kMostColumns));
  int64_t longest = 0;
  for (size_t at = 0; at < steps.size(); ++at) {
    const Summary::Step*& column = columns[at * columns.size() / steps.size()];
    if (column == nullptr || steps[at]->length() > column->length()) column = steps[at];
    longest = std::max(longest, column->length());
  }
  std::string html = fmt::format(
      R"(<h2>Step times <small>of rank {}{}</small>{}</h2><div class="steps"><p><span>{}</span><span>{}</span><span>0</span></p>)",
      report.origin(step_time->source).rank, report.sources.size() > 1 ? ", the slowest" : "", kHtmlLegend,
      format_duration(longest), format_duration(longest / 2));
  const size_t label_every = (columns.size() + kMostLabels - 1) / kMostLabels;
  for (size_t at = 0; const Summary::Step* step : columns) {
    const Breakdown& time = step->time;
    html += fmt::format(
        R"(<div title="step {}: {}">{}{}</div>)", step->number, format_duration(step->length()),
        at++ % label_every == 0 ? fmt::format("<b>{}</b>", step->number) : "",
        html_parts({share_of(time.compute, longest), share_of(time.exposed_communication, longest),
                    share_of(time.exposed_copy, longest),
                    share_of(std::max<int64_t>(0, step->length() - time.span + time.idle), longest)},
                   "height"));
  }
  return html + "</div>\n";
}

std::string html_flame(const Report& report) {
  constexpr int64_t kMostAcross = 400;
  constexpr size_t kMostBoxes = 3000;
  constexpr uint32_t kRowHeight = 18;
  const CallTree tree = flame_tree(report.tree);
  const int64_t total = tree.nodes[CallTree::kRoot].ns;
  const std::vector<FlameBox> boxes = lay_out_flame(tree, CallTree::kRoot, total / kMostAcross, kMostBoxes);
  if (boxes.back().depth < 2) return "";
  std::string html = fmt::format(
      R"(<h2>Flame graph <small>device time under the stacks that launched it</small></h2><div class="flame" style="height:{}px">)",
      boxes.back().depth * kRowHeight);
  for (const FlameBox& box : std::span(boxes).subspan(1)) {
    const CallTree::Node& node = tree.nodes[box.node];
    const std::string name =
        html_name(is_work(node.kind) ? short_name(tree.name_of(node)) : std::string(tree.name_of(node)));
    html += fmt::format(R"(<div{} style="top:{}px;left:{:.3f}%;width:{:.3f}%" title="{}: {}">{}</div>)"
                        "\n",
                        is_work(node.kind) ? R"( class="work")" : "", (box.depth - 1) * kRowHeight,
                        100 * share_of(box.start, total), 100 * share_of(node.ns, total), name,
                        format_duration(node.ns), name);
  }
  return html + "</div>\n";
}

}  // namespace

std::string html_report(const Page& page, const Report& report) {
  std::string html = fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>{2}</p>\n", kHtmlHead,
                                 for_html(page.heading), for_html(page.title));
  for (const Section& section : page.sections) {
    if (section.table == "step") html += html_step_chart(report);
    html += html_section(section);
  }
  return html + html_flame(report) + "</html>\n";
}

std::string html_charts(const Page& page, const Report& report, std::string_view table) {
  std::string html = table == "step" ? html_step_chart(report) : "";
  if (table == "stack") html += html_flame(report);
  const auto is_drawn = [](const Section::Line& line) {
    return line.bar || line.share || !line.heat.empty();
  };
  for (const Section& section : page.sections) {
    if (section.table == table && (section.plot || std::ranges::any_of(section.lines, is_drawn)))
      html += html_section(section);
  }
  return html.empty() ? "" : fmt::format("{}{}</html>\n", kHtmlHead, html);
}

}  // namespace accelscope
