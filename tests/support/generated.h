#pragma once

#include <cmath>
#include <numbers>

#include "tiepoint/core/random.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/geometry/rigid.h"

namespace tiepoint::testing {

/// Seeded rows and scans with a known truth.
class Generator : public Random {
 public:
  using Random::Random;

  double noise(double sigma) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return sigma * radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

  Points<Eigen::Dynamic> box(int rows, int columns, double low = 0, double high = 1) {
    Points<Eigen::Dynamic> points(rows, columns);
    for (double& value : points.reshaped()) value = uniform(low, high);
    return points;
  }

  Points<Eigen::Dynamic> blob(int rows, int columns, double sigma = 1) {
    Points<Eigen::Dynamic> points(rows, columns);
    for (double& value : points.reshaped()) value = noise(sigma);
    return points;
  }

  Rigid motion() {
    const Eigen::Vector4d q = blob(4, 1).normalized();
    Eigen::Matrix3d cross;
    cross << 0, -q[2], q[1], q[2], 0, -q[0], -q[1], q[0], 0;
    return {Eigen::Matrix3d::Identity() + 2 * q[3] * cross + 2 * cross * cross, box(3, 1, -5, 5)};
  }

  /// A scan of x in [from, to] and y in [0, 10] of hills that `landscape` picks.
  Points<3> hills(int rows, double from, double to, std::uint64_t landscape, double sigma = 0.005) {
    const Points<Eigen::Dynamic> bumps = Generator(landscape).box(120, 4);
    Points<3> points(rows, 3);
    for (auto point : points.rowwise()) {
      point << uniform(from, to), uniform(0, 10), noise(sigma);
      for (int i = 0; i < bumps.rows(); ++i) {
        const double* const bump = bumps.data() + 4 * i;
        const double x = (point[0] - 20 * bump[0]) / (0.4 + bump[2]);
        const double y = (point[1] - 10 * bump[1]) / (0.4 + bump[2]);
        if (x * x + y * y < 16) point[2] += (2 * bump[3] - 1) * std::exp(-x * x - y * y);
      }
    }
    return points;
  }
};

inline Points<3> moved(Points<3> points, const Rigid& motion) {
  for (auto point : points.rowwise()) point = motion * point;
  return points;
}

}  // namespace tiepoint::testing
