#include "link/peer_verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/units.h"
#include "link/judging.h"
#include "link/theory.h"

// Pairs differ by design in a mesh or a PCIe tree, and a saved result does not tell the wiring. So a pair is
// held only against what any wiring would give it.
namespace accelscope::bandwidth {
namespace {

constexpr const char* kPeerAdvice =
    "See that nothing else used them, and whether they are wired so (nvidia-smi topo -m, npu-smi info -t "
    "topo). Then check the links' error counters.";

// Up to here a rate can be PCIe's, where crossing to the other socket costs a third.
constexpr double kFastestPcie = 64;
constexpr double kShareAcrossSockets = 0.6;

constexpr size_t kMostPairsNamed = 6;

class PeerJudge {
 public:
  explicit PeerJudge(Result& result) : result_(result) {}

  void judge(std::string_view name, bool does_row_pull) {
    matrix_ = matrix_of(result_, name);
    if (matrix_ == nullptr || matrix_->rows.size() != matrix_->columns()) return;
    does_row_pull_ = does_row_pull;
    count_ = matrix_->columns();
    sorted_.assign(count_, {});
    for (size_t from = 0; from < count_; ++from) {
      for (size_t to = 0; to < count_; ++to) {
        if (cell(from, to)) sorted_[from].push_back(rate(from, to));
      }
      std::ranges::sort(sorted_[from], std::greater());
    }
    for (size_t device = 0; device < count_; ++device) judge_device(device);
    for (size_t from = 0; from < count_; ++from) {
      for (size_t to = 0; to < count_; ++to) {
        if (cell(from, to)) judge_pair(from, to);
      }
    }
  }

  void conclude() {
    for (auto& [device, concern] : slow_devices_) result_.verdict.concerns.push_back(std::move(concern));
    std::vector<std::pair<double, Concern>> pairs;
    for (const auto& [way, slow] : slow_pairs_) {
      const auto [from, to] = way;
      if (slow_devices_.contains(from) || slow_devices_.contains(to)) continue;
      const auto back = slow_pairs_.find({to, from});
      const bool is_both_ways =
          back != slow_pairs_.end() && !slow.is_asymmetric && !back->second.is_asymmetric;
      if (is_both_ways && from > to) continue;
      const std::string ends = is_both_ways ? fmt::format("Devices {} and {} copy to each other", from, to)
                                            : fmt::format("Device {} copies to device {}", from, to);
      pairs.emplace_back(
          slow.rate, Concern{slow.is_asymmetric ? "asymmetric-link" : "slow-link",
                             fmt::format("{} at {:.1f} GB/s, {}.", ends, slow.rate, slow.why), kPeerAdvice});
    }
    std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return pair.first; });
    if (pairs.size() > kMostPairsNamed) {
      pairs.front().second.message += fmt::format(" That is the slowest of {} such pairs.", pairs.size());
      pairs.resize(1);
    }
    for (auto& [slowest, concern] : pairs) result_.verdict.concerns.push_back(std::move(concern));
  }

 private:
  struct SlowPair {
    double rate;
    std::string why;
    bool is_asymmetric = false;
  };

  std::optional<Cell>& cell(size_t from, size_t to) const {
    return does_row_pull_ ? matrix_->rows[to][from] : matrix_->rows[from][to];
  }

  double rate(size_t from, size_t to) const { return cell(from, to) ? cell(from, to)->value : 0; }

  bool has_nvlinks(size_t device) const {
    return device < result_.devices.size() && !result_.devices[device].nvlinks.empty();
  }

  bool is_nvlink(size_t from, size_t to) const {
    return has_nvlinks(from) && has_nvlinks(to) &&
           nvlink_rate_between(result_.devices[from], result_.devices[to]) > 0;
  }

