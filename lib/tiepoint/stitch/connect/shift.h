#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <vector>

namespace tiepoint::stitching {

/// What is left of a match after a model of the pair: at a point of a, an offset in b.
struct Shift {
  Eigen::Vector2d at;
  Eigen::Vector2d by;
};
using Shifts = std::vector<Shift>;

/// The median of the shifts nearest to `point`, and their median distance. Those at the very point
/// are passed over, so that a match is never its own witness. There must be at least one shift.
inline std::pair<Eigen::Vector2d, double> local_shift(const Shifts& shifts,
                                                      const Eigen::Vector2d& point) {
  constexpr int kNeighbours = 5;
  std::array<std::pair<double, int>, kNeighbours> nearest;
  constexpr double kFar = 1e30;
  nearest.fill({kFar, 0});
  for (int i = 0; i < std::ssize(shifts); ++i) {
    const double distance = (shifts[i].at - point).squaredNorm();
    if (distance >= nearest.back().first || distance < 1) continue;
    int slot = kNeighbours - 1;
    for (; slot > 0 && distance < nearest[slot - 1].first; --slot) {
      nearest[slot] = nearest[slot - 1];
    }
    nearest[slot] = {distance, i};
  }
  const auto found =
      std::max<long>(1, std::ranges::count_if(nearest, [](auto n) { return n.first < kFar; }));
  Eigen::Vector2d median;
  for (int axis = 0; axis < 2; ++axis) {
    std::array<double, kNeighbours> values;
    for (int k = 0; k < kNeighbours; ++k) {
      values[k] = k < found ? shifts[nearest[k].second].by[axis] : kFar;
    }
    std::ranges::sort(values);
    median[axis] = values[found / 2];
  }
  return {median, std::sqrt(nearest[found / 2].first)};
}

}  // namespace tiepoint::stitching
