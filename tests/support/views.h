#pragma once

#include <Eigen/Geometry>

#include "support/generated.h"
#include "tiepoint/geometry/camera.h"

namespace tiepoint::testing {

inline constexpr Camera kCamera{800, 800, 320, 240};
/// It sees 220° across 640 pixels, and 270° across their diagonal.
inline constexpr Camera kFisheye{155, 156, 320, 240, 0, {0.02, -0.001, 0.0001}, Lens::fisheye};

inline Eigen::Matrix3d turn(double x, double y, double z) {
  const Eigen::Vector3d axis = Eigen::Vector3d(x, y, z) * std::numbers::pi / 180;
  return Eigen::AngleAxisd(axis.norm(), axis.normalized()).toRotationMatrix();
}

inline double degrees_between(const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
  return std::atan2(a.cross(b).norm(), a.dot(b)) * 180 / std::numbers::pi;
}

inline double degrees_apart(const Eigen::Matrix3d& a, const Eigen::Matrix3d& b) {
  return Eigen::AngleAxisd(a * b.transpose()).angle() * 180 / std::numbers::pi;
}

inline Points<2> random_pixels(Generator& random, int rows) {
  Points<2> pixels(rows, 2);
  for (auto pixel : pixels.rowwise()) pixel << random.uniform(0, 640), random.uniform(0, 480);
  return pixels;
}

inline Points<2> mapped(const Eigen::Matrix3d& h, Points<2> points) {
  for (auto point : points.rowwise()) point = (h * point.transpose().homogeneous()).hnormalized();
  return points;
}

/// A scene seen from two places. The true matches come first, then random ones.
struct Views {
  struct Setup {
    int inliers = 100;
    int outliers = 0;
    double noise = 0;
    double near = 3;
    double far = 8;
    Rigid motion = {turn(1, -5, 2), Eigen::Vector3d(-1, 0.1, 0.2)};
    Camera camera_a = kCamera;
    Camera camera_b = kCamera;
  };

  Views(std::uint64_t seed, const Setup& setup) : world(setup.inliers + setup.outliers, 3) {
    Generator random(seed);
    a = random_pixels(random, setup.inliers + setup.outliers);
    b = random_pixels(random, setup.inliers + setup.outliers);
    for (int row = 0; row < a.rows(); ++row) {
      const Eigen::Vector3d ray = setup.camera_a.unproject(a.row(row)).value();
      // Depths are along the axis for a pinhole, and along the ray for a fisheye.
      const bool pinhole = setup.camera_a.lens == Lens::rectilinear;
      const Eigen::Vector3d point =
          ray * random.uniform(setup.near, setup.far) / (pinhole ? ray.z() : 1);
      world.row(row) = point;
      if (row >= setup.inliers) continue;
      const Eigen::Vector2d pixel = setup.camera_b.project(setup.motion * point).value();
      if (setup.camera_b.lens == Lens::rectilinear ||
          (pixel - Eigen::Vector2d(320, 240)).norm() < 400) {
        b.row(row) = pixel;
      } else {
        a.row(row--) = random_pixels(random, 1);  // It lies outside the fisheye's image.
      }
    }
    a += random.blob(a.rows(), 2, setup.noise);
    b += random.blob(a.rows(), 2, setup.noise);
  }

  Points<3> world;
  Points<2> a;
  Points<2> b;
};

}  // namespace tiepoint::testing
