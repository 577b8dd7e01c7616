#pragma once

#include <optional>
#include <vector>

#include "tiepoint/cloud/kd_tree.h"
#include "tiepoint/geometry/points.h"

namespace tiepoint {

/// Points with a unit normal each, whose sign means nothing.
struct Surface {
  std::vector<Point> points;
  std::vector<Point> normals;

  int size() const { return static_cast<int>(points.size()); }
};

/// Where a cloud lies, and the size of cube that divides its surface into about `cubes` parts.
struct Grid {
  Eigen::Vector3d origin;
  double size = 0;

  Eigen::Vector3d place(const Eigen::Vector3d& at) const { return (at - origin) * (1 / size); }
};

/// Cubes that hold a single point do not count, so stray points do not coarsen the grid. None if
/// the points are too few, or all in one place.
std::optional<Grid> choose_grid(const PointsView<3>& points, int cubes);

/// A cloud divided into the cubes of a grid. Positions are about its origin, in units of its size.
class Voxels {
 public:
  /// Borrows `points`.
  Voxels(const PointsView<3>& points, const Grid& grid);

  int size() const { return static_cast<int>(centres_.size()); }

  /// Finds each cube's normal, if the cubes around it make a surface, and gives those cubes' means.
  Surface find_surface();

  /// Up to `most` of the original points from each cube of that surface, so that every part of it
  /// counts alike, however densely it was scanned.
  Surface sample(int most) const;

 private:
  const PointsView<3>& points_;
  Grid grid_;
  std::vector<Point> centres_;
  std::vector<int> counts_;
  std::vector<Point> normals_;
  /// For each point; -1 if it is not finite, or absurdly far away.
  std::vector<int> cube_of_;
};

}  // namespace tiepoint
