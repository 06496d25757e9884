// The functions have the driver's names.
// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
#include <cstdio>
#include <numeric>

#include "link/fakes/counters.h"
#include "vendor/ascend_api.h"

namespace fake {
namespace {

namespace dcmi = accelscope::dcmi;

// Each card has two chips, and their numbers start at 10.
int npu_of(int card, int chip) { return (2 * (card - 10)) + chip; }
int npu_count() { return setting("devices").value_or(4); }

}  // namespace

extern "C" {

int dcmiv2_init() { return 0; }

int dcmiv2_get_device_list(int* list, int* count, int /*room*/) {
  std::iota(list, list + npu_count(), 0);
  return give(count, npu_count());
}

int dcmiv2_get_device_chip_info(int /*npu*/, dcmi::ChipInfo* chip) {
  return give(chip, dcmi::ChipInfo{{"Ascend"}, {"910B3"}});
}

int dcmiv2_get_device_utilization_rate(int npu, int kind, unsigned* percent) {
  return kind == dcmi::kVectorUse ? -8255 : give(percent, kind == dcmi::kCoreUse ? 100 - npu : 3);
}

int dcmiv2_get_device_frequency(int npu, int kind, unsigned* mhz) {
  return give(mhz, kind == dcmi::kCoreFrequency && setting("throttled") == npu ? 900 : 1800);
}

int dcmiv2_get_device_hbm_info(int /*npu*/, dcmi::HbmInfo* hbm) {
  return give(hbm, dcmi::HbmInfo{65'536, 1600, 1024, 55, 37});
}

int dcmiv2_get_device_power_info(int /*npu*/, int* power) {
  misbehave();
  return give(power, 2505);
}

int dcmiv2_get_device_temperature(int /*npu*/, int* celsius) { return give(celsius, 48); }

int dcmiv2_get_pcie_link_bandwidth_info(int /*npu*/, dcmi::PcieRates* rates) {
  std::this_thread::sleep_for(std::chrono::milliseconds(rates->milliseconds));
  rates->sent_posted = {1, 9, 2};
  rates->received_completions = {1, 9, 5};
  return 0;
}

int dcmi_get_card_list(int* count, int* list, int /*room*/) {
  if (setting("v2")) return -8255;
  std::iota(list, list + npu_count(), 10);
  return give(count, (npu_count() + 1) / 2);
}

int dcmi_get_device_num_in_card(int card, int* count) {
  return give(count, std::min(2, npu_count() - npu_of(card, 0)));
}

int dcmi_get_device_logic_id(int* npu, int card, int chip) { return give(npu, npu_of(card, chip)); }

int dcmi_get_driver_version(char* version, unsigned size) {
  std::snprintf(version, size, "24.1.0");
  return 0;
}

int dcmi_get_device_chip_info(int card, int chip, dcmi::ChipInfo* info) {
  return dcmiv2_get_device_chip_info(npu_of(card, chip), info);
}

int dcmi_get_device_utilization_rate(int card, int chip, int kind, unsigned* percent) {
  return dcmiv2_get_device_utilization_rate(npu_of(card, chip), kind, percent);
}

int dcmi_get_device_frequency(int card, int chip, int kind, unsigned* mhz) {
  return dcmiv2_get_device_frequency(npu_of(card, chip), kind, mhz);
}

int dcmi_get_device_hbm_info(int card, int chip, dcmi::HbmInfo* hbm) {
  return dcmiv2_get_device_hbm_info(npu_of(card, chip), hbm);
}

int dcmi_get_device_power_info(int card, int chip, int* power) {
  return dcmiv2_get_device_power_info(npu_of(card, chip), power);
}

int dcmi_get_device_temperature(int card, int chip, int* celsius) {
  return dcmiv2_get_device_temperature(npu_of(card, chip), celsius);
}

int dcmi_get_pcie_link_bandwidth_info(int card, int chip, dcmi::PcieRates* rates) {
  return dcmiv2_get_pcie_link_bandwidth_info(npu_of(card, chip), rates);
}

int dcmi_get_hccs_link_bandwidth_info(int /*card*/, int /*chip*/, dcmi::HccsRates* rates) {
  std::this_thread::sleep_for(std::chrono::milliseconds(rates->milliseconds));
  rates->sent = 12.5;
  return give(&rates->received, 7);
}

int drvGetDevNum(uint32_t* count) { return give(count, npu_count()); }

int drvGetDevIDs(uint32_t* ids, uint32_t count) {
  std::iota(ids, ids + count, 0);
  return 0;
}

int halGetDeviceInfo(uint32_t /*npu*/, int32_t module, int32_t info, int64_t* value) {
  const std::map<std::pair<int, int>, int64_t> known{
      {{0, 0}, 3},
      {{0, 1}, 0x10001 | (setting("platform").value_or(5) << 8)},
      {{0, 13}, 123456},
      {{0, 24}, 100'000},
      {{0, 25}, setting("timer_khz").value_or(50'000)},
      {{1, 3}, 6},
      {{1, 8}, 252},
      {{1, 9}, 2},
      {{2, 3}, 2},
      {{2, 9}, 0x48d01},
      {{2, 11}, 1},
      {{4, 3}, 20},
      {{4, 4}, 1800},
      {{4, 9}, 0},
      {{5, 3}, 1},
      {{7, 3}, 40}};
  const auto found = known.find({module, info});
  return found == known.end() || found->second < 0 ? 65534 : give(value, found->second);
}
}

}  // namespace fake
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
