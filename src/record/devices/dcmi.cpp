#include <fmt/core.h>

#include "record/devices/sources.h"
#include "vendor/ascend_api.h"

namespace accelscope::record {
namespace {

using namespace machine_lane;

constexpr double kMebibyte = 1 << 20;
constexpr int kLinkWindowMs = 50;

const char* explain_dcmi(int status) {
  if (status == dcmi::kNotSupported) return "it is not supported";
  return status == DriverFunction<int()>::kAbsent ? "the driver lacks the call" : nullptr;
}

class Npu {
 public:
  // With no card, the chip is a number for the dcmiv2_ forms.
  Npu(std::shared_ptr<const dcmi::Api> api, std::optional<int> card, int chip)
      : api_(std::move(api)), card_(card), chip_(chip) {}

  Info describe() const {
    Info info = Info::object();
    if (dcmi::ChipInfo chip{};
        call(api_->dcmi_get_device_chip_info, api_->dcmiv2_get_device_chip_info, &chip) == 0) {
      const auto text = [](const auto& field) {
        return std::string(field.data(), strnlen(field.data(), field.size()));
      };
      info["name"] =
          text(chip.name).starts_with(text(chip.type)) ? text(chip.name) : text(chip.type) + text(chip.name);
    }
    if (dcmi::HbmInfo hbm{}; read_hbm(hbm) == 0) info["memory_bytes"] = hbm.size_mib << 20U;
    if (unsigned mhz = 0; read_frequency(dcmi::kRatedCoreFrequency, mhz) == 0) info["highest_mhz"] = mhz;
    return info;
  }

  std::vector<DriverReading> readings() const {
    return {utilisation("AI Core use", dcmi::kCoreUse, kNpuBusy.name),
            utilisation("vector core use", dcmi::kVectorUse, "Vector Core"),
            utilisation("AI CPU use", dcmi::kAiCpuUse, "AI CPU"),
            frequency(),
            hbm(),
            gauge("NPU power", {{"NPU Power", "Power"}, "W"}, 0.1, api_->dcmi_get_device_power_info,
                  api_->dcmiv2_get_device_power_info),
            gauge("NPU temperature", {{"NPU Temperature", "NPU"}, kCelsius}, 1,
                  api_->dcmi_get_device_temperature, api_->dcmiv2_get_device_temperature),
            pcie(),
            hccs()};
  }

 private:
  using Lanes = std::span<LiveLane>;

  template <class ByCard, class ByNumber, class... Arguments>
  int call(const ByCard& by_card, const ByNumber& by_number, Arguments... arguments) const {
    return card_ ? by_card(*card_, chip_, arguments...) : by_number(chip_, arguments...);
  }

  int read_hbm(dcmi::HbmInfo& hbm) const {
    return call(api_->dcmi_get_device_hbm_info, api_->dcmiv2_get_device_hbm_info, &hbm);
  }

  int read_frequency(int kind, unsigned& mhz) const {
    return call(api_->dcmi_get_device_frequency, api_->dcmiv2_get_device_frequency, kind, &mhz);
  }

  DriverReading utilisation(std::string name, int kind, std::string_view lane) const {
    return {std::move(name),
            {{{kNpuBusy.group, lane}, kPercent}},
            [*this, kind](Readings& readings, Lanes lanes) {
              unsigned percent = 0;
              const int status = call(api_->dcmi_get_device_utilization_rate,
                                      api_->dcmiv2_get_device_utilization_rate, kind, &percent);
              if (status == 0 && percent <= 100) readings.level(lanes[0], percent);
              return status;
            }};
  }

  DriverReading frequency() const {
    return {"AI Core frequency", {{kNpuClock, kMegahertz}}, [*this](Readings& readings, Lanes lanes) {
              unsigned mhz = 0;
              const int status = read_frequency(dcmi::kCoreFrequency, mhz);
              if (status == 0) readings.level(lanes[0], mhz);
              return status;
            }};
  }

  DriverReading hbm() const {
    return {"HBM counters",
            {{{"NPU MEM", "device/HBM"}, kBytes},
             {{"HBM", "HBM/Bandwidth usage"}, kPercent},
             {{"NPU Temperature", "HBM"}, kCelsius}},
            [*this](Readings& readings, Lanes lanes) {
              dcmi::HbmInfo hbm{};
              if (const int status = read_hbm(hbm)) return status;
              readings.level(lanes[0], static_cast<double>(hbm.used_mib) * kMebibyte);
              readings.level(lanes[1], hbm.bandwidth_percent);
              readings.level(lanes[2], hbm.celsius);
              return 0;
            }};
  }

