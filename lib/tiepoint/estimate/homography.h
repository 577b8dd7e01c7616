#pragma once

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// The homography b_from_a, scaled to a last entry of 1, or to unit norm where that is near zero.
/// Residuals are transfer distances in b.
Estimate<Eigen::Matrix3d> find_homography(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints = {},
                                          const RansacOptions& options = {});

/// The same for a map that keeps parallel lines parallel. The last row is (0, 0, 1).
Estimate<Eigen::Matrix3d> find_affine(const PointsView<2>& a, const PointsView<2>& b,
                                      const Hints& hints = {}, const RansacOptions& options = {});

/// The same for a rotation, a uniform scale and a shift.
Estimate<Eigen::Matrix3d> find_similarity(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints = {},
                                          const RansacOptions& options = {});

}  // namespace tiepoint
