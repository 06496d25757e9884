#include "link/backend.h"

#include <fmt/core.h>

namespace accelscope::bandwidth {

SharedLibrary driver_library(const char* vendor, const std::string& name, const char* hint) {
  std::string why_not;
  if (auto library = SharedLibrary::by_name(name.c_str(), &why_not)) return *library;
  throw NoDevice(why_not.starts_with(name + ": cannot open")
                     ? fmt::format("no {} for {}{}", name, vendor, hint)
                     : fmt::format("{} for {} cannot be loaded: {}{}", name, vendor, why_not, hint));
}

std::string pci_address(unsigned domain, unsigned bus, unsigned device) {
  return fmt::format("{:08x}:{:02x}:{:02x}", domain, bus, device);
}

}  // namespace accelscope::bandwidth
