#pragma once

#include "profile/model/partition.h"

namespace accelscope {

// A slice's parent is the latest slice that holds the whole of it. One that crosses its neighbour
// therefore becomes that neighbour's sibling:
//
//   [ a            ]
//     [ b   ]            parent a
//         [ c   ]        parent a
//          [d]           parent c
void nest(std::span<const Track> tracks, Slices& slices);

}  // namespace accelscope
