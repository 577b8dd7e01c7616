#include "tiepoint/geometry/sightings.h"

#include <Eigen/Geometry>

namespace tiepoint::detail {

Points<2> on_image_plane(const Camera& camera, const PointsView<2>& pixels) {
  camera.validate();
  Points<2> points(pixels.rows(), 2);
  const Eigen::Vector2d centre(camera.cx, camera.cy);
  const Eigen::Matrix2d inverse = camera.matrix().topLeftCorner<2, 2>().inverse();
  const bool pinhole = camera.lens == Lens::rectilinear && !camera.distorted();
  for (Eigen::Index row = 0; row < pixels.rows(); ++row) {
    if (pinhole) {
      points.row(row) = inverse * (pixels.row(row).transpose() - centre);
    } else if (const auto ray = camera.unproject(pixels.row(row)); ray && ray->z() > 0) {
      points.row(row) = ray->hnormalized();
    } else {
      points.row(row).fill(std::nan(""));
    }
  }
  return points;
}

}  // namespace tiepoint::detail
