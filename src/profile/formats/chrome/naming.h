#pragma once

#include "profile/formats/chrome/trace.h"

namespace accelscope::chrome {

// Names tracks and chooses counters from the metadata, or from the ids where there is none.
void name_tracks_and_series(Trace& trace);

// Moves each sample from its series to the counter track that was chosen for the series.
void assign_counters(Trace& trace);

}  // namespace accelscope::chrome
