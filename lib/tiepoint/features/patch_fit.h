#pragma once

#include <Eigen/Core>
#include <optional>

#include "tiepoint/features/sift.h"

namespace tiepoint {

/// A patch is a square grid of samples, this many from its centre to a side.
constexpr float kPatchRadius = 7.5F;

/// Sample (u, v) of the patch is at centre + axes * (u, v) in some picture.
struct Patch {
  Eigen::Vector2d centre;
  Eigen::Matrix2d axes;
};

struct PatchFit {
  Patch patch;
  /// Normalised cross-correlation with the reference.
  double correlation;
  /// The standard error of the centre in its least certain direction, in samples.
  double error;
};

/// Moves `start` in `picture` until it shows what `wanted` shows in `reference`, whatever the
/// brightness and contrast: inverse compositional Lucas-Kanade (Baker and Matthews 2004). With
/// `reshape` the axes change too. None if it does not settle within a few samples of the start.
std::optional<PatchFit> fit_patch(const GreyView& reference, const Patch& wanted,
                                  const GreyView& picture, const Patch& start, bool reshape,
                                  double tolerance);

}  // namespace tiepoint
