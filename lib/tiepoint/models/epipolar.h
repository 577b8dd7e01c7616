#pragma once

#include <array>
#include <memory>

#include "tiepoint/ransac/problem.h"

// Models under which a match lies on a line. Residuals are Sampson distances.

namespace tiepoint {

struct EssentialSetup {
  /// For x and y of a, then of b: the size of a pixel along that axis, over the unit of residuals.
  std::array<double, 4> pixel = {1, 1, 1, 1};
  /// Rays that miss meeting in front of the cameras by no more than this angle are not clearly
  /// behind.
  double slack = 0;
};

/// The dataset holds rays at z = 1. Parameters are E, R and t, row-major.
std::unique_ptr<Problem> essential_problem(const Dataset& data, const EssentialSetup& setup);

/// Both sides of the dataset have one scale. Parameters are F, row-major.
std::unique_ptr<Problem> fundamental_problem(const Dataset& data);

/// The same among the matrices that agree with the homography of a plane. Two matches off the plane
/// give one (Chum, Werner and Matas 2005).
std::unique_ptr<Problem> parallax_problem(const Dataset& data, ParametersView homography);

}  // namespace tiepoint
