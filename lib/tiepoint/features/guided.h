#pragma once

#include "tiepoint/estimate/estimate.h"
#include "tiepoint/features/view.h"

namespace tiepoint {

// Guided matching: once there is a model, patches are aligned where it says that they should be.

struct Guided {
  /// Aligned ties, ranked by precision.
  Ties found;
  /// How many patches were tried.
  int tried = 0;
};

/// The separate spots of photo a that hold inliers. One corner may hold dozens.
int supported_spots(const Matches& matches, const Evidence& evidence);

/// Looks for each feature within `reach` of where a homography puts it.
Guided follow_homography(const View& a, const View& b, const Eigen::Matrix3d& b_from_a,
                         double reach, int threads);

/// For a scene with depth: aligns the inliers among `guesses`, then looks for each other feature
/// where its nearest aligned neighbour suggests.
Guided follow_neighbours(const View& a, const View& b, const Ties& guesses,
                         const Evidence& evidence, int threads);

}  // namespace tiepoint
