#include "tiepoint/ransac/nfa.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tiepoint/ransac/residuals.h"

namespace tiepoint {

double log_choices(double n, double k) {
  if (k <= 0 || k >= n) return 0;
  // Stirling's formula, which is within 0.12 even for 1 of 2.
  return k * std::log(n / k) + (n - k) * std::log(n / (n - k)) -
         0.5 * std::log(2 * std::numbers::pi * k * (n - k) / n);
}

double Chance::significance(int votes) const {
  const double n = rows - fitted;
  const double k = votes - fitted;
  const double p = probability;
  if (!(k > p * n)) return -log_models;
  // Past the mode, binomial terms fall faster than a geometric series with this ratio.
  const double ratio = p * (n - k) / ((1 - p) * (k + 1));
  return std::log1p(-ratio) - log_choices(n, k) - k * std::log(p) - (n - k) * std::log1p(-p) -
         log_models;
}

int Chance::votes_needed() const {
  if (rows <= fitted) return rows;
  if (!(probability < 1)) return rows + 1;
  // Steps double from the mean until one is too long, and then halve.
  int too_few = fitted + static_cast<int>(probability * (rows - fitted));
  bool growing = true;
  for (int step = 4; step > 0; step = growing ? 2 * step : step / 2) {
    if (too_few + step <= rows && significance(too_few + step) < kSignificant) {
      too_few += step;
    } else {
      growing = false;
    }
  }
  return too_few + 1;
}

AContrarioScoring::AContrarioScoring(const Levels& levels, int fewest) : levels_(levels) {
  // A count within so many deviations of chance is never significant, and not worth the logarithms.
  constexpr double kUsual = 1.5;
  for (int k = 0; k < kLevels; ++k) {
    const Chance& chance = levels_[k].chance;
    const double expected = chance.probability * (chance.rows - chance.fitted);
    const double unusual = expected + kUsual * std::sqrt(expected * (1 - chance.probability));
    fewest_[k] = std::max(fewest, chance.fitted + 1 + static_cast<int>(unusual));
  }
}

Support AContrarioScoring::evaluate(std::span<const float> squared, const Dataset& /*data*/) const {
  constexpr double kLargeShare = 0.45;  // About half, so that one of two equal groups counts.
  std::array<int, kLevels> counts = {};
  for (int first = 0; first < kLevels; first += 4) {
    std::array<double, 4> thresholds;
    for (int k = 0; k < 4; ++k) thresholds[k] = levels_[first + k].threshold;
    std::ranges::copy(count_within_each(squared, thresholds), &counts[first]);
    if (counts[first + 3] < fewest_.back()) break;
  }
  Support best;
  for (int k = 0; k < kLevels; ++k) {
    if (counts[k] < fewest_[k]) continue;
    const auto& [threshold, chance] = levels_[k];
    double score = chance.significance(counts[k]);
    // Among few rows, a large consensus shows more clearly by the empty space beside it: chance
    // would leave at least as many rows within two levels outside the threshold as inside.
    if (k >= 2 && counts[k] > kLargeShare * chance.rows && score < kSignificant) {
      const Chance beside{counts[k - 2], chance.fitted, 0.5, chance.log_models};
      score = std::max(score, beside.significance(counts[k]));
    }
    if (score > best.score) best = {score, threshold, score >= kSignificant ? counts[k] : 0.0};
  }
  return best;
}

}  // namespace tiepoint
