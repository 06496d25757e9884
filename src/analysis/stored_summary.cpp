#include "analysis/stored_summary.h"

#include "base/wire.h"

namespace accelscope {
namespace {

using wire::require;

void check_tree(const CallTree& tree) {
  require(!tree.nodes.empty());
  for (size_t at = 0; at < tree.nodes.size(); ++at) {
    const CallTree::Node& node = tree.nodes[at];
    require(node.parent < std::max<size_t>(at, 1) && node.kind <= Kind::other &&
            node.family <= Family::copy &&
            std::max({node.name, node.inputs, node.modules}) < tree.texts.size());
  }
}

// Whatever is later used as an index. The file's checksum has vouched for the figures.
void check_indexes(const Summary& summary) {
  require(summary.sources.size() == 1);
  for (const Summary::Device& device : summary.devices) {
    for (const IdleActivity& activity : device.activities) require(activity.cause <= Symptom::unexplained);
  }
  for (const Summary::Step& step : summary.steps) require(step.phase <= Phase::mixed);
  for (const auto& [key, durations] : summary.work) require(is_work(key.second) && durations.is_consistent());
  for (const auto& [key, copies] : summary.classes.copies) require(copies.durations.is_consistent());
  for (const auto& [key, kernels] : summary.classes.kernels) require(kernels.durations.is_consistent());
  for (const CallTree& tree : summary.trees) check_tree(tree);
  for (const PackedCollectives& collectives : summary.collectives) collectives.unpack();
  for (const Summary::Machine& machine : summary.machines) {
    for (const Strain& strain : machine.strains) require(strain.cause <= Strain::Cause::hardware_slowdown);
  }
}

}  // namespace

std::string encode_summary(const Summary& summary) { return wire::encode(summary); }

Summary stored_summary(const SummarisedRank& rank) {
  try {
    auto summary = wire::decode<Summary>(rank.read_summary());
    check_indexes(summary);
    return summary;
  } catch (const Error& error) {
    throw Error(naming_file(rank.file, error));
  }
}

}  // namespace accelscope
