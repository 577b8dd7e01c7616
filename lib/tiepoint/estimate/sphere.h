#pragma once

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

struct Sphere {
  Eigen::VectorXd centre;
  double radius = 0;
};

/// A circle in 2D, or a sphere in 3D. Residuals are distances from its surface. Lines and planes
/// among the points, such as a floor under a ball, are passed over. Where there is nothing else,
/// the status is `degenerate`.
Estimate<Sphere> fit_sphere(const PointsView<Eigen::Dynamic>& points,
                            const RansacOptions& options = {});

}  // namespace tiepoint
