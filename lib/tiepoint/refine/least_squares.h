#pragma once

#include <Eigen/Core>
#include <array>
#include <optional>

#include "tiepoint/refine/manifolds.h"

namespace tiepoint {

/// The most parameters that a Jacobian may cover: a rotation matrix and a translation.
inline constexpr int kMostVariables = 12;

/// Sums over the rows: the loss, JᵀWr and JᵀWJ, with respect to the leading parameters.
struct NormalEquations {
  double cost;
  std::array<double, kMostVariables> gradient;
  std::array<std::array<double, kMostVariables>, kMostVariables> hessian;
};

/// The rows of a sum: the first so many stored ones in floats or, with an extent, in doubles.
struct SummedRows {
  int count = 0;
  std::optional<Extent> extent = {};
};

/// A problem that is refitted by Levenberg-Marquardt, with Ceres.
class LeastSquaresProblem : public Problem {
 public:
  /// The Jacobian covers the first `variables` parameters.
  LeastSquaresProblem(const Dataset& data, Shape shape, int variables)
      : Problem(data, shape), variables_(variables) {}

  int variables() const { return variables_; }

  /// Empty where a step is simply added to the leading parameters.
  virtual Manifold manifold(ParametersView origin) const = 0;
  virtual void linearize(ParametersView model, Loss loss, SummedRows rows, bool cost_only,
                         NormalEquations& sums) const = 0;

  void refit(Parameters& model, Loss loss, int rows, int steps) const final;
  void polish(Parameters& model, Loss loss, Extent extent, int steps) const final;

  /// JᵀWJ over the stored rows, along the model's freedoms. Its inverse, times the variance of the
  /// noise, is their covariance.
  Eigen::MatrixXd information(const Parameters& model, Loss loss) const;

 private:
  int variables_;
};

}  // namespace tiepoint
