#pragma once

#include <limits>
#include <span>

#include "tiepoint/ransac/dataset.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// How well the stored rows support a hypothesis.
struct Support {
  /// Higher is better.
  double score = -std::numeric_limits<double>::infinity();
  double threshold = 0;
  /// The summed weight of the rows within the threshold.
  double votes = 0;
};

/// Ranks hypotheses by their residuals.
class Scoring {
 public:
  virtual ~Scoring() = default;

  /// `squared` has the squared residual of each stored row, padded with NaN.
  virtual Support evaluate(std::span<const float> squared, const Dataset& data) const = 0;

  /// The distance within which the bail-out test counts rows; 0 has every hypothesis scored.
  virtual double bail_out_threshold() const { return 0; }
};

/// The scores that work at a given threshold: the inlier count, MSAC, MLESAC and MAGSAC++.
class ThresholdScoring final : public Scoring {
 public:
  /// `outlier_range` is how far the residuals of outliers spread; only MLESAC needs it.
  ThresholdScoring(Score score, double threshold, int dimensions, double alpha,
                   double outlier_range);

  Support evaluate(std::span<const float> squared, const Dataset& data) const override;
  double bail_out_threshold() const override { return threshold_; }

 private:
  Score score_;
  double threshold_;
  int dimensions_;
  double sigma_;
  double outlier_range_;
};

}  // namespace tiepoint
