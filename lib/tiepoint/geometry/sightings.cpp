#include "tiepoint/geometry/sightings.h"

#include <ceres/jet.h>

#include <Eigen/Geometry>

namespace tiepoint {
namespace {

/// z and slope where the lens shows `point`, which is `offset` pixels from the principal point.
Eigen::Vector2d curvature_at(const Camera& camera, const Eigen::Vector2d& offset,
                             const Eigen::Vector2d& point) {
  using Jet = ceres::Jet<double, 1>;
  if (point.squaredNorm() <= detail::kOnAxis) return {1, 0};
  const Jet outwards(1, 0);
  const auto ray = camera.cast<Jet>().unproject(
      {camera.cx + outwards * offset.x(), camera.cy + outwards * offset.y()});
  if (!ray) return {NAN, NAN};
  const Jet z = ray->z() * outwards * point.norm() / ray->head<2>().norm();
  return {z.a, z.v[0] / point.squaredNorm()};
}

}  // namespace

Points<Eigen::Dynamic> sightings(const Camera& camera, const PointsView<2>& pixels, bool wide) {
  camera.validate();
  Points<Eigen::Dynamic> rows(pixels.rows(), wide ? 4 : 2);
  const Eigen::Vector2d centre(camera.cx, camera.cy);
  const Eigen::Matrix2d inverse = camera.matrix().topLeftCorner<2, 2>().inverse();
  const bool undistort = !is_wide(camera) && camera.distorted();
  for (Eigen::Index row = 0; row < pixels.rows(); ++row) {
    const Eigen::Vector2d offset = pixels.row(row).transpose() - centre;
    Eigen::Vector2d point = inverse * offset;
    if (undistort) {
      const auto ray = camera.unproject(pixels.row(row));
      point = ray ? Eigen::Vector2d(ray->hnormalized()) : Eigen::Vector2d(NAN, NAN);
    }
    rows.row(row).head<2>() = point;
    if (!wide) continue;
    rows.row(row).tail<2>() =
        is_wide(camera) ? curvature_at(camera, offset, point) : Eigen::Vector2d(1, 0);
  }
  return rows;
}

}  // namespace tiepoint
