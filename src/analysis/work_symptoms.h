#pragma once

#include "analysis/breakdown.h"
#include "analysis/symptom.h"

namespace accelscope {

// Adds the symptoms that show in a device's work, as opposed to its gaps.
void add_work_symptoms(const Partition& partition, int32_t device, std::span<const Work> sorted_work,
                       Symptoms& symptoms);

}  // namespace accelscope
