#include "tiepoint/core/camera.h"

#include <ceres/jet.h>
#include <fmt/format.h>

#include <Eigen/LU>
#include <algorithm>
#include <stdexcept>

namespace tiepoint {
namespace {

template <class T>
std::array<T, 2> distort(const std::array<double, 8>& coefficients, const T& x, const T& y) {
  const auto& [k1, k2, p1, p2, k3, k4, k5, k6] = coefficients;
  const T r2 = x * x + y * y;
  const T radial =
      (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1.0 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  return {x * radial + 2 * p1 * x * y + p2 * (r2 + 2.0 * x * x),
          y * radial + 2 * p2 * x * y + p1 * (r2 + 2.0 * y * y)};
}

/// Newton's method outwards from the centre. Steps are halved to stay inside the fold where the
/// polynomial turns back, since a root beyond it is not a ray that the lens saw.
std::optional<Eigen::Vector2d> undistort(const std::array<double, 8>& coefficients,
                                         const Eigen::Vector2d& target) {
  using Jet = ceres::Jet<double, 2>;
  Eigen::Vector2d ray = Eigen::Vector2d::Zero();
  Eigen::Vector2d step = target / std::max(1.0, 2 * target.norm());
  double gap = target.norm();
  for (int iteration = 0; iteration < 100 && gap > 1e-13; ++iteration) {
    const Eigen::Vector2d next = ray + step;
    const auto [x, y] = distort(coefficients, Jet(next.x(), 0), Jet(next.y(), 1));
    const Eigen::Vector2d error = target - Eigen::Vector2d(x.a, y.a);
    const Eigen::Matrix2d slope{{x.v[0], x.v[1]}, {y.v[0], y.v[1]}};
    if (slope.determinant() > 0 && slope.trace() > 0 && error.norm() < gap) {
      ray = next;
      gap = error.norm();
      step = slope.inverse() * error;
    } else {
      step /= 2;
    }
  }
  return gap < 1e-10 ? std::optional(ray) : std::nullopt;
}

}  // namespace

Camera Camera::from_matrix(const Eigen::Matrix3d& matrix) {
  if (matrix(1, 0) != 0 || matrix.row(2) != Eigen::RowVector3d(0, 0, 1)) {
    throw std::invalid_argument(fmt::format(
        "the camera matrix ends in the rows ({}, {}, {}) and ({}, {}, {}); give it as "
        "[[fx, 0, cx], [0, fy, cy], [0, 0, 1]], transposing it if need be",
        matrix(1, 0), matrix(1, 1), matrix(1, 2), matrix(2, 0), matrix(2, 1), matrix(2, 2)));
  }
  const Camera camera{matrix(0, 0), matrix(1, 1), matrix(0, 2), matrix(1, 2), matrix(0, 1)};
  camera.validate();
  return camera;
}

Eigen::Matrix3d Camera::matrix() const {
  return Eigen::Matrix3d{{fx, skew, cx}, {0, fy, cy}, {0, 0, 1}};
}

void Camera::validate() const {
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!(fx > 0 && fy > 0 && matrix().allFinite() && std::ranges::all_of(distortion, finite))) {
    throw std::invalid_argument(fmt::format(
        "the camera has fx={}, fy={}, cx={}, cy={} and distortion ({}); give finite values, with "
        "positive focal lengths in pixels",
        fx, fy, cx, cy, fmt::join(distortion, ", ")));
  }
}

bool Camera::distorted() const { return distortion != decltype(distortion){}; }

Eigen::Vector2d Camera::project(const Eigen::Vector3d& point) const {
  const auto [x, y] = distort(distortion, point.x() / point.z(), point.y() / point.z());
  return {fx * x + skew * y + cx, fy * y + cy};
}

std::optional<Eigen::Vector2d> Camera::unproject(const Eigen::Vector2d& pixel) const {
  const Eigen::Vector2d ray = rays(pixel.transpose()).row(0);
  return ray.hasNaN() ? std::nullopt : std::optional(ray);
}

Points<2> Camera::rays(const PointsView<2>& pixels) const {
  validate();
  Points<2> result(pixels.rows(), 2);
  const Eigen::Vector2d centre(cx, cy);
  const Eigen::Matrix2d inverse = matrix().topLeftCorner<2, 2>().inverse();
  for (Eigen::Index row = 0; row < pixels.rows(); ++row) {
    result.row(row) = inverse * (pixels.row(row).transpose() - centre);
  }
  if (!distorted()) return result;
  for (auto ray : result.rowwise()) {
    ray = undistort(distortion, ray).value_or(Eigen::Vector2d::Constant(std::nan("")));
  }
  return result;
}

}  // namespace tiepoint
