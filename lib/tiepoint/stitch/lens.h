#pragma once

#include <cmath>

// The division model, for doubles and `ceres::Jet`s alike. Radii are in half diagonals.

namespace tiepoint::stitching {

/// What a recorded offset of this squared radius is multiplied by to undo the distortion.
template <class T>
T undistortion_factor(const T& k, double squared_radius) {
  return 1.0 / (1.0 + k * squared_radius);
}

/// The inverse, given the undistorted radius. It exists where `4 k squared_radius < 1`.
template <class T>
T distortion_factor(const T& k, const T& squared_radius) {
  using std::sqrt;
  return 2.0 / (1.0 + sqrt(1.0 - 4.0 * k * squared_radius));
}

}  // namespace tiepoint::stitching
