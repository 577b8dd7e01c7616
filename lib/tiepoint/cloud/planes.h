#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/estimate/linear.h"

namespace tiepoint {

struct Planes {
  /// In the order found, each among the points that the earlier ones left. Their `inliers` and
  /// `residuals` are empty, and only the first can have `probabilities`.
  std::vector<Fit<Hyperplane>> planes;
  /// For each point, its plane counted from 1, or 0.
  std::vector<std::int32_t> labels;
  /// For each point, the distance to its plane, or to the nearest if it has none.
  std::vector<double> residuals;
  /// `ok` if there is a plane, even if there are fewer than were asked for.
  Status status = Status::no_consensus;
  int skipped = 0;

  bool ok() const { return status == Status::ok; }
};

/// Peels off up to `count` hyperplanes, and stops early when what is left holds none.
Planes find_planes(const PointsView<Eigen::Dynamic>& points, int count,
                   const FitOptions& options = {}, const std::optional<Facing>& facing = {});

}  // namespace tiepoint
