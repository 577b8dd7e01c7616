#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/geometry/moments.h"

namespace tiepoint {

/// The rows that a linear fit is searched for in: finite, shuffled, and no more than are needed.
/// Real data hold coincidences that look like perfect structure, and these are taken out here.
struct LinearSample {
  LinearSample(const Rows& all, Distance distance, std::uint64_t seed);

  /// Without repeats, unless the data are so discrete that repeats are to be expected.
  Matrix rows;
  /// The same, with values that were rounded to a step spread evenly over that step. Otherwise
  /// every line through the grid would hold its share of the rows exactly.
  Matrix spread_out;
  /// 1, or less for a row so far out that it would take over a covariance.
  std::vector<double> weights;
  /// Rows that repeat very often, and in 3D the dense specks that a scanner leaves around itself.
  Piles piles;
  /// Rows whose response is a much repeated value, like a price of 0, are the last so many.
  int filled_in = 0;
  /// The median of each column.
  Eigen::VectorXd centre;
  /// For each column, differences below this are floating-point rounding.
  Eigen::VectorXd rounding;
  /// The finite rows among those looked at, repeats included.
  int finite = 0;
  /// Whether all rows were looked at.
  bool complete = false;

  int size() const { return static_cast<int>(rows.rows()); }
  /// All rows with the response of those that are `filled_in`, of which there must be some.
  Piles filled_in_rows() const;
  /// Noise below this, along a normal, is rounding.
  double least_sigma(const Eigen::VectorXd& normal) const;
};

}  // namespace tiepoint
