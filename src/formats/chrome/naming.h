#pragma once

#include "formats/chrome/trace.h"

namespace accelscope::chrome {

// Names tracks and chooses lanes from the metadata, or from the ids where there is none.
void name_tracks_and_series(Trace& trace);

// Points the samples at the lanes that their series have by now.
void assign_lanes(Trace& trace);

}  // namespace accelscope::chrome
