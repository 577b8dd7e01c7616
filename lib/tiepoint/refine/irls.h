#pragma once

#include <functional>
#include <span>
#include <vector>

namespace tiepoint {

/// Any model with one signed residual to a row, which is NaN for a row that is left out.
struct WeightedFit {
  /// The residuals under the present model.
  std::vector<double> residuals;
  /// Refits the model by weighted least squares, and returns the new residuals. It may lower the
  /// weights of rows that it trusts less.
  std::function<std::vector<double>(std::span<double> weights)> refit;
  /// The degrees of freedom of the model.
  int freedoms = 0;
  /// Noise below this is rounding.
  double least_sigma = 0;
  /// A step that moves the residuals by less than so many sigmas is the last.
  double tolerance = 1e-4;
};

/// Huber's loss grows linearly beyond 1.345σ, and Cauchy's as a logarithm beyond 2.385σ. Both are
/// 95% as efficient as least squares on Gaussian noise (Holland and Welsch 1977).
enum class RobustLoss { huber, cauchy };

/// Iteratively reweighted least squares (IRLS), down to the nearest minimum. Sigma is what the
/// median residual implies at each step; the last one is returned.
double reweight(WeightedFit& fit, RobustLoss loss);

struct Memberships {
  double sigma = 0;
  /// That each row is an inlier; NaN for a row that is left out.
  std::vector<double> probabilities;
};

/// Expectation-maximisation (EM) on Gaussian inliers among outliers that are uniform over the range
/// of the residuals. `sigma` is where the noise starts, or stays if it is `known`.
Memberships maximize_mixture(WeightedFit& fit, double sigma, bool known);

}  // namespace tiepoint
