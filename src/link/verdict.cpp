#include "link/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "link/theory.h"

namespace accelscope::bandwidth {
namespace {

// Healthy links reach 80% to 88%.
constexpr double kShareOfTheory = 0.65;
// Grace Hopper's two directions differ by a fifth.
constexpr double kShareOfOtherWay = 0.7;
// Below this, the fixed cost of a copy shows in its rate.
constexpr int kSmallestBufferMibForTheory = 16;

constexpr const char* kHostLinkAdvice =
    "See that nothing else used it. Then check its slot, riser and PCIe errors (lspci -vv), and its NUMA "
    "node.";
constexpr const char* kPeerLinkAdvice =
    "See that nothing else used them. Then check the links' state and error counters (nvidia-smi nvlink -s "
    "and -e, or "
    "npu-smi info -t topo).";

std::string percent_text(double share) { return fmt::format("{:.0f}%", 100 * share); }

class Judge {
 public:
  explicit Judge(Result& result) : result_(result), verdict_(result.verdict) {}

  void run() {
    judge_errors();
    for (size_t device = 0; device < result_.devices.size(); ++device) {
      judge_pcie(device);
      judge_nvlinks(device);
      judge_placement(device);
    }
    judge_by_node("host_to_device_memcpy_by_node");
    judge_by_node("device_to_host_memcpy_by_node");
    judge_per_device("host_to_device_memcpy_ce", "from the host", kHostLinkAdvice);
    judge_per_device("device_to_host_memcpy_ce", "to the host", kHostLinkAdvice);
    judge_per_device(
        "device_local_copy", "within its own memory",
        "See that nothing else used it. Then check its memory clock, temperature and ECC counters.");
    judge_host_directions();
    judge_pairs("device_to_device_memcpy_read_ce", true);
    judge_pairs("device_to_device_memcpy_write_ce", false);
    name_slow_pairs();
  }

 private:
  using Pair = std::pair<size_t, size_t>;  // from and to

  struct SlowPair {
    double rate;
    std::string why;
    bool is_asymmetric;
  };

  void raise(const char* kind, std::string message, std::string advice) {
    verdict_.concerns.push_back({kind, std::move(message), std::move(advice)});
  }

  // Null unless it passed and has cells.
  Matrix* matrix_of(std::string_view name) {
    for (CaseResult& one : result_.cases) {
      if (one.name == name && one.status == Status::passed && !one.matrices.front().rows.empty())
        return &one.matrices.front();
    }
    return nullptr;
  }

  bool are_alike(size_t one, size_t other) const {
    const std::vector<Device>& devices = result_.devices;
    return std::max(one, other) >= devices.size() || devices[one].name == devices[other].name;
  }

  // Empty if the cell is fast enough.
  std::string shortfall(const Cell& cell, std::vector<double> like, bool trusts_theory) {
    trusts_theory &=
        cell.theory && result_.settings && result_.settings->buffer_mib >= kSmallestBufferMibForTheory;
    const bool has_like = like.size() > 1;
    verdict_.comparisons += trusts_theory || has_like ? 1 : 0;
    if (const double usual = has_like ? usual_of(std::move(like)) : 0; cell.value < kShareOfLike * usual)
      return fmt::format("{} of the {:.1f} that is usual on this machine", percent_text(cell.value / usual),
                         usual);
    if (trusts_theory && *cell.share_of_theory() < kShareOfTheory)
      return fmt::format("{} of the theoretical {:.1f}", percent_text(*cell.share_of_theory()), *cell.theory);
    return "";
  }

  void judge_errors() {
    std::map<std::string, std::vector<std::string>> by_message;
    for (const CaseResult& one : result_.cases) {
      if (one.status == Status::error) by_message[one.message].push_back(one.name);
    }
    for (const auto& [message, names] : by_message) {
      raise("error",
            fmt::format("{}{} failed: {}.", names.front(),
                        names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "", message),
            "");
    }
  }

  void judge_pcie(size_t index) {
    const Device& device = result_.devices[index];
    if (!device.pcie || !device.best_pcie) return;
    if (device.pcie->generation < device.best_pcie->generation ||
        device.pcie->width < device.best_pcie->width) {
      raise("degraded-link",
            fmt::format("Device {} runs at {} under load, and could run at {}.", index,
                        pcie_text(*device.pcie), pcie_text(*device.best_pcie)),
            "Reseat it, and check its riser and the slot's settings in the firmware.");
    }
  }

