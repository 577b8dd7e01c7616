#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "tiepoint/features/match.h"

namespace tiepoint::stitching {

/// The parallax of a match: the offset in b that is left after a map from a to b.
struct Shift {
  Eigen::Vector2d at;
  Eigen::Vector2d by;
  const AffineMatch* match;
};
using Shifts = std::vector<Shift>;

Shift shift_of(const AffineMatch& match, const auto& b_from_a) {
  return {match.a, match.b - b_from_a(match.a), &match};
}

/// The median of the shifts nearest to `point`, and their median distance. Those at the very point
/// are passed over, so that a match is never its own witness. There must be at least one shift.
inline std::pair<Eigen::Vector2d, double> local_shift(const Shifts& shifts,
                                                      const Eigen::Vector2d& point) {
  constexpr int kNeighbours = 5;
  constexpr double kFar = 1e30;
  std::array<std::pair<double, int>, kNeighbours> nearest;
  nearest.fill({kFar, 0});
  int found = 0;
  for (int i = 0; i < std::ssize(shifts); ++i) {
    const double distance = (shifts[i].at - point).squaredNorm();
    if (distance >= nearest.back().first || distance < 1) continue;
    int slot = kNeighbours - 1;
    for (; slot > 0 && distance < nearest[slot - 1].first; --slot) {
      nearest[slot] = nearest[slot - 1];
    }
    nearest[slot] = {distance, i};
    found = std::min(found + 1, kNeighbours);
  }
  const auto median = [&](int axis) {
    std::array<double, kNeighbours> values;
    for (int k = 0; k < kNeighbours; ++k) {
      values[k] = k < found ? shifts[nearest[k].second].by[axis] : kFar;
    }
    std::ranges::sort(values);
    return values[found / 2];
  };
  return {{median(0), median(1)}, std::sqrt(nearest[found / 2].first)};
}

}  // namespace tiepoint::stitching
