#pragma once

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// The matrix F of rank 2 and unit norm with bᵀ F a = 0. Residuals are Sampson distances.
/// Matches that one homography explains leave F undetermined, and give `degenerate`.
Estimate<Eigen::Matrix3d> find_fundamental(const PointsView<2>& a, const PointsView<2>& b,
                                           const Hints& hints = {},
                                           const RansacOptions& options = {});

}  // namespace tiepoint
