#pragma once

#include <optional>
#include <vector>

#include "tiepoint/geometry/points.h"

namespace tiepoint {

using Point = Eigen::Vector3f;

/// Where a cloud lies, and the size of cube that divides its surface into about `cubes` parts.
struct Grid {
  Eigen::Vector3d origin;
  double size = 0;
};

/// Cubes that hold a single point do not count, so stray points do not coarsen the grid. None if
/// the points are too few, or all in one place.
std::optional<Grid> choose_grid(const PointsView<3>& points, int cubes);

/// A cloud divided into the cubes of a grid. Positions are about its origin, in units of its size.
class Voxels {
 public:
  /// Borrows `points`.
  Voxels(const PointsView<3>& points, const Grid& grid);

  /// The mean of the points in each cube.
  const std::vector<Point>& centres() const { return centres_; }

  /// The points in each cube.
  const std::vector<int>& counts() const { return counts_; }

  struct Sample {
    std::vector<Point> points;
    std::vector<int> cubes;
  };

  /// Up to `most` of the original points from each cube, so that every part of the surface counts
  /// alike, however densely it was scanned.
  Sample sample(int most) const;

 private:
  const PointsView<3>& points_;
  Grid grid_;
  std::vector<Point> centres_;
  std::vector<int> counts_;
  /// For each point; -1 if it is not finite, or absurdly far away.
  std::vector<int> cube_of_;
};

}  // namespace tiepoint
