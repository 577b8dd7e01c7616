#include "tiepoint/geometry/points.h"

namespace tiepoint {

Matches Matches::subset(const std::vector<int>& rows) const {
  Matches kept{a(rows, Eigen::all), b(rows, Eigen::all), {}, size_a, size_b};
  if (quality.empty()) return kept;
  for (const int row : rows) kept.quality.push_back(quality[row]);
  return kept;
}

Eigen::Vector2d transfer(const Eigen::Matrix3d& b_from_a, const Eigen::Vector2d& point) {
  const Eigen::Vector3d mapped = b_from_a * Eigen::Vector3d(point.x(), point.y(), 1);
  return mapped.head<2>() / mapped.z();
}

}  // namespace tiepoint
