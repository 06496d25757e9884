#include "link/backend.h"

#include <fmt/core.h>

namespace accelscope::bandwidth {

std::string absent_library(const char* vendor, const std::string& library, const std::string& loader_error) {
  return loader_error.starts_with(library + ": cannot open")
             ? fmt::format("no {} for {}", library, vendor)
             : fmt::format("{} for {} cannot be loaded: {}", library, vendor, loader_error);
}

std::string pci_address(unsigned domain, unsigned bus, unsigned device) {
  return fmt::format("{:08x}:{:02x}:{:02x}", domain, bus, device);
}

}  // namespace accelscope::bandwidth
