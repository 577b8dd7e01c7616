#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/estimate/linear.h"

// The experiments of docs/tutorial.md. The true line is y = 1 + 0.5x, with noise of σ = 0.3.

namespace tutorial {

struct Data {
  tiepoint::Points<Eigen::Dynamic> x;
  std::vector<double> y;
};

/// The textbook gate, τ = 1.96σ.
inline constexpr tiepoint::RansacOptions kTextbook = {.sigma = 0.3, .alpha = 0.05};

/// 36 points on the line, and 24 on y = 18 − x at its right end.
Data two_lines(std::uint64_t seed);

/// A new best hypothesis: when it came, its inliers, and the trials that it calls for in all.
struct Improvement {
  int trial;
  int inliers;
  double required;
};

/// Runs plain RANSAC on the engine itself, with a budget of 1000 trials.
std::vector<Improvement> watch_search(const Data& data, std::uint64_t seed);

/// Over 300 sets of 60 points, half of them uniform outliers, with 30 trials and no refit.
double median_slope_error(tiepoint::Score score);

struct HourlyFit {
  tiepoint::Fit<tiepoint::Regression> fit;
  int columns;
  int rank;
  /// RMS distances from the true values.
  double error;
  double least_squares_error;
};

/// 81 days of hourly demand, with a tenth of the hours far too low.
HourlyFit fit_hourly_model(std::uint64_t seed);

}  // namespace tutorial
