#pragma once

#include <cmath>

#include "tiepoint/geometry/points.h"

namespace tiepoint {

/// Maps the pixels of a picture at one size to those at another.
inline Eigen::Matrix3d resizing(Size from, Size to) {
  const double x = 1.0 * to.width / from.width;
  const double y = 1.0 * to.height / from.height;
  return Eigen::Matrix3d{{x, 0, (x - 1) / 2}, {0, y, (y - 1) / 2}, {0, 0, 1}};
}

/// The default allows for a pixel in fifty, by which rounding may change a thumbnail's side.
inline bool same_shape(Size a, Size b, double tolerance = 0.02) {
  return std::abs(1.0 * a.width * b.height / (1.0 * a.height * b.width) - 1) <= tolerance;
}

}  // namespace tiepoint
