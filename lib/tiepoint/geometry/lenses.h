#pragma once

#include <numbers>

#include "tiepoint/geometry/camera.h"

// The formulas behind `BasicCamera`. Points are in focal lengths from the principal point. An
// "ideal" point is where a perfect pinhole, or a perfect equidistant fisheye, shows a ray.

namespace tiepoint {
namespace detail {

template <class T>
double value_of(const T& number) {
  if constexpr (std::is_arithmetic_v<T>) {
    return number;
  } else {
    return number.a;
  }
}

template <class T>
Eigen::Matrix<T, 2, 1> distort(const BasicCamera<T>& camera, const Eigen::Matrix<T, 2, 1>& ideal) {
  const std::array<T, 8>& k = camera.distortion;
  const T r2 = ideal.squaredNorm();
  if (camera.lens == Lens::fisheye) {
    return ideal * (1.0 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3]))));
  }
  const auto& [k1, k2, p1, p2, k3, k4, k5, k6] = k;
  const T& x = ideal.x();
  const T& y = ideal.y();
  const T radial =
      (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1.0 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  return {x * radial + 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x),
          y * radial + 2.0 * p2 * x * y + p1 * (r2 + 2.0 * y * y)};
}

struct Undistorted {
  Eigen::Vector2d ideal;
  /// Its derivative with respect to the distorted point.
  Eigen::Matrix2d slope;
};

/// The inverse of `distort`, inside the fold where the lens's polynomial turns back.
std::optional<Undistorted> undistort(const Camera& camera, const Eigen::Vector2d& point);

/// Whether the polynomial turns back between the centre and `ideal`.
bool past_fold(const Camera& camera, const Eigen::Vector2d& ideal);

/// Within this squared angle of the axis, an angle is its own sine, and its root has no derivative.
inline constexpr double kOnAxis = 1e-16;

}  // namespace detail

template <class T>
auto BasicCamera<T>::project(const Vector3& ray) const -> std::optional<Vector2> {
  using std::atan2, std::sqrt;
  const T& z = ray.z();
  Vector2 point = ray.template head<2>();
  const T off_axis = point.squaredNorm();
  if (lens == Lens::division) {
    const T discriminant = z * z - 4.0 * distortion[0] * off_axis;
    if (!(discriminant > 0.0 && (z > 0.0 || discriminant > z * z))) return {};
    point *= 2.0 / (z + sqrt(discriminant));
  } else {
    if (lens == Lens::fisheye && off_axis > detail::kOnAxis * z * z) {
      point *= atan2(sqrt(off_axis), z) / sqrt(off_axis);
    } else if (z > 0.0) {
      point /= z;
    } else {
      return {};
    }
    if (detail::past_fold(cast<double>(), point.unaryExpr(&detail::value_of<T>))) return {};
    point = detail::distort(*this, point);
  }
  return Vector2(fx * point.x() + skew * point.y() + cx, fy * point.y() + cy);
}

template <class T>
auto BasicCamera<T>::unproject(const Vector2& pixel) const -> std::optional<Vector3> {
  using std::cos, std::sin, std::sqrt;
  const T y = (pixel.y() - cy) / fy;
  Vector2 point((pixel.x() - cx - skew * y) / fx, y);
  T z(1);
  if (lens == Lens::division) {
    const T bend = distortion[0] * point.squaredNorm();
    if (!(bend < 1.0)) return {};
    z += bend;
  } else {
    const auto found = detail::undistort(cast<double>(), point.unaryExpr(&detail::value_of<T>));
    if (!found) return {};
    // One more Newton step, from the solution, gives a jet its derivatives.
    const Vector2 ideal = found->ideal.template cast<T>();
    point = ideal + found->slope.template cast<T>() * (point - detail::distort(*this, ideal));
  }
  if (lens == Lens::fisheye && point.squaredNorm() > detail::kOnAxis) {
    const T angle = point.norm();
    if (!(angle < std::numbers::pi)) return {};
    point *= sin(angle) / angle;
    return Vector3(point.x(), point.y(), cos(angle));
  }
  return Vector3(point.x(), point.y(), z) / sqrt(point.squaredNorm() + z * z);
}

template <class T>
template <class U>
BasicCamera<U> BasicCamera<T>::cast() const {
  const auto convert = [](const T& number) { return U(detail::value_of(number)); };
  BasicCamera<U> other{convert(fx), convert(fy), convert(cx), convert(cy), convert(skew), {}, lens};
  for (std::size_t i = 0; i < distortion.size(); ++i) other.distortion[i] = convert(distortion[i]);
  return other;
}

template <>
Camera Camera::from_matrix(const Eigen::Matrix3d& matrix);
template <>
Eigen::Matrix3d Camera::matrix() const;
template <>
void Camera::validate() const;
template <>
bool Camera::distorted() const;

}  // namespace tiepoint
