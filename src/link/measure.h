#pragma once

#include "link/backend.h"
#include "link/rig.h"

// Each throws Error for a fault, and Cancelled.
namespace accelscope::bandwidth {

CaseResult measure_devices(const Case& the_case, Backend& backend, const Rig& rig);
CaseResult measure_host(const Case& the_case, const Rig& rig);

// Reads the PCIe link of a device while it is copied to.
void survey_pcie(int device, Backend& backend, const Rig& rig);

}  // namespace accelscope::bandwidth
