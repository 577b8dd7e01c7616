#include "tiepoint/ransac/options.h"

#include <cmath>

#include "tiepoint/core/require.h"
#include "tiepoint/ransac/statistics.h"

namespace tiepoint {
namespace {

void require(bool holds, std::string_view name, double value, std::string_view remedy) {
  detail::require(holds, "{} is {}; give {}", name, value, remedy);
}

void require_distance(std::string_view name, std::optional<double> value) {
  if (!value) return;
  require(*value > 0 && std::isfinite(*value), name, *value,
          "a positive distance, or leave it out to have it found");
}

}  // namespace

void RansacOptions::validate() const {
  require_distance("threshold", threshold);
  require_distance("sigma", sigma);
  require(alpha > 0 && alpha < 1, "alpha", alpha, "a share between 0 and 1, such as 0.01");
  require(confidence > 0 && confidence < 1, "confidence", confidence,
          "a probability between 0 and 1, such as 0.99");
  require(max_trials >= 0, "max_trials", max_trials,
          "a count, or 0 for the estimator's own budget");
  require(min_trials >= 0 && (max_trials == 0 || min_trials <= max_trials), "min_trials",
          min_trials, "a count from 0 to max_trials");
}

std::optional<double> RansacOptions::given_threshold(int dimensions) const {
  if (threshold || !sigma) return threshold;
  return chi_squared_gate(*sigma, dimensions, alpha);
}

Settings settings(RansacOptions& options) {
  return {
      {"threshold", &options.threshold,
       "Largest residual of an inlier, in the data's units; found from the data by default"},
      {"sigma", &options.sigma, "Noise of the inliers; sets the threshold through alpha"},
      {"alpha", &options.alpha, "Share of true inliers that the threshold may lose"},
      {"confidence", &options.confidence, "Wanted probability of drawing one clean sample"},
      {"min_trials", &options.min_trials, "Fewest samples to draw"},
      {"max_trials", &options.max_trials, "Most samples to draw; 0 for the estimator's own budget"},
      {"score", &options.score, "How hypotheses are ranked"},
      {"refine", &options.refine, "Refit the model to its inliers"},
      {"seed", &options.seed, "Seed of the random samples"},
  };
}

}  // namespace tiepoint
