#pragma once

#include <memory>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

struct MotionSetup {
  /// Whether a uniform scale is fitted too.
  bool scaled = false;
  /// A sample is dropped where an edge changes its length by more than this, plus this share of it.
  double slack = 0;
  double relative_slack = 0;
};

/// Motions of 3D points. Parameters are a row-major scale × rotation, then a translation, and
/// residuals are distances in b.
std::unique_ptr<Problem> motion_problem(const Dataset& data, const MotionSetup& setup);

}  // namespace tiepoint
