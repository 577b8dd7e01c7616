#include "tiepoint/ransac/scale_free.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/ransac/scale_free.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

using Floats = Lanes<float>;

/// The number of squared residuals within each of four limits.
std::array<int, 4> count_at_levels(std::span<const float> squared, std::array<double, 4> limits) {
  const hn::RebindToSigned<Floats::Tag> tag;
  const std::array<Floats, 4> bounds = {limits[0], limits[1], limits[2], limits[3]};
  std::array sums = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const Floats value = Floats::load(&squared[row]);
    for (int k = 0; k < 4; ++k) {
      sums[k] =
          hn::Sub(sums[k], hn::VecFromMask(tag, hn::RebindMask(tag, (value <= bounds[k]).raw)));
    }
  }
  std::array<int, 4> counts;
  for (int k = 0; k < 4; ++k) counts[k] = hn::GetLane(hn::SumOfLanes(tag, sums[k]));
  return counts;
}

/// Σw and Σwr² within `limit`, where w is the chance that a row is an inlier. `odds` are those
/// against it at a residual of zero.
std::array<double, 2> sum_inliers(std::span<const float> squared, double limit, double variance,
                                  double odds) {
  Floats mass = 0;
  Floats squares = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const auto near = Floats::load(&squared[row]) <= limit;
    const Floats value = only(near, Floats::load(&squared[row]));
    const Floats growth = hn::Exp(Floats::Tag(), min(value * (0.5 / variance), 60).raw);
    const Floats weight = only(near, 1 / (1 + odds * growth));
    mass += weight;
    squares += weight * value;
  }
  return {mass.sum(), squares.sum()};
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(count_at_levels);
HWY_EXPORT(sum_inliers);

double log_choices(double n, double k) {
  if (k <= 0 || k >= n) return 0;
  // Stirling's formula, which is within 0.12 even for 1 of 2.
  return k * std::log(n / k) + (n - k) * std::log(n / (n - k)) -
         0.5 * std::log(2 * std::numbers::pi * k * (n - k) / n);
}

double surprise(int inliers, int rows, int sample_size, const Level& level) {
  const double n = rows - sample_size;
  const double k = inliers - sample_size;
  const double p = level.probability;
  if (k <= p * n) return -level.log_models;
  // Past the mode, binomial terms fall faster than a geometric series with this ratio.
  const double ratio = p * (n - k) / ((1 - p) * (k + 1));
  return std::log1p(-ratio) - log_choices(n, k) - k * std::log(p) - (n - k) * std::log1p(-p) -
         level.log_models;
}

ScaleFreeJudge::ScaleFreeJudge(const Levels& levels, int rows, int sample_size, int fewest)
    : levels_(levels), rows_(rows), sample_size_(sample_size) {
  for (int k = 0; k < kLevels; ++k) {
    const Level& level = levels_[k];
    const double expected = level.probability * (rows - sample_size);
    const double unusual = expected + 1.5 * std::sqrt(expected * (1 - level.probability));
    fewest_[k] = std::max(fewest, sample_size + 1 + static_cast<int>(unusual));
  }
}

Rating ScaleFreeJudge::rate(std::span<const float> squared, const Dataset& /*data*/) const {
  std::array<int, kLevels> counts = {};
  for (int first = 0; first < kLevels; first += 4) {
    std::array<double, 4> limits;
    for (int k = 0; k < 4; ++k) limits[k] = std::pow(levels_[first + k].threshold, 2);
    std::ranges::copy(HWY_DYNAMIC_DISPATCH(count_at_levels)(squared, limits), &counts[first]);
    if (counts[first + 3] < fewest_.back()) break;
  }
  Rating best;
  for (int k = 0; k < kLevels; ++k) {
    if (counts[k] < fewest_[k]) continue;
    const Level& level = levels_[k];
    double merit = surprise(counts[k], rows_, sample_size_, level);
    // Among few rows, a large consensus shows more clearly by the empty space beside it: chance
    // would leave at least as many rows within two levels outside the threshold as inside.
    if (k >= 2 && counts[k] > 0.45 * rows_ && merit < kSignificant) {
      merit = std::max(merit, surprise(counts[k], counts[k - 2], sample_size_,
                                       {level.threshold, 0.5, level.log_models}));
    }
    if (merit > best.merit) {
      best = {merit, level.threshold, merit >= kSignificant ? counts[k] : 0.0};
    }
  }
  return best;
}

