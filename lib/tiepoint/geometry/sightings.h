#pragma once

#include "tiepoint/geometry/camera.h"
#include "tiepoint/geometry/points.h"

namespace tiepoint::detail {

/// Where the ray of each pixel meets the plane z = 1; NaN where it does not. Validates the camera.
Points<2> on_image_plane(const Camera& camera, const PointsView<2>& pixels);

}  // namespace tiepoint::detail
