#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tiepoint/cloud/voxels.h"

namespace tiepoint {

/// A k-d tree over points, which it borrows.
class Neighbours {
 public:
  explicit Neighbours(std::span<const Point> points);
  Neighbours(Neighbours&&) noexcept;
  ~Neighbours();

  /// The nearest point within `radius`, or -1. If `apart`, points at `place` itself do not count.
  int nearest(const Point& place, float radius, bool apart = false) const;
  /// Appends the points within `radius`.
  void within(const Point& place, float radius, std::vector<int>& found) const;

 private:
  struct Tree;
  std::unique_ptr<const Tree> tree_;
};

/// Points with a unit normal each, whose sign means nothing.
struct Surface {
  std::vector<Point> points;
  std::vector<Point> normals;

  int size() const { return static_cast<int>(points.size()); }
};

/// The normal in each cube; zero where the cubes around it make no surface.
std::vector<Point> estimate_normals(const Voxels& voxels);

/// The points whose cube has a normal, with that normal. Without `cubes`, point i is in cube i.
Surface surface_of(std::span<const Point> points, std::span<const Point> normals,
                   std::span<const int> cubes = {});

}  // namespace tiepoint
