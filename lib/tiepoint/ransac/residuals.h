#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "tiepoint/ransac/problem.h"

// Vector sums over residuals. A span of squared ones is padded, as a dataset's columns are.

namespace tiepoint {

int count_within(std::span<const float> squared, double threshold);

/// The same for four thresholds in one pass.
std::array<int, 4> count_within_each(std::span<const float> squared,
                                     std::array<double, 4> thresholds);

/// Σw and Σwr² over some residuals.
struct SquareSum {
  double weight;
  double squares;
};

/// Over the residuals within `threshold`.
SquareSum sum_within(std::span<const float> squared, double threshold);

/// The same, each weighted by the chance that it is Gaussian noise of that `sigma` and not even
/// clutter. `odds` are those against it at a residual of zero.
SquareSum sum_likely_inliers(std::span<const float> squared, double threshold, double sigma,
                             double odds);

struct Marked {
  int inliers;
  int not_a_number;
};

/// Drops the signs of the residuals, and sets a flag in `inliers` for each within `threshold`.
Marked mark_inliers(std::span<double> residuals, double threshold, std::uint8_t* inliers);

/// The squared residuals of all stored rows under one model.
class Residuals {
 public:
  Residuals(const Problem& problem, ParametersView model) : Residuals(problem) { update(model); }
  explicit Residuals(const Problem& problem)
      : problem_(problem), squared_(Dataset::padded(problem.data().size())) {}

  std::span<const float> update(ParametersView model) {
    problem_.squared_residuals(model, squared_, 0);
    return squared_;
  }

  std::span<const float> squared() const { return squared_; }
  int count(double threshold) const { return count_within(squared_, threshold); }

  /// The stored rows within `threshold`; no more than the first `most` of them.
  std::vector<int> rows(double threshold, int most = std::numeric_limits<int>::max()) const;

 private:
  const Problem& problem_;
  std::vector<float> squared_;
};

}  // namespace tiepoint
