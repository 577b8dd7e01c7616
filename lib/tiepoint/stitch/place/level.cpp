#include <Eigen/Geometry>
#include <numbers>

#include "tiepoint/core/median.h"
#include "tiepoint/stitch/place/place.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;

/// People hold a camera's x axis level, so down is the direction most nearly at right angles to
/// all of them (wave correction; Brown and Lowe 2007). Where that leaves it open, as in a column,
/// the cameras are taken to look at the horizon.
Vector3d find_down(std::span<const Placement> photos) {
  constexpr double kPitchWeight = 0.004;  // Set by trial, as are the tolerances.
  Vector3d down = Vector3d::Zero();
  for (const Placement& photo : photos) down += photo.scene_from_photo.col(1);
  if (down.norm() < 0.1) down = photos[0].scene_from_photo.col(1);
  down.normalize();
  for (const double tolerance : {0.5, 0.3, 0.1, 0.1}) {
    Matrix3d scatter = 1e-9 * Matrix3d::Identity();
    for (const Placement& photo : photos) {
      const Vector3d across = photo.scene_from_photo.col(0);
      const Vector3d ahead = photo.scene_from_photo.col(2);
      // A photo that lies on its side counts for little.
      const double weight = std::pow(1 + std::pow(across.dot(down) / tolerance, 2), -2);
      scatter += weight * (across * across.transpose() + kPitchWeight * ahead * ahead.transpose());
    }
    // Inverse iteration, for the eigenvector of the least eigenvalue.
    for (int step = 0; step < 8; ++step) down = (scatter.inverse() * down).normalized();
  }
  return down;
}

Matrix3d level_turning(std::span<const Placement> photos) {
  const Vector3d down = find_down(photos);
  const Matrix3d& first = photos[0].scene_from_photo;
  Vector3d right = down.cross(first.col(2));
  right = right.norm() > 0.01 ? right.normalized() : down.unitOrthogonal();
  Matrix3d rotation;
  rotation << right, down, right.cross(down);
  return rotation.transpose();
}

Matrix3d level_flat(std::span<const Placement> photos) {
  std::vector<double> angles;
  std::vector<double> scales;
  const auto axis = [](const Placement& photo) -> Vector2d {
    const Matrix3d& h = photo.scene_from_photo;
    const Eigen::Matrix2d j = h.topLeftCorner<2, 2>() - h.col(2).head<2>() * h.row(2).head<2>();
    return Vector2d(j(0, 0) + j(1, 1), j(1, 0) - j(0, 1)) / (2 * photo.camera.fx);
  };
  const double first = std::atan2(axis(photos[0]).y(), axis(photos[0]).x());
  for (const Placement& photo : photos) {
    const Vector2d x = axis(photo);
    angles.push_back(std::remainder(std::atan2(x.y(), x.x()) - first, 2 * std::numbers::pi));
    scales.push_back(1 / x.norm());
  }
  // Of two photos, the first stays upright.
  angles.push_back(0);
  Matrix3d similarity = Eigen::AngleAxisd(-first - median(angles), Vector3d::UnitZ()).matrix();
  similarity.topRows<2>() *= median(scales);
  return similarity;
}

}  // namespace

std::vector<Placement> level(std::vector<Placement> photos, CameraMotion motion) {
  const Matrix3d change =
      motion == CameraMotion::turning ? level_turning(photos) : level_flat(photos);
  for (Placement& photo : photos) photo.scene_from_photo = change * photo.scene_from_photo;
  return photos;
}

}  // namespace tiepoint::stitching
