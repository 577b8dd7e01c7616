#include "tiepoint/geometry/camera.h"

#include <ceres/jet.h>
#include <fmt/format.h>

#include <Eigen/LU>
#include <algorithm>
#include <stdexcept>

namespace tiepoint {

/// Newton's method outwards from the centre. Steps are halved to stay inside the fold, since a root
/// beyond it is not a ray that the lens saw.
std::optional<detail::Undistorted> detail::undistort(const Camera& camera,
                                                     const Eigen::Vector2d& point) {
  using Jet = ceres::Jet<double, 2>;
  constexpr int kMostSteps = 100;
  constexpr double kConverged = 1e-13;
  constexpr double kCloseEnough = 1e-10;
  if (!point.allFinite()) return {};
  if (!camera.distorted()) return Undistorted{point, Eigen::Matrix2d::Identity()};

  const BasicCamera<Jet> lens = camera.cast<Jet>();
  Undistorted found{Eigen::Vector2d::Zero(), Eigen::Matrix2d::Identity()};
  Eigen::Vector2d step = point / std::max(1.0, 2 * point.norm());
  double gap = point.norm();
  for (int iteration = 0; iteration < kMostSteps && gap > kConverged; ++iteration) {
    const Eigen::Vector2d next = found.ideal + step;
    const Eigen::Matrix<Jet, 2, 1> seen = distort<Jet>(lens, {Jet(next.x(), 0), Jet(next.y(), 1)});
    const Eigen::Vector2d error = point - Eigen::Vector2d(seen.x().a, seen.y().a);
    const Eigen::Matrix2d slope{{seen.x().v[0], seen.x().v[1]}, {seen.y().v[0], seen.y().v[1]}};
    if (slope.determinant() > 0 && slope.trace() > 0 && error.norm() < gap) {
      found = {next, slope.inverse()};
      gap = error.norm();
      step = found.slope * error;
    } else {
      step /= 2;
    }
  }
  return gap < kCloseEnough ? std::optional(found) : std::nullopt;
}

bool detail::past_fold(const Camera& camera, const Eigen::Vector2d& ideal) {
  // The last two lie close, to see a fold that has only just been passed.
  constexpr std::array kStations = {0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 0.999, 1.0};
  if (!camera.distorted() || ideal.squaredNorm() < kOnAxis) return false;
  double before = 0;
  for (const double share : kStations) {
    const double outwards = distort<double>(camera, share * ideal).dot(ideal);
    if (!(outwards > before)) return true;
    before = outwards;
  }
  return false;
}

template <>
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

template <>
Eigen::Matrix3d Camera::matrix() const {
  return Eigen::Matrix3d{{fx, skew, cx}, {0, fy, cy}, {0, 0, 1}};
}

template <>
void Camera::validate() const {
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!(fx > 0 && fy > 0 && matrix().allFinite() && std::ranges::all_of(distortion, finite))) {
    throw std::invalid_argument(fmt::format(
        "the camera has fx={}, fy={}, cx={}, cy={} and distortion ({}); give finite values, with "
        "positive focal lengths in pixels",
        fx, fy, cx, cy, fmt::join(distortion, ", ")));
  }
  const int count = coefficient_count(lens);
  if (std::any_of(distortion.begin() + count, distortion.end(), [](double k) { return k != 0; })) {
    throw std::invalid_argument(fmt::format("the distortion is ({}); give at most {} for a {} lens",
                                            fmt::join(distortion, ", "), count, name(lens)));
  }
}

template <>
bool Camera::distorted() const {
  return distortion != decltype(distortion){};
}

}  // namespace tiepoint
