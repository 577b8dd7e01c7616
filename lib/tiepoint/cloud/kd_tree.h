#pragma once

#include <Eigen/Core>
#include <memory>
#include <span>
#include <vector>

namespace tiepoint {

using Point = Eigen::Vector3f;

/// A k-d tree over points, which it borrows.
class KdTree {
 public:
  explicit KdTree(std::span<const Point> points);

  /// The nearest point within `radius`, or -1. If `apart`, points at `place` itself do not count.
  int nearest(const Point& place, float radius, bool apart = false) const;
  /// Replaces `found` by the points within `radius`.
  void within(const Point& place, float radius, std::vector<int>& found) const;

 private:
  struct Tree;
  std::shared_ptr<const Tree> tree_;
};

}  // namespace tiepoint
