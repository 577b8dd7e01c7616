#pragma once

#include <array>
#include <functional>

#include "tiepoint/ransac/problem.h"

namespace tiepoint {

inline constexpr int kMostVariables = 12;
inline constexpr int kMostFreedoms = 8;

/// A move along a model's degrees of freedom.
using Step = std::array<double, kMostFreedoms>;

/// Maps a step to the parameters that it leads to, from the model where the chart was made. This
/// keeps a rotation a rotation, or a matrix at rank two.
using Chart = std::function<void(const Step& step, double* parameters)>;

/// Sums over the rows: the loss, JᵀWr and JᵀWJ, with respect to the leading parameters.
struct NormalEquations {
  double cost;
  std::array<double, kMostVariables> gradient;
  std::array<std::array<double, kMostVariables>, kMostVariables> hessian;
};

struct Objective {
  /// How many leading parameters the normal equations cover.
  int variables;
  int freedoms;
  /// Without one, a step is added to the leading parameters.
  Chart chart;
  std::function<void(ParametersView model, bool cost_only, NormalEquations& sums)> linearize;
};

/// Levenberg-Marquardt by Ceres, for at most `steps` steps; fewer once a step gains less than
/// `tolerance` of the cost.
void minimize(const Objective& objective, Parameters& model, int steps, double tolerance);

}  // namespace tiepoint
