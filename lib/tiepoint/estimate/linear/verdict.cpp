#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/estimate/linear/task.h"
#include "tiepoint/models/hyperplane.h"
#include "tiepoint/ransac/nfa.h"

namespace tiepoint {
namespace {

/// The logarithm of how seldom rows without structure may pass. A handful of rows cannot prove
/// much.
double log_false_alarms(double rows) {
  constexpr double kForOneRow = 0.3;  // Falling with the square of the rows, between bounds. Tuned.
  constexpr double kLeast = 1e-4;
  constexpr double kMost = 0.04;
  return std::log(std::clamp(kForOneRow / (rows * rows), kLeast, kMost));
}

/// Whether a Gaussian with this deviation explains the residuals better than an even spread over
/// their range. Noise around a hyperplane has tails; points that fill a box have none.
bool has_tails(const Matrix& rows, const PointNormal& plane, double sigma) {
  const auto [low, high] = std::ranges::minmax(signed_residuals({rows}, plane));
  return high - low > sigma * std::sqrt(2 * std::numbers::pi * std::numbers::e);
}

/// A bound on the logarithm of the chance that columns without effect explain so much of y, from
/// the likelihood ratio with Bartlett's correction.
double log_chance_of_trend(const Moments& inliers, const PointNormal& plane, int freedoms) {
  const int last = inliers.columns() - 1;
  const double ratio = inliers.spread(plane.normal) / std::sqrt(inliers.covariance(last, last));
  if (!(ratio < 1)) return 0;
  const double statistic = -2 * std::log(ratio) * (inliers.weight - (freedoms + 2.5) / 2);
  const double deviations = std::sqrt(std::max(0.0, statistic)) - std::sqrt(freedoms - 2);
  constexpr double kUnderflow = 20;
  return deviations > kUnderflow ? -deviations * deviations / 2
                                 : std::log(std::erfc(deviations / std::numbers::sqrt2));
}

/// A spread along a direction that stray rows do not widen.
double typical_spread(const Matrix& rows, const PointNormal& axis) {
  constexpr double kFourFifthsOfUnitNoise = 1.28;
  constexpr Eigen::Index kEnoughRows = 256;
  std::vector<double> along =
      signed_residuals({rows.topRows(std::min(rows.rows(), kEnoughRows))}, axis);
  const auto low = along.begin() + std::ssize(along) / 10;
  const auto high = along.end() - 1 - std::ssize(along) / 10;
  std::nth_element(along.begin(), low, along.end());
  const double bottom = *low;
  std::nth_element(low, high, along.end());
  return (*high - bottom) / (2 * kFourFifthsOfUnitNoise);
}

}  // namespace

Status test_linear_fit(const Subset& subset, const LinearTask& task, const Finding& fit,
                       int freedoms, bool stands_out) {
  // All tuned. Shares of the rows that are most of them, and nearly all:
  constexpr double kMost = 0.7;
  constexpr double kNearlyAll = 0.9;
  // Noise over the least extent: of a hyperplane, one with nearly all rows, and a noisy one.
  constexpr double kThin = 0.06;
  constexpr double kThinIfNearlyAll = 0.15;
  constexpr double kThinIfNoisy = 0.35;
  // The breadth of a rod over its length.
  constexpr double kRod = 0.1;
  // Fewer rows do not show the shape of their noise.
  constexpr int kRowsForShape = 100;

  const auto rows = static_cast<double>(subset.rows.rows());
  if (rows <= freedoms) return Status::ok;
  const PointNormal plane = HyperplaneProblem::plane(fit.model);
  const Matrix band = subset.near(plane, fit.noise.loss.cutoff).rows;
  if (band.rows() <= freedoms) return Status::no_consensus;
  const Moments inliers = moments({band}, plane, {});
  const auto beats_chance = [&](double log_chance) {
    return stands_out || log_choices(rows, inliers.weight) + log_chance < log_false_alarms(rows);
  };
  const int columns = inliers.columns();
  const double sigma = std::min(fit.noise.sigma, fit.noise.loss.cutoff);

  if (task.distance == Distance::vertical) {
    if (whitener(inliers, columns - 1).cols() == 0) return Status::degenerate;
    const double spread = std::sqrt(inliers.covariance(columns - 1, columns - 1));
    const bool found = (spread == 0 && 2 * inliers.weight > rows) ||
                       beats_chance(log_chance_of_trend(inliers, plane, freedoms)) ||
                       (inliers.weight > kMost * rows && inliers.weight > 2 * freedoms &&
                        has_tails(subset.rows, task.level_plane(plane.point), spread));
    return found ? Status::ok : Status::no_consensus;
  }

  const Axes axes(inliers.covariance.topLeftCorner(columns, columns));
  const double narrowest = typical_spread(band, {plane.point, axes.directions.col(1)});
  // A thick slab may be a hyperplane with much noise, or a box full of other things. Noise is
  // Gaussian, and a noisy hyperplane can only be told if it has many of the rows.
  const auto is_noisy_plane = [&] {
    if (rows < kRowsForShape || (stands_out && columns == 2)) return true;
    return 3 * inliers.weight > rows && has_tails(subset.rows, plane, sigma) &&
           (columns == 2 || looks_gaussian(band, plane, sigma));
  };
  const double thin = inliers.weight > kNearlyAll * rows ? kThinIfNearlyAll : kThin;
  if (!(sigma < thin * narrowest || (sigma < kThinIfNoisy * narrowest && is_noisy_plane()))) {
    const double widest = typical_spread(band, {plane.point, axes.directions.col(columns - 1)});
    return std::max(sigma, narrowest) < kRod * widest ? Status::degenerate : Status::no_consensus;
  }
  // Mauchly's test that the two least variances are equal, as they are in a round cloud.
  const double ratio = axes.variances[0] / axes.variances[1];
  return beats_chance((inliers.weight - columns) * std::log(2 * std::sqrt(ratio) / (1 + ratio)))
             ? Status::ok
             : Status::no_consensus;
}

}  // namespace tiepoint