namespace {

/// Expectation and maximisation. The background is measured just outside the inliers.
Mixture estimate_mixture(std::span<const double> residuals, int dimensions, int freedoms,
                         double sigma, double least_sigma) {
  constexpr int kRounds = 60;
  constexpr double kSettled = 0.003;
  // In sigmas: a ball that holds nearly all inliers, and the least that a refit should reach.
  const double ball = dimensions == 1 ? 3.5 : 4.2;
  const double least_reach = dimensions == 1 ? 2.5 : 3.3;
  // A Gaussian's peak density times the volume of a ball of one sigma.
  const double peak = std::sqrt(2 / std::numbers::pi) / dimensions;

  std::vector<float> squared(Dataset::padded(static_cast<int>(residuals.size())), NAN);
  double unit = 0;
  double share = 1;
  double odds = 0;
  double spare = static_cast<double>(residuals.size()) * dimensions - freedoms;
  sigma = std::max(sigma, least_sigma);
  for (int round = 0; round < kRounds && sigma > 0; ++round) {
    if (!(sigma > 1e-3 * unit && sigma < 1e3 * unit)) {
      unit = sigma;
      std::ranges::transform(residuals, squared.begin(), [per_unit = 1 / unit](double residual) {
        return static_cast<float>(std::min(std::pow(residual * per_unit, 2), 1e30));
      });
    }
    // A sigma from few values is itself unsure, which widens the ball as in Student's t.
    const double radius = ball * (1 + 3 / std::max(1.0, spare));
    const double variance = std::pow(sigma / unit, 2);
    const double limit = radius * radius * variance;
    const auto counts = HWY_DYNAMIC_DISPATCH(count_at_levels)(squared, {limit, 4 * limit});
    const double inside = counts[0];
    const double background = (counts[1] - inside) / ((1 << dimensions) - 1);
    if (inside * dimensions <= freedoms ||
        (2 * background > inside && inside - background < 3 * std::sqrt(inside + background))) {
      if (inside == static_cast<double>(residuals.size())) break;
      sigma *= 1.5;  // Nothing stands out at this scale: the ball lies within the noise.
      continue;
    }
    odds = background / (share * inside * peak * std::pow(radius, dimensions));
    const auto [mass, squares] = HWY_DYNAMIC_DISPATCH(sum_inliers)(squared, limit, variance, odds);
    share = mass / inside;
    spare = mass * dimensions - freedoms;
    const double before = sigma;
    sigma = std::max(least_sigma, unit * std::sqrt(squares / std::max(1.0, spare)));
    if (std::abs(sigma - before) <= kSettled * before) break;
  }
  const double even_odds = std::sqrt(std::max(0.0, -2 * std::log(odds)));
  return {sigma, sigma * std::clamp(even_odds, least_reach, ball + 0.5)};
}

}  // namespace

Mixture settle(const Settling& model, double sigma) {
  constexpr int kRounds = 30;
  const bool fixed = model.threshold && !model.refine;
  std::vector<double> residuals(model.rows);
  Mixture noise{sigma};
  double before = -1;
  for (int round = 0;; ++round) {
    model.measure(residuals);
    noise = estimate_mixture(residuals, model.dimensions, model.freedoms, noise.sigma,
                             model.least_sigma());
    noise.reach = model.threshold.value_or(noise.reach);
    // The sum of their numbers tells one set of rows from another.
    double signature = 0;
    for (int row = 0; row < model.rows; ++row) {
      signature += std::abs(residuals[row]) <= noise.reach ? row + 1 : 0;
    }
    if (signature == std::exchange(before, signature) || fixed || round == kRounds) {
      return noise;
    }
    model.refit(residuals, noise.reach);
  }
}

}  // namespace tiepoint
#endif
