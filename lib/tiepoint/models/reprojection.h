#pragma once

#include <memory>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

/// The pose of a camera from points (side a) and the rays at z = 1 that show them (side b).
/// Parameters are a row-major rotation and a translation. `aspect` is fy / fx.
std::unique_ptr<Problem> reprojection_problem(const Dataset& data, double aspect);

}  // namespace tiepoint
