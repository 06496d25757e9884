#include <algorithm>

#include "inject/config/checker.h"

namespace accelscope {
namespace {

using JsonType = LocatedJson::Type;

// Returns whether the entry selects anything.
bool read_compact_entry(const LocatedJson& entry, ConfigChecker& checker) {
  const LocatedJson* model = entry.find("model_name");
  if (model == nullptr || model->text.empty()) {
    checker.warn(entry, "dump_list", "has an entry with no model_name, which is ignored", "Name the model");
    return false;
  }
  checker.warn_of_unknown_keys(entry, {"model_name", "layer"});
  DumpConfig::Entry& kept = checker.result.config.entries.emplace_back(DumpConfig::Entry{model->text});
  const LocatedJson* layers = entry.find("layer");
  if (layers == nullptr) return true;
  std::vector<std::string>& names = kept.layers.emplace();
  if (!layers->is(JsonType::array) || layers->children.empty()) {
    checker.warn(*layers, "layer", "lists no operator, so its entry selects nothing",
                 "Remove it to dump the whole model");
    return false;
  }
  for (const LocatedJson& layer : layers->children) {
    if (layer.text.empty())
      checker.fail(layer, "layer", "holds something other than a name",
                   "List operators' names in double quotes");
    names.push_back(layer.text);
  }
  return true;
}

void check_compact_path(const LocatedJson& dump, ConfigChecker& checker) {
  const LocatedJson* path = dump.find("dump_path");
  if (path == nullptr || path->text.empty()) {
    checker.fail(path == nullptr ? dump : *path, "dump_path", "is missing or empty",
                 "Name an existing folder");
    return;
  }
  checker.result.config.path = path->text;
  if (is_remote_path(path->text)) {
    checker.fail(*path, "dump_path", "is remote, which the compact dialect does not know",
                 "Name a local folder");
  } else {
    checker.check_access(*path, false);
  }
}

void check_compact_list(const LocatedJson& dump, ConfigChecker& checker) {
  DumpConfig& config = checker.result.config;
  const LocatedJson* list = dump.find("dump_list");
  const LocatedJson* op_switch = dump.find("dump_op_switch");
  if (config.kind != "normal") {
    if (list != nullptr && (!list->is(JsonType::array) || !list->children.empty()))
      checker.fail(*list, "dump_list", "must be empty in an " + config.kind + " dump", "Remove it");
    if (op_switch != nullptr && op_switch->text == "on")
      checker.fail(*op_switch, "dump_op_switch", "cannot be on in an " + config.kind + " dump", "Remove it");
    return;
  }
  config.op_switch = checker.choice(dump, "dump_op_switch", {"on", "off"}, "off") == "on";
  const char* fix = R"(Give it an entry such as {"model_name": "NAME"})";
  if (list == nullptr) {
    checker.fail(dump, "dump_list", "is missing", fix);
  } else if (checker.expect(*list, "dump_list", JsonType::array)) {
    bool is_usable = false;
    for (const LocatedJson& entry : list->children)
      is_usable = read_compact_entry(entry, checker) || is_usable;
    if (!is_usable && !config.op_switch)
      checker.fail(*list, "dump_list", "selects no operator, and dump_op_switch is off", fix);
  }
}

}  // namespace

void check_compact(const LocatedJson& root, ConfigChecker& checker) {
  DumpConfig& config = checker.result.config;
  config.data = "stats";
  const LocatedJson* dump = root.find("dump");
  if (dump == nullptr) {
    checker.fail(root, "dump", "is missing", "Run `accelscope dump init` for an example");
    return;
  }
  if (!checker.expect(*dump, "dump", JsonType::object)) return;
  checker.warn_of_unknown_keys(*dump, {"dump_scene", "dump_path", "dump_mode", "dump_data", "dump_op_switch",
                                       "dump_debug", "dump_list"});
  check_compact_path(*dump, checker);
  config.mode = checker.choice(*dump, "dump_mode", {"input", "output", "all"}, "output");
  config.data = checker.choice(*dump, "dump_data", {"tensor", "stats"}, "stats");
  // The vendor's parser lets a wrong value through, and then does not read the list.
  const std::string debug = checker.choice(*dump, "dump_debug", {"on", "off"}, "off");
  const std::string scene = checker.choice(*dump, "dump_scene", {"normal", "debug", "exception"},
                                           debug == "on" ? "debug" : "normal");
  if (debug == "on" && scene != "debug" && !scene.empty())
    checker.warn(*dump->find("dump_debug"), "dump_debug", "is ignored, as dump_scene is set",
                 "Remove one of them");
  if (scene.empty() || debug.empty()) return;
  config.kind = scene == "debug" ? "overflow" : scene;
  check_compact_list(*dump, checker);
}

}  // namespace accelscope
