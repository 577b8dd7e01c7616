#pragma once

#include <Eigen/Core>

namespace tiepoint {

/// The motion x_b = rotation * x_a + translation.
struct Rigid {
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();

  Eigen::Vector3d operator*(const Eigen::Vector3d& point) const {
    return rotation * point + translation;
  }
  /// a_from_b. Its translation is where b's origin, such as a camera's centre, lies in a.
  Rigid inverse() const;
};

}  // namespace tiepoint