  void judge_nvlinks(size_t index) {
    std::vector<double> counts;
    for (size_t other = 0; other < result_.devices.size(); ++other) {
      if (are_alike(index, other))
        counts.push_back(static_cast<double>(result_.devices[other].nvlinks.size()));
    }
    const size_t own = result_.devices[index].nvlinks.size();
    // Bridges join cards in pairs, and can leave one out.
    const bool has_switch = std::ranges::any_of(result_.devices, [](const Device& device) {
      return std::ranges::count(device.nvlinks, Device::kSwitch) > 0;
    });
    if (const double usual = usual_of(counts); static_cast<double>(own) < usual && (own > 0 || has_switch)) {
      raise("degraded-link",
            fmt::format("Device {} has {} NVLinks up, and the others {}.", index, own, usual),
            "See nvidia-smi nvlink -s and the fabric manager's log.");
    }
  }

  void judge_placement(size_t index) {
    const Device& device = result_.devices[index];
    const auto is_near = [&](int node) { return std::ranges::count(device.numa_nodes, node) > 0; };
    if (device.numa_nodes.empty() || std::ranges::all_of(device.buffer_nodes, is_near)) return;
    raise("numa-placement",
          fmt::format("Device {} is next to NUMA node {}, but its host buffers were on node {}.", index,
                      fmt::join(device.numa_nodes, " and "), fmt::join(device.buffer_nodes, " and ")),
          result_.settings && !result_.settings->sets_affinity
              ? "Bind each process to its device's node, as with numactl."
              : "Let the job or container use that node's CPUs and memory, and see that it has memory free.");
  }

  // Firmware, and above all a hypervisor, can name the wrong node.
  void judge_by_node(std::string_view name) {
    Matrix* matrix = matrix_of(name);
    if (matrix == nullptr || matrix->columns() != result_.devices.size()) return;
    for (size_t device = 0; device < matrix->columns(); ++device) {
      const auto rate = [&](size_t row) { return matrix->rows[row][device].value_or(Cell{}).value; };
      size_t best = 0;
      std::optional<size_t> own;
      for (size_t row = 0; row < matrix->rows.size(); ++row) {
        const bool is_own = std::ranges::any_of(result_.devices[device].numa_nodes, [&](int node) {
          return std::to_string(node) == matrix->row_label(row);
        });
        if (rate(row) > rate(best)) best = row;
        if (is_own && rate(row) > (own ? rate(*own) : 0)) own = row;
      }
      if (!own) continue;
      ++verdict_.comparisons;
      if (rate(*own) >= kShareOfLike * rate(best)) continue;
      matrix->rows[*own][device]->is_flagged = true;
      if (!misplaced_.insert(device).second) continue;
      raise("numa-placement",
            fmt::format(
                "Device {} is said to be next to NUMA node {}, but reaches {:.1f} GB/s with node {} and only "
                "{:.1f} with that one.",
                device, matrix->row_label(*own), rate(best), matrix->row_label(best), rate(*own)),
            "Check the NUMA layout that the firmware or the hypervisor declares, and that node's memory "
            "modules.");
    }
  }

  void judge_per_device(std::string_view name, const char* way, const char* advice) {
    Matrix* matrix = matrix_of(name);
    if (matrix == nullptr) return;
    Matrix::Row& row = matrix->rows.front();
    for (size_t device = 0; device < row.size(); ++device) {
      if (!row[device]) continue;
      std::vector<double> like;
      for (size_t other = 0; other < row.size(); ++other) {
        if (row[other] && are_alike(device, other)) like.push_back(row[other]->value);
      }
      const std::string why = shortfall(*row[device], std::move(like), true);
      if (why.empty()) continue;
      row[device]->is_flagged = true;
      raise("slow-link",
            fmt::format("Device {} copies {} at {:.1f} GB/s, {}.", device, way, row[device]->value, why),
            advice);
    }
  }

  void judge_host_directions() {
    Matrix* in = matrix_of("host_to_device_memcpy_ce");
    Matrix* out = matrix_of("device_to_host_memcpy_ce");
    if (in == nullptr || out == nullptr || in->columns() != out->columns()) return;
    for (size_t device = 0; device < in->columns(); ++device) {
      std::optional<Cell>& from_host = in->rows[0][device];
      std::optional<Cell>& to_host = out->rows[0][device];
      if (!from_host || !to_host) continue;
      ++verdict_.comparisons;
      Cell& slower = from_host->value < to_host->value ? *from_host : *to_host;
      if (slower.value >= kShareOfOtherWay * std::max(from_host->value, to_host->value)) continue;
      slower.is_flagged = true;
      raise("asymmetric-link",
            fmt::format("Device {} copies at {:.1f} GB/s from the host and at {:.1f} to it.", device,
                        from_host->value, to_host->value),
            kHostLinkAdvice);
    }
  }

