#pragma once

#include <optional>
#include <span>
#include <string>

#include "tiepoint/core/evidence.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/ransac/options.h"

namespace tiepoint {

/// `huber` and `cauchy` reweight from least squares. `em` fits a mixture of inliers and outliers,
/// starting from the `ransac` fit.
enum class Method { ransac, least_squares, huber, cauchy, em };

constexpr auto names(Method) {
  return std::to_array<std::string_view>({"ransac", "least_squares", "huber", "cauchy", "em"});
}

struct FitOptions {
  RansacOptions ransac = {};
  Method method = Method::ransac;
  /// 0 for all cores. Small inputs use one in any case.
  int threads = 0;

  void validate() const;
};

Settings settings(FitOptions& options);

/// normal·x + offset = 0. The normal has unit length, and its largest entry is positive.
struct Hyperplane {
  Eigen::VectorXd normal;
  double offset = 0;
};

/// y = coefficients·x + intercept.
struct Regression {
  Eigen::VectorXd coefficients;
  double intercept = 0;
};

/// Allows only hyperplanes whose normal lies `within` so many degrees of ±`normal`.
struct Facing {
  Eigen::VectorXd normal;
  double within = 10;
};

/// The evidence for a linear fit, and how it was made.
struct FitEvidence : Evidence {
  Method method = Method::ransac;
  /// Why the method is not the one that was asked for; otherwise empty.
  std::string note = {};
  /// For `em`, the probability that each row is an inlier; otherwise empty.
  std::vector<double> probabilities = {};
};

/// There is a model exactly when the status is `ok`.
template <class Model>
struct Fit : FitEvidence {
  std::optional<Model> model;
};

/// A line in 2D, a plane in 3D, and so on up to 1000 dimensions. Residuals are perpendicular
/// distances, so all columns should have one unit.
Fit<Hyperplane> fit_hyperplane(const PointsView<Eigen::Dynamic>& points,
                               const FitOptions& options = {},
                               const std::optional<Facing>& facing = {});

/// Residuals are distances along y. Columns of `x` may depend on each other; there is then more
/// than one set of coefficients for the same fit.
Fit<Regression> fit_regression(const PointsView<Eigen::Dynamic>& x, std::span<const double> y,
                               const FitOptions& options = {});

}  // namespace tiepoint
