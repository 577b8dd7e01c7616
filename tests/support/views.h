#pragma once

#include <Eigen/Geometry>

#include "support/generated.h"
#include "tiepoint/geometry/sightings.h"

namespace tiepoint::testing {

inline constexpr Camera kCamera{800, 800, 320, 240};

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
      const Eigen::Vector3d point =
          setup.camera_a.unproject(a.row(row))->hnormalized().homogeneous().eval() *
          random.uniform(setup.near, setup.far);
      world.row(row) = point;
      if (row < setup.inliers) b.row(row) = *setup.camera_b.project(setup.motion * point);
    }
    a += random.blob(a.rows(), 2, setup.noise);
    b += random.blob(a.rows(), 2, setup.noise);
  }

  Points<3> world;
  Points<2> a;
  Points<2> b;
};

}  // namespace tiepoint::testing