  // Its best link is held against the best of the others'.
  void judge_device(size_t device) {
    std::vector<double> bests;
    size_t like = 0;
    for (size_t other = 0; other < count_; ++other) {
      if (!are_alike(result_, device, other) || has_nvlinks(other) != has_nvlinks(device)) continue;
      ++like;
      if (!sorted_[other].empty()) bests.push_back(sorted_[other].front());
    }
    if (like < 3) return;
    ++result_.verdict.comparisons;
    if (sorted_[device].empty()) {
      if (2 * bests.size() > like)
        slow_devices_.try_emplace(
            device,
            Concern{"missing-link", fmt::format("Device {} reaches no peer, and most others do.", device),
                    kPeerAdvice});
      return;
    }
    const double own = sorted_[device].front();
    const double best = std::ranges::max(bests);
    const double usual = usual_of(bests);
    const bool is_slow = best <= kFastestPcie ? own < kShareAcrossSockets * best
                                              : own < kShareOfLike * usual || own < kShareOfBest * best;
    if (!is_slow) return;
    slow_devices_.try_emplace(
        device, Concern{"slow-link",
                        fmt::format("Device {} reaches at most {:.1f} GB/s with any peer, and others {:.1f}.",
                                    device, own, best),
                        kPeerAdvice});
    for (size_t other = 0; other < count_; ++other) {
      for (std::optional<Cell>* slow : {&cell(device, other), &cell(other, device)}) {
        if (*slow) (*slow)->is_flagged = true;
      }
    }
  }

  // In a tree, no way round is faster than the direct one. In a mesh it can be, but there every device has
  // the same set of rates. Returns what the pair should reach if it fits neither.
  std::optional<double> expected_rate(size_t from, size_t to) const {
    double way_round = 0;
    double same_place = 0;
    const auto place =
        static_cast<size_t>(std::ranges::find(sorted_[from], rate(from, to)) - sorted_[from].begin());
    for (size_t other = 0; other < count_; ++other) {
      way_round = std::max(way_round, std::min(rate(from, other), rate(other, to)));
      if (are_alike(result_, from, other) && sorted_[other].size() == sorted_[from].size())
        same_place = std::max(same_place, sorted_[other][place]);
    }
    const double expected = std::min(way_round, same_place);
    return rate(from, to) < kShareOfLike * expected ? std::optional(expected) : std::nullopt;
  }

  void judge_pair(size_t from, size_t to) {
    Cell& own = *cell(from, to);
    // Across PCIe bridges and sockets, peers fall far short of theory on a healthy machine.
    SlowPair slow{own.value, shortfall(result_, own, {}, is_nvlink(from, to))};
    const bool is_known_to_differ = !is_nvlink(from, to) && has_nvlinks(from);
    if (const auto expected = expected_rate(from, to); expected && !is_known_to_differ)
      slow.why = fmt::format("{} of the {:.1f} that pairs like them reach",
                             format_share(own.value / *expected), *expected);
    if (are_alike(result_, from, to) && own.value < kShareOfLike * rate(to, from))
      slow = {own.value, fmt::format("and the other way at {:.1f}", rate(to, from)), true};
    result_.verdict.comparisons += count_ > 2 ? 1 : 0;
    if (slow.why.empty()) return;
    own.is_flagged = true;
    if (const auto [at, is_new] = slow_pairs_.try_emplace({from, to}, slow);
        !is_new && slow.rate < at->second.rate)
      at->second = slow;
  }

  Result& result_;
  std::map<size_t, Concern> slow_devices_;
  std::map<std::pair<size_t, size_t>, SlowPair> slow_pairs_;  // by from and to

  // Of the case at hand.
  Matrix* matrix_ = nullptr;
  bool does_row_pull_ = false;
  size_t count_ = 0;
  std::vector<std::vector<double>> sorted_;  // each device's rates to its peers, the fastest first
};

}  // namespace

void judge_peers(Result& result) {
  PeerJudge judge(result);
  judge.judge("device_to_device_memcpy_read_ce", true);
  judge.judge("device_to_device_memcpy_write_ce", false);
  judge.conclude();
}

}  // namespace accelscope::bandwidth
