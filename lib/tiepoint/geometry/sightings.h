#pragma once

#include "tiepoint/geometry/camera.h"
#include "tiepoint/geometry/points.h"

namespace tiepoint {

/// Whether a camera's rays may lie too far from its axis for an image plane.
inline bool is_wide(const Camera& camera) { return camera.lens != Lens::rectilinear; }

/// Pixels as rays, scaled so that x and y are image positions in focal lengths from the principal
/// point. A row is NaN where the lens has no inverse. Validates the camera.
///
/// Unless `wide`, a row is (x, y), on the undistorted image plane z = 1. If it is, a row is
/// (x, y, z, slope): the ray (x, y, z) meets a curved image surface, on which z has the gradient
/// slope × (x, y). Beyond 90° from the axis, z is negative.
Points<Eigen::Dynamic> sightings(const Camera& camera, const PointsView<2>& pixels, bool wide);

}  // namespace tiepoint
