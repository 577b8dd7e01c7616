#pragma once

#include <span>

#include "tiepoint/stitch/alignment.h"

namespace tiepoint::stitching {

/// Turns the scene so that y points down. A flat one is also scaled to the photos' own pixels.
void level(std::span<Placement> photos, CameraMotion motion);

}  // namespace tiepoint::stitching
