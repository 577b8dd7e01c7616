#pragma once

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// x_b = scale * rotation * x_a + translation. The rotation is never a reflection.
struct Motion {
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();
  double scale = 1;

  Eigen::Matrix4d matrix() const;
};

struct RigidOptions {
  RansacOptions ransac = {};
  /// Whether to fit a uniform scale too.
  bool scale = false;
};

Settings settings(RigidOptions& options);

/// The motion b_from_a, where row i of `a` and of `b` are thought to be the same point. Residuals
/// are distances in b. Inliers along one line leave a turn about it open, and give `degenerate`.
Estimate<Motion> find_rigid(const PointsView<3>& a, const PointsView<3>& b,
                            const RigidOptions& options = {});

}  // namespace tiepoint
