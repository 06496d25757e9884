#include "profile/analysis/collectives/traffic.h"
#include "profile/analysis/report_page.h"
#include "profile/model/names/short_name.h"
#include "server/routes.h"

namespace accelscope::server {
namespace {

// Past this a matrix is no picture any more, and the table serves.
constexpr size_t kMostMatrixLinks = 20'000;

Json links_json(const Report& report) {
  Json links = Json::array();
  for (const RankLink& link : rank_links(report)) {
    if (!link.group.empty() || link.from == link.to) continue;
    links.push_back({{"from", link.from},
                     {"to", link.to},
                     {"transport", link.transport},
                     {"bytes", link.bytes},
                     {"time", link.ns}});
  }
  return links.size() > kMostMatrixLinks ? Json::array() : links;
}

Json plot_json(const Plot& plot) {
  const auto ticks = [](std::span<const Plot::Tick> all) {
    Json list = Json::array();
    for (const auto& [place, text] : all) list.push_back({{"place", place}, {"text", text}});
    return list;
  };
  Json curves = Json::array();
  for (const auto& [corners, label] : plot.curves) curves.push_back({{"corners", corners}, {"label", label}});
  Json points = Json::array();
  for (const auto& [x, y, size, line, is_second_sort] : plot.points)
    points.push_back({{"x", x}, {"y", y}, {"size", size}, {"line", line}, {"sort", is_second_sort ? 1 : 0}});
  return {{"xTitle", plot.x_title},
          {"yTitle", plot.y_title},
          {"sorts", plot.sorts},
          {"xTicks", ticks(plot.x_ticks)},
          {"yTicks", ticks(plot.y_ticks)},
          {"curves", curves},
          {"points", points}};
}

}  // namespace

Json sections_json(std::span<const Section> sections) {
  Json all = Json::array();
  for (const Section& section : sections) {
    Json lines = Json::array();
    for (const Section::Line& line : section.lines) {
      Json heat = Json::array();
      for (const std::optional<Heat>& cell : line.heat)
        heat.push_back(cell ? Json{{"level", cell->level}, {"isFlagged", cell->is_flagged}} : Json());
      lines.push_back({{"cells", line.cells},
                       {"heat", heat},
                       {"share", line.share ? Json(*line.share) : Json()},
                       {"slice", line.slice_id ? Json(*line.slice_id) : Json()}});
    }
    Json items = Json::array();
    for (const Section::Item& item : section.items)
      items.push_back(
          {{"lead", item.lead}, {"text", item.text}, {"detail", item.detail}, {"evidence", item.evidence}});
    all.push_back({{"title", section.title},
                   {"remark", section.remark},
                   {"headings", section.headings},
                   {"textColumns", section.text_columns},
                   {"lines", lines},
                   {"items", items},
                   {"plot", section.plot ? plot_json(*section.plot) : Json()},
                   {"table", section.table}});
  }
  return all;
}

Response analysis(OpenProfile& profile, const Request& /*request*/) {
  constexpr size_t kMostLines = 100;
  const Report& report = profile.report();
  Json tabs = Json::array();
  for (const auto& [key, title, sections] : analysis_tabs(report, kMostLines))
    tabs.push_back({{"key", key}, {"title", title}, {"sections", sections_json(sections)}});
  return json_response({{"tabs", tabs}, {"links", links_json(report)}});
}

Response flame_graph(OpenProfile& profile, const Request& request) {
  constexpr int64_t kMostAcross = 1000;
  constexpr size_t kMostBoxes = 5000;
  const CallTree& tree = profile.flame();
  const auto root = static_cast<uint32_t>(request.integer("root", 0, std::ssize(tree.nodes) - 1));
  const auto name_of_node = [&](const CallTree::Node& node) {
    return is_work(node.kind) ? short_name(tree.name_of(node)) : std::string(tree.name_of(node));
  };
  Json boxes = Json::array();
  for (const FlameBox& box : lay_out_flame(tree, root, tree.nodes[root].ns / kMostAcross, kMostBoxes)) {
    const CallTree::Node& node = tree.nodes[box.node];
    boxes.push_back({{"id", box.node},
                     {"depth", box.depth},
                     {"start", box.start},
                     {"total", node.ns},
                     {"calls", node.calls},
                     {"name", name_of_node(node)},
                     {"kind", name_of(node.kind)},
                     {"slice", node.longest_slice}});
  }
  Json above = Json::array();
  for (uint32_t node = root; node != CallTree::kRoot;) {
    node = tree.nodes[node].parent;
    above.push_back({{"id", node}, {"name", name_of_node(tree.nodes[node])}});
  }
  return json_response({{"boxes", boxes}, {"above", above}, {"total", tree.nodes[CallTree::kRoot].ns}});
}

Response run_comparison(OpenProfile& profile, const Request& /*request*/) {
  const std::optional<Page>& page = profile.comparison();
  if (!page) return refuse(404, "One run is open. `accelscope diff BEFORE AFTER --view` compares two.");
  return json_response({{"verdict", page->title}, {"sections", sections_json(page->sections)}});
}

Response link_bandwidth(OpenProfile& profile, const Request& /*request*/) {
  const std::optional<Page>& page = profile.links();
  if (!page) return refuse(404, "A profile is open. `accelscope bandwidth --view` shows links.");
  return json_response({{"title", page->title}, {"sections", sections_json(page->sections)}});
}

}  // namespace accelscope::server
