#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <type_traits>

#include "tiepoint/core/names.h"

namespace tiepoint {

/// How a lens bends rays, and so what a camera's `distortion` holds.
enum class Lens {
  /// A pinhole with OpenCV's rational model: k1, k2, p1, p2, k3, k4, k5, k6.
  rectilinear,
  /// OpenCV's fisheye model (Kannala and Brandt 2006): k1 to k4. It may see more than 180°.
  fisheye,
  /// The division model (Fitzgibbon 2001): the point d, in focal lengths from the principal point,
  /// shows the ray (d, 1 + k|d|²). Its one coefficient is negative for barrel distortion.
  division,
};

constexpr auto names(Lens) {
  return std::to_array<std::string_view>({"rectilinear", "fisheye", "division"});
}

/// How many leading values of `distortion` a lens has. The others must be zero.
constexpr int coefficient_count(Lens lens) { return std::array{8, 4, 1}[static_cast<int>(lens)]; }

/// The map between rays and pixels. Axes are x right, y down, z forward. `T` is a double, or a
/// `ceres::Jet` where the camera is being adjusted.
template <class T>
struct BasicCamera {
  using Vector2 = Eigen::Matrix<T, 2, 1>;
  using Vector3 = Eigen::Matrix<T, 3, 1>;

  T fx = T(1);
  T fy = T(1);
  T cx = T(0);
  T cy = T(0);
  T skew = T(0);
  std::array<T, 8> distortion = {};
  Lens lens = Lens::rectilinear;

  /// The pixel that shows a ray of any length; none if the lens cannot see it.
  std::optional<Vector2> project(const Vector3& ray) const;

  /// The unit ray that a pixel shows; none where the lens model has no inverse.
  std::optional<Vector3> unproject(const Vector2& pixel) const;

  /// The same camera in other numbers. Doubles drop the derivatives of jets.
  template <class U>
  BasicCamera<U> cast() const;

  // The rest is for doubles only.

  /// Throws unless `matrix` has the form [fx skew cx; 0 fy cy; 0 0 1].
  static BasicCamera from_matrix(const Eigen::Matrix3d& matrix);
  Eigen::Matrix3d matrix() const;

  /// Throws unless every value is finite, both focal lengths are positive, and the lens has no more
  /// coefficients than its model.
  void validate() const;
  bool distorted() const;

  bool operator==(const BasicCamera&) const = default;
};

using Camera = BasicCamera<double>;

}  // namespace tiepoint

#include "tiepoint/geometry/lenses.h"
