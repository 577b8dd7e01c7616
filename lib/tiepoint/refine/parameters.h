#pragma once

#include <Eigen/Core>

#include "tiepoint/geometry/rigid.h"
#include "tiepoint/ransac/problem.h"

// Between flat parameters and Eigen's types.

namespace tiepoint {

using RowMajor3 = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

inline Eigen::Matrix3d matrix_at(const double* parameters) { return RowMajor3::Map(parameters); }

/// From a row-major rotation followed by a translation.
inline Rigid rigid_at(const double* parameters) {
  return {matrix_at(parameters), Eigen::Vector3d::Map(parameters + 9)};
}

inline void write_rigid(const Rigid& motion, double* parameters) {
  RowMajor3::Map(parameters) = motion.rotation;
  Eigen::Vector3d::Map(parameters + 9) = motion.translation;
}

/// A relative pose is stored as its essential matrix, followed by the motion.
inline Rigid pose_at(const double* parameters) { return rigid_at(parameters + 9); }

inline void write_pose(const Rigid& pose, double* parameters) {
  const Eigen::Vector3d& t = pose.translation;
  const Eigen::Matrix3d cross{{0, -t.z(), t.y()}, {t.z(), 0, -t.x()}, {-t.y(), t.x(), 0}};
  RowMajor3::Map(parameters) = cross * pose.rotation;
  write_rigid(pose, parameters + 9);
}

/// The homogeneous point of a stored row in the image of a side.
inline Eigen::Vector3d ray_at(const Dataset& data, const Side& side, int row) {
  return Eigen::Vector3f::Map(data.ray(side, row).data()).cast<double>();
}

/// The matrix that takes the input's homogeneous 2D points to the dataset's.
inline Eigen::Matrix3d normalizer(const Side& side) {
  const double s = side.scale;
  return Eigen::Matrix3d{{s, 0, -s * side.centre[0]}, {0, s, -s * side.centre[1]}, {0, 0, 1}};
}

}  // namespace tiepoint
