#include "tiepoint/stitch/alignment.h"

#include <Eigen/LU>
#include <algorithm>
#include <filesystem>

#include "tiepoint/core/require.h"
#include "tiepoint/estimate/relative_pose.h"

namespace tiepoint {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

double squared_half_diagonal(Size size, double focal_length) {
  return std::pow(size.diagonal() / 2 / focal_length, 2);
}

const Placement& checked(const std::vector<Placement>& photos, int photo) {
  detail::require(photo >= 0 && photo < std::ssize(photos),
                  "photo is {}; give a number from 0 to {}", photo, std::ssize(photos) - 1);
  return photos[photo];
}

}  // namespace

Mesh::Cell Mesh::cell(const Vector2d& pixel, Size photo) const {
  const double x = std::clamp(pixel.x() / std::max(photo.width - 1, 1), 0.0, 1.0) * (columns - 1);
  const double y = std::clamp(pixel.y() / std::max(photo.height - 1, 1), 0.0, 1.0) * (rows - 1);
  const int column = std::min(static_cast<int>(x), columns - 2);
  const int row = std::min(static_cast<int>(y), rows - 2);
  const double right = x - column;
  const double down = y - row;
  const int first = row * columns + column;
  return {{first, first + 1, first + columns, first + columns + 1},
          {(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down}};
}

Vector2d Mesh::offset(const Vector2d& pixel, Size photo) const {
  Vector2d sum = Vector2d::Zero();
  if (offsets.empty() || !pixel.allFinite()) return sum;
  const Cell around = cell(pixel, photo);
  for (int k = 0; k < 4; ++k) sum += around.weights[k] * offsets[around.nodes[k]];
  return sum;
}

Camera centred_camera(Size size, double focal_length, Lens lens, double distortion) {
  Camera camera = centred_camera(focal_length, size);
  camera.lens = lens;
  camera.distortion[0] = distortion / squared_half_diagonal(size, focal_length);
  return camera;
}

double Placement::distortion() const {
  return camera.distortion[0] * squared_half_diagonal(size, camera.fx);
}

bool Placement::contains(const Vector2d& pixel) const {
  return pixel.x() >= -0.5 && pixel.x() <= size.width - 0.5 && pixel.y() >= -0.5 &&
         pixel.y() <= size.height - 0.5;
}

Vector3d Placement::ray(const Vector2d& pixel) const {
  return scene_from_photo *
         camera.unproject(pixel + mesh.offset(pixel, size)).value_or(Vector3d::Constant(NAN));
}

std::optional<Vector2d> Placement::pixel(const Vector3d& ray) const {
  const auto bent = camera.project(scene_from_photo.inverse() * ray);
  if (!bent || mesh.offsets.empty()) return bent;

  // The mesh is gentle, so a fixed-point iteration inverts it.
  constexpr int kMostSteps = 30;
  constexpr double kTolerance = 0.01;
  Vector2d pixel = *bent;
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector2d change = *bent - mesh.offset(pixel, size) - pixel;
    pixel += change;
    if (change.squaredNorm() < kTolerance * kTolerance) break;
  }
  return pixel;
}

std::vector<Vector3d> Placement::outline() const {
  constexpr int kStepsPerSide = 32;
  const double right = size.width - 1;
  const double bottom = size.height - 1;
  const Vector2d corners[] = {{0, 0}, {right, 0}, {right, bottom}, {0, bottom}, {0, 0}};
  std::vector<Vector3d> rays;
  for (int side = 0; side < 4; ++side) {
    const Vector2d stride = (corners[side + 1] - corners[side]) / kStepsPerSide;
    for (int step = 0; step < kStepsPerSide; ++step) {
      // The corners of a fisheye photo may lie beyond all that its lens can show.
      const Vector2d offset = corners[side] + step * stride - centre();
      double share = 1;
      while (share > 0 && !ray(centre() + share * offset).allFinite()) share -= 1.0 / kStepsPerSide;
      rays.push_back(ray(centre() + share * offset));
    }
  }
  return rays;
}

Vector3d Canvas::ray(const Vector2d& pixel) const {
  Vector2d at = (pixel - origin) / resolution;
  if (sideways) at.reverseInPlace();
  Vector3d ray(at.x(), at.y(), 1);
  if (projection != Projection::plane) ray << std::sin(at.x()), at.y(), std::cos(at.x());
  if (projection == Projection::sphere) {
    ray *= std::cos(at.y());
    ray.y() = std::sin(at.y());
  }
  if (sideways) std::swap(ray.x(), ray.y());
  return surface_from_scene.transpose() * ray;
}

std::optional<Vector2d> Canvas::pixel(const Vector3d& ray) const {
  Vector3d local = surface_from_scene * ray;
  if (sideways) std::swap(local.x(), local.y());
  Vector2d at;
  if (projection == Projection::plane) {
    if (local.z() <= 0) return {};
    at = local.head<2>() / local.z();
  } else {
    const double height = local.y() / std::hypot(local.x(), local.z());
    at << std::atan2(local.x(), local.z()),
        projection == Projection::sphere ? std::atan(height) : height;
  }
  if (!at.allFinite()) return {};
  if (sideways) at.reverseInPlace();
  return origin + resolution * at;
}

std::optional<Vector2d> Alignment::to_panorama(int photo, const Vector2d& pixel) const {
  return output.pixel(checked(photos, photo).ray(pixel));
}

std::optional<Vector2d> Alignment::to_photo(int photo, const Vector2d& point) const {
  const Placement& placement = checked(photos, photo);
  const auto pixel = placement.pixel(output.ray(point));
  return pixel && placement.contains(*pixel) ? pixel : std::nullopt;
}

std::optional<Eigen::Matrix3d> Alignment::homography(int photo) const {
  const Placement& placement = checked(photos, photo);
  if (output.projection != Projection::plane || placement.camera.lens == Lens::fisheye) return {};
  const Camera viewer{output.resolution, output.resolution, output.origin.x(), output.origin.y()};
  const Eigen::Matrix3d h = viewer.matrix() * output.surface_from_scene *
                            placement.scene_from_photo * placement.camera.matrix().inverse();
  return h / h(2, 2);
}

int Alignment::find(const std::string& name) const {
  const auto exact = std::ranges::find(photos, name, &Placement::name);
  if (exact != photos.end()) return static_cast<int>(exact - photos.begin());
  const auto same_file_name = [&](const Placement& photo) {
    return std::filesystem::path(photo.name).filename() == std::filesystem::path(name).filename();
  };
  detail::require(std::ranges::count_if(photos, same_file_name) == 1,
                  "{} is not one photo of the alignment; give a name as it has them, such as {}",
                  name, photos.at(0).name);
  return static_cast<int>(std::ranges::find_if(photos, same_file_name) - photos.begin());
}

}  // namespace tiepoint