  // Pairs differ by design in a mesh or a PCIe tree, but every device then sees the same set of rates. So a
  // device's nth fastest link is held against the others' nth fastest.
  void judge_pairs(std::string_view name, bool does_row_pull) {
    Matrix* matrix = matrix_of(name);
    if (matrix == nullptr || matrix->rows.size() != matrix->columns()) return;
    const size_t count = matrix->columns();
    const auto rate = [&](size_t row, size_t column) { return matrix->rows[row][column]->value; };
    std::vector<std::vector<size_t>> by_rate(count);
    for (size_t row = 0; row < count; ++row) {
      for (size_t column = 0; column < count; ++column) {
        if (matrix->rows[row][column]) by_rate[row].push_back(column);
      }
      std::ranges::stable_sort(by_rate[row], std::greater(),
                               [&](size_t column) { return rate(row, column); });
    }
    const auto like = [&](size_t row, size_t place) {
      std::vector<double> rates;
      for (size_t other = 0; other < count; ++other) {
        if (are_alike(row, other) && by_rate[other].size() == by_rate[row].size())
          rates.push_back(rate(other, by_rate[other][place]));
      }
      return rates;
    };
    // A device whose fastest link is slow is everyone's slowest peer, and would pass for usual there.
    std::vector<bool> is_slow(count);
    for (size_t row = 0; row < count; ++row)
      is_slow[row] =
          !by_rate[row].empty() && rate(row, by_rate[row][0]) < kShareOfLike * usual_of(like(row, 0));
    for (size_t row = 0; row < count; ++row) {
      for (size_t place = 0; place < by_rate[row].size(); ++place) {
        const size_t column = by_rate[row][place];
        const bool is_last = place > 0 && place + 1 == by_rate[row].size();
        judge_pair(*matrix, row, column,
                   like(row, is_last && (is_slow[row] || is_slow[column]) ? place - 1 : place),
                   does_row_pull ? Pair(column, row) : Pair(row, column));
      }
    }
    device_count_ = count;
  }

  void judge_pair(Matrix& matrix, size_t row, size_t column, std::vector<double> like, Pair way) {
    Cell& cell = *matrix.rows[row][column];
    // Across PCIe bridges and sockets, peers fall far short of theory on a healthy machine.
    const bool is_nvlink =
        cell.theory && nvlink_rate_between(result_.devices[row], result_.devices[column]) > 0;
    SlowPair slow{cell.value, shortfall(cell, std::move(like), is_nvlink), false};
    if (const auto& back = matrix.rows[column][row];
        back && are_alike(row, column) && cell.value < kShareOfLike * back->value)
      slow = {cell.value, fmt::format("and the other way at {:.1f}", back->value), true};
    if (slow.why.empty()) return;
    cell.is_flagged = true;
    if (const auto [at, is_new] = slow_pairs_.try_emplace(way, slow); !is_new && slow.rate < at->second.rate)
      at->second = slow;
  }

  // One bad device makes all its pairs slow, and is named once.
  void name_slow_pairs() {
    for (size_t device = 0; device < device_count_; ++device) {
      const auto has_device = [&](const auto& entry) {
        return entry.first.first == device || entry.first.second == device;
      };
      std::set<size_t> peers;
      const SlowPair* slowest = nullptr;
      for (const auto& entry : slow_pairs_) {
        if (!has_device(entry)) continue;
        peers.insert(entry.first.first + entry.first.second - device);
        if (slowest == nullptr || entry.second.rate < slowest->rate) slowest = &entry.second;
      }
      if (peers.size() < std::max<size_t>(2, (device_count_ / 2) + 1)) continue;
      raise("slow-link",
            fmt::format("Device {} is slow with {} peers, down to {:.1f} GB/s, {}.", device, peers.size(),
                        slowest->rate, slowest->why),
            kPeerLinkAdvice);
      std::erase_if(slow_pairs_, has_device);
    }
    for (const auto& [way, slow] : slow_pairs_) {
      const auto back = slow_pairs_.find({way.second, way.first});
      const bool is_both_ways =
          back != slow_pairs_.end() && !slow.is_asymmetric && !back->second.is_asymmetric;
      if (is_both_ways && way.first > way.second) continue;
      const std::string ends =
          is_both_ways ? fmt::format("Devices {} and {} copy to each other", way.first, way.second)
                       : fmt::format("Device {} copies to device {}", way.first, way.second);
      raise(slow.is_asymmetric ? "asymmetric-link" : "slow-link",
            fmt::format("{} at {:.1f} GB/s, {}.", ends, slow.rate, slow.why), kPeerLinkAdvice);
    }
  }

  Result& result_;
  Verdict& verdict_;
  std::set<size_t> misplaced_;
  std::map<Pair, SlowPair> slow_pairs_;
  size_t device_count_ = 0;
};

}  // namespace

double usual_of(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

void judge(Result& result) {
  add_theory(result);
  result.verdict = {};
  Judge(result).run();
}

}  // namespace accelscope::bandwidth
