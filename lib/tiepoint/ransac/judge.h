#pragma once

#include <limits>
#include <span>

#include "tiepoint/ransac/dataset.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

struct Rating {
  /// Higher is better.
  double merit = -std::numeric_limits<double>::infinity();
  double threshold = 0;
  /// The summed weight of the rows within the threshold.
  double support = 0;
};

/// Ranks hypotheses by their residuals.
class Judge {
 public:
  virtual ~Judge() = default;

  /// `squared` has the squared residual of each stored row, padded with NaN.
  virtual Rating rate(std::span<const float> squared, const Dataset& data) const = 0;

  /// Hypotheses with far fewer rows within this distance than `best` has are dropped unrated.
  /// Zero has them all rated.
  virtual double screening_threshold(const Rating& best) const = 0;
};

/// The scores that work at a given threshold.
class ThresholdJudge final : public Judge {
 public:
  /// `outlier_range` is how far the residuals of outliers spread; only MLESAC needs it.
  ThresholdJudge(Score score, double threshold, int dimensions, double alpha, double outlier_range);

  Rating rate(std::span<const float> squared, const Dataset& data) const override;
  double screening_threshold(const Rating& /*best*/) const override { return threshold_; }

 private:
  Score score_;
  double threshold_;
  int dimensions_;
  double sigma_;
  double outlier_range_;
};

}  // namespace tiepoint
