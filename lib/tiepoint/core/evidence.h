#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tiepoint/core/status.h"

namespace tiepoint {

/// How well the rows support a model. Row i is an inlier exactly when residuals[i] <= threshold.
struct Evidence {
  Status status = Status::no_consensus;
  /// 0 or 1 for each input row; all 0 without a model.
  std::vector<std::uint8_t> inliers;
  /// A distance in the data's units for each input row; NaN if it was skipped or there is no model.
  std::vector<double> residuals;
  int inlier_count = 0;
  /// Rows left out because they are not finite, or lie where a lens model has no inverse.
  int skipped = 0;
  double threshold = 0;
  /// The noise of the inliers, in each dimension of the residual.
  double sigma = 0;
  /// Samples drawn.
  int trials = 0;
  /// The search ran out of trials before it reached the wanted confidence.
  bool budget_exhausted = false;

  bool ok() const { return status == Status::ok; }
};

/// What every estimator returns. There is a model exactly when the status is `ok`.
template <class Model>
struct Estimate : Evidence {
  std::optional<Model> model;
};

}  // namespace tiepoint