  DriverReading gauge(std::string name, const LiveLane& lane, double scale,
                      DriverFunction<int(int, int, int*)> by_card,
                      DriverFunction<int(int, int*)> by_number) const {
    return {std::move(name), {lane}, [=, *this](Readings& readings, Lanes lanes) {
              int value = 0;
              const int status = call(by_card, by_number, &value);
              if (status == 0) readings.level(lanes[0], value * scale);
              return status;
            }};
  }

  DriverReading pcie() const {
    DriverReading reading{.name = "NPU PCIe rates", .shortest_interval = 500ms};
    for (const char* traffic : {"txPost", "txNonpost", "txCpl", "rxPost", "rxNonpost", "rxCpl"})
      reading.lanes.push_back({{"PCIE", fmt::format("PCIE/{}Avg", traffic)}, kBytesPerSecond});
    reading.read = [*this](Readings& readings, Lanes lanes) {
      dcmi::PcieRates rates{.milliseconds = kLinkWindowMs};
      if (const int status = call(api_->dcmi_get_pcie_link_bandwidth_info,
                                  api_->dcmiv2_get_pcie_link_bandwidth_info, &rates))
        return status;
      auto lane = lanes.begin();
      for (const auto& rate : {rates.sent_posted, rates.sent_nonposted, rates.sent_completions,
                               rates.received_posted, rates.received_nonposted, rates.received_completions})
        readings.level(*lane++, rate.mean * kMebibyte * 1000);
      return 0;
    };
    return reading;
  }

  DriverReading hccs() const {
    return {
        "HCCS rates",
        {{{"HCCS", "HCCS/txThroughput"}, kBytesPerSecond}, {{"HCCS", "HCCS/rxThroughput"}, kBytesPerSecond}},
        [*this](Readings& readings, Lanes lanes) {
          dcmi::HccsRates rates{.milliseconds = kLinkWindowMs};
          if (const int status = call(api_->dcmi_get_hccs_link_bandwidth_info,
                                      api_->dcmiv2_get_hccs_link_bandwidth_info, &rates))
            return status;
          readings.level(lanes[0], rates.sent * 1e9);
          readings.level(lanes[1], rates.received * 1e9);
          return 0;
        },
        500ms};
  }

  std::shared_ptr<const dcmi::Api> api_;
  std::optional<int> card_;
  int chip_;
};

// By the numbers that programs and profiles use.
std::map<int32_t, Npu> find_npus(const std::shared_ptr<const dcmi::Api>& api) {
  constexpr int kMostCards = 64;
  std::array<int, kMostCards> ids{};
  int count = 0;
  const auto listed = [&] { return std::span(ids).first(std::clamp(count, 0, kMostCards)); };
  std::map<int32_t, Npu> npus;
  int status = api->dcmi_init();
  if (status == 0) status = api->dcmi_get_card_list(&count, ids.data(), kMostCards);
  for (const int card : status == 0 ? listed() : std::span<int>()) {
    int chips = 0;
    api->dcmi_get_device_num_in_card(card, &chips);
    for (int chip = 0, device = 0; chip < std::min(chips, kMostCards); ++chip) {
      if (api->dcmi_get_device_logic_id(&device, card, chip) == 0) npus.try_emplace(device, api, card, chip);
    }
  }
  if (npus.empty() && api->dcmiv2_init() == 0 &&
      api->dcmiv2_get_device_list(ids.data(), &count, kMostCards) == 0) {
    for (const int device : listed()) npus.try_emplace(device, api, std::nullopt, device);
  }
  if (npus.empty())
    throw Error(status == 0 ? "DCMI finds no NPU" : fmt::format("DCMI gives status {}", status));
  return npus;
}

}  // namespace

DeviceSource open_dcmi() {
  const auto api = std::make_shared<const dcmi::Api>(dcmi::Api{SharedLibrary::of_driver("libdcmi.so")});
  DeviceSource source;
  for (const auto& [device, npu] : find_npus(api)) {
    source.describe_device(device, npu.describe());
    for (DriverReading& reading : npu.readings())
      source.samplers.push_back(driver_sampler(device, std::move(reading), explain_dcmi));
  }
  if (std::array<char, 65> version{}; api->dcmi_get_driver_version(version.data(), 64U) == 0)
    source.info["drvVersion"] = version.data();
  return source;
}

}  // namespace accelscope::record
