#pragma once

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/camera.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/geometry/rigid.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// The pose camera_from_world, from known points and the pixels that show them. Residuals are
/// reprojection distances in undistorted pixels. `hints.size_b` is the size of the image.
Estimate<Rigid> find_absolute_pose(const PointsView<3>& world, const PointsView<2>& pixels,
                                   const Camera& camera, const Hints& hints = {},
                                   const RansacOptions& options = {});

}  // namespace tiepoint
