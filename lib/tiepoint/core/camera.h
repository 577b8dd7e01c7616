#pragma once

#include <Eigen/Core>
#include <array>
#include <optional>

#include "tiepoint/core/points.h"

namespace tiepoint {

/// A pinhole camera with OpenCV's rational lens model. Axes are x right, y down, z forward.
struct Camera {
  double fx = 1;
  double fy = 1;
  double cx = 0;
  double cy = 0;
  double skew = 0;
  /// k1, k2, p1, p2, k3, k4, k5, k6, in OpenCV's order.
  std::array<double, 8> distortion = {};

  /// Throws unless `matrix` has the form [fx skew cx; 0 fy cy; 0 0 1].
  static Camera from_matrix(const Eigen::Matrix3d& matrix);
  Eigen::Matrix3d matrix() const;

  /// Throws unless every value is finite and both focal lengths are positive.
  void validate() const;
  bool distorted() const;

  /// The pixel that shows a point given in the camera's frame.
  Eigen::Vector2d project(const Eigen::Vector3d& point) const;

  /// Where the ray through `pixel` meets the plane z = 1; none where the lens model has no inverse.
  std::optional<Eigen::Vector2d> unproject(const Eigen::Vector2d& pixel) const;

  /// The same for many pixels, with NaN where there is no inverse. Validates the camera.
  Points<2> rays(const PointsView<2>& pixels) const;
};

}  // namespace tiepoint
