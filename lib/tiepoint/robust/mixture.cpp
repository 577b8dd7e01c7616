#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tiepoint/ransac/residuals.h"
#include "tiepoint/robust/noise.h"

namespace tiepoint {

Noise estimate_mixture(std::span<const double> residuals, const Problem::Shape& shape, double sigma,
                       double least_sigma) {
  constexpr int kRounds = 60;
  constexpr double kSettled = 0.003;
  constexpr double kGrowth = 1.5;
  // Residuals are squared in floats, in a unit within this factor of sigma.
  constexpr double kFloatRange = 1e3;
  const int dimensions = shape.dimensions;
  // In sigmas, for 1 and for 3 dimensions: a ball that holds 99.95% of the inliers, and the least
  // that a refit should reach, which holds 98.8%.
  const double ball = dimensions == 1 ? 3.5 : 4.2;
  const double least_reach = dimensions == 1 ? 2.5 : 3.3;
  // A Gaussian's peak density times the volume of a ball of one sigma.
  const double peak = std::sqrt(2 / std::numbers::pi) / dimensions;

  std::vector<float> squared(Dataset::padded(static_cast<int>(residuals.size())), NAN);
  double unit = 0;
  double share = 1;
  double odds = 0;
  double spare = static_cast<double>(residuals.size()) * dimensions - shape.freedoms;
  sigma = std::max(sigma, least_sigma);
  for (int round = 0; round < kRounds && sigma > 0; ++round) {
    if (!(sigma > unit / kFloatRange && sigma < unit * kFloatRange)) {
      unit = sigma;
      std::ranges::transform(residuals, squared.begin(), [per_unit = 1 / unit](double residual) {
        return static_cast<float>(std::min(std::pow(residual * per_unit, 2), 1e30));
      });
    }
    // The clutter is measured just outside the inliers.
    const double radius = ball * student_factor(std::max(1.0, spare));
    const double threshold = radius * sigma / unit;
    const auto counts = count_within_each(squared, {threshold, 2 * threshold});
    const double inside = counts[0];
    const double clutter = (counts[1] - inside) / ((1 << dimensions) - 1);
    const bool stands_out =
        2 * clutter <= inside || inside - clutter >= 3 * std::sqrt(inside + clutter);
    if (inside * dimensions <= shape.freedoms || !stands_out) {
      if (inside == static_cast<double>(residuals.size())) break;
      sigma *= kGrowth;  // The ball lies within the noise.
      continue;
    }
    odds = clutter / (share * inside * peak * std::pow(radius, dimensions));
    const auto [mass, squares] = sum_likely_inliers(squared, threshold, sigma / unit, odds);
    share = mass / inside;
    spare = mass * dimensions - shape.freedoms;
    const double before = sigma;
    sigma = std::max(least_sigma, unit * std::sqrt(squares / std::max(1.0, spare)));
    if (std::abs(sigma - before) <= kSettled * before) break;
  }
  const double even_odds = std::sqrt(std::max(0.0, -2 * std::log(odds)));
  const double reach = sigma * std::clamp(even_odds, least_reach, ball + 0.5);
  return {sigma, sigma, count_within(squared, reach / unit), {HUGE_VAL, reach}};
}

}  // namespace tiepoint
