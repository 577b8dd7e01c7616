#include "tiepoint/refine/irls.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace tiepoint {
namespace {

constexpr int kMostSteps = 100;
/// In sigmas; see `RobustLoss`.
constexpr double kHuberBend = 1.345;
constexpr double kCauchyBend = 2.385;

/// The sigma of Gaussian noise with the same median size. A fit can bring as many residuals to zero
/// as it has freedoms, so those do not count.
double median_sigma(const WeightedFit& fit) {
  constexpr double kMedianOfUnitNoise = 0.6745;
  std::vector<double> sizes;
  sizes.reserve(fit.residuals.size());
  for (const double residual : fit.residuals) {
    if (!std::isnan(residual)) sizes.push_back(std::abs(residual));
  }
  if (std::ssize(sizes) <= fit.freedoms) return fit.least_sigma;
  const auto middle = sizes.begin() + (std::ssize(sizes) + fit.freedoms - 1) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  return std::max(fit.least_sigma, *middle / kMedianOfUnitNoise);
}

/// Refits, and says whether the rows that count moved by more than a trace of the noise.
bool moves(WeightedFit& fit, std::span<double> weights, double sigma) {
  const std::vector<double> before = std::exchange(fit.residuals, fit.refit(weights));
  double total = 0;
  double squares = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!(weights[i] > 0)) continue;
    total += weights[i];
    squares += weights[i] * std::pow((fit.residuals[i] - before[i]) / sigma, 2);
  }
  return squares > fit.tolerance * fit.tolerance * total;
}

}  // namespace

double reweight(WeightedFit& fit, RobustLoss loss) {
  std::vector<double> weights(fit.residuals.size());
  for (int step = 0; step < kMostSteps; ++step) {
    const double scale = median_sigma(fit);
    std::ranges::transform(fit.residuals, weights.begin(), [&](double residual) {
      const double size = std::abs(residual) / scale;
      return loss == RobustLoss::huber ? 1 / std::max(size / kHuberBend, 1.0)
                                       : 1 / (1 + std::pow(size / kCauchyBend, 2));
    });
    if (!moves(fit, weights, scale)) break;
  }
  return median_sigma(fit);
}

Memberships maximize_mixture(WeightedFit& fit, double sigma, bool known) {
  double low = 0;
  double high = 0;
  double rows = 0;
  for (const double residual : fit.residuals) {
    low = std::min(low, residual);
    high = std::max(high, residual);
    rows += !std::isnan(residual);
  }
  // Without outliers the range is that of the noise, and the two parts could not be told apart.
  constexpr double kLeastRangeInSigmas = 20;
  const double range = std::max(high - low, kLeastRangeInSigmas * sigma);

  Memberships result{sigma, std::vector<double>(fit.residuals.size())};
  double share = 0.5;
  for (int step = 0;; ++step) {
    const double odds =
        (1 - share) / share * result.sigma * std::sqrt(2 * std::numbers::pi) / range;
    double mass = 0;
    double squares = 0;
    for (std::size_t i = 0; i < fit.residuals.size(); ++i) {
      const double square = std::pow(fit.residuals[i] / result.sigma, 2);
      const double probability = 1 / (1 + odds * std::exp(square / 2));
      result.probabilities[i] = probability;
      if (!(probability > 0)) continue;
      mass += probability;
      squares += probability * square;
    }
    if (step == kMostSteps || mass <= fit.freedoms) return result;

    const double new_share = (mass + 1) / (rows + 2);
    const double growth = known ? 1 : std::sqrt(squares / (mass - fit.freedoms));
    result.sigma = std::max(fit.least_sigma, growth * result.sigma);
    // One more round then brings the probabilities up to date with the model.
    if (!moves(fit, result.probabilities, result.sigma) &&
        std::abs(new_share - share) < fit.tolerance) {
      step = kMostSteps - 1;
    }
    share = new_share;
  }
}

}  // namespace tiepoint
