#include "tiepoint/estimate/linear/verdict.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tiepoint {
namespace {

/// The logarithm of how seldom rows without structure may pass. A handful of rows cannot prove
/// much.
double log_false_alarms(double rows) {
  return std::log(std::clamp(0.3 / (rows * rows), 1e-4, 0.04));
}

/// Whether a Gaussian with this deviation explains the residuals better than an even spread over
/// their range. Noise around a flat has tails; points that fill a box have none.
bool has_tails(const Matrix& rows, const Flat& flat, double sigma) {
  std::vector<double> residuals(rows.rows());
  signed_residuals({rows}, flat, residuals);
  const auto [low, high] = std::ranges::minmax(residuals);
  return high - low > sigma * std::sqrt(2 * std::numbers::pi * std::numbers::e);
}

/// A bound on the logarithm of the chance that columns without effect explain so much of y, from
/// the likelihood ratio with Bartlett's correction.
double log_chance_of_trend(const Moments& inliers, const Flat& flat, int freedoms) {
  const int last = inliers.columns() - 1;
  const double ratio = inliers.spread(flat.normal) / std::sqrt(inliers.covariance(last, last));
  if (!(ratio < 1)) return 0;
  const double statistic = -2 * std::log(ratio) * (inliers.weight - (freedoms + 2.5) / 2);
  const double deviations = std::sqrt(std::max(0.0, statistic)) - std::sqrt(freedoms - 2);
  return deviations > 20 ? -deviations * deviations / 2
                         : std::log(std::erfc(deviations / std::numbers::sqrt2));
}

/// A spread along a direction that stray rows do not widen.
double typical_spread(const Matrix& rows, const Flat& axis) {
  constexpr double kFourFifthsOfUnitNoise = 1.28;
  std::vector<double> along(std::min<Eigen::Index>(rows.rows(), 256));
  signed_residuals({rows.topRows(std::ssize(along))}, axis, along);
  const auto low = along.begin() + std::ssize(along) / 10;
  const auto high = along.end() - 1 - std::ssize(along) / 10;
  std::nth_element(along.begin(), low, along.end());
  const double bottom = *low;
  std::nth_element(low, high, along.end());
  return (*high - bottom) / (2 * kFourFifthsOfUnitNoise);
}

}  // namespace

Status verdict(const Subset& subset, const LinearTask& task, const Flat& flat, const Mixture& noise,
               int freedoms, bool stands_out) {
  const auto rows = static_cast<double>(subset.rows.rows());
  if (rows <= freedoms) return Status::ok;
  const Matrix band = subset.near(flat, noise.reach).rows;
  if (band.rows() <= freedoms) return Status::no_consensus;
  const Moments inliers = moments({band}, flat, {});
  const double log_subsets = log_choices(rows, inliers.weight);
  const int columns = inliers.columns();
  const double sigma = std::min(noise.sigma, noise.reach);

  if (task.distance == Distance::vertical) {
    if (whitener(inliers, columns - 1).cols() == 0) return Status::degenerate;
    const bool majority = 2 * inliers.weight > rows;
    const bool constant = inliers.covariance(columns - 1, columns - 1) == 0;
    const bool found =
        stands_out || (constant && majority) ||
        log_subsets + log_chance_of_trend(inliers, flat, freedoms) < log_false_alarms(rows) ||
        (inliers.weight > 0.7 * rows && inliers.weight > 2 * freedoms &&
         has_tails(subset.rows, task.level_flat(flat.point),
                   std::sqrt(inliers.covariance(columns - 1, columns - 1))));
    return found ? Status::ok : Status::no_consensus;
  }

  const Axes axes(inliers.covariance.topLeftCorner(columns, columns));
  const double narrowest = typical_spread(band, {flat.point, axes.directions.col(1)});
  // A thick slab may be a flat with much noise, or a box full of other things. Noise is Gaussian,
  // and a noisy flat can only be told if it has many of the rows.
  const auto is_noisy_flat = [&] {
    if (rows < 100 || (stands_out && columns == 2)) return true;
    return 3 * inliers.weight > rows && has_tails(subset.rows, flat, sigma) &&
           (columns == 2 || looks_gaussian(band, flat, sigma));
  };
  const double thin = inliers.weight > 0.9 * rows ? 0.15 : 0.06;
  if (!(sigma < thin * narrowest || (sigma < 0.35 * narrowest && is_noisy_flat()))) {
    const double widest = typical_spread(band, {flat.point, axes.directions.col(columns - 1)});
    return std::max(sigma, narrowest) < 0.1 * widest ? Status::degenerate : Status::no_consensus;
  }
  // Mauchly's test that the two least variances are equal, as they are in a round cloud.
  const double ratio = axes.variances[0] / axes.variances[1];
  const double log_chance =
      (inliers.weight - columns) * std::log(2 * std::sqrt(ratio) / (1 + ratio));
  return stands_out || log_subsets + log_chance < log_false_alarms(rows) ? Status::ok
                                                                         : Status::no_consensus;
}

}  // namespace tiepoint
