#pragma once

#include <span>

#include "tiepoint/ransac/problem.h"

// Two estimates of the inliers' noise: for detected features, and for data of any scale.

namespace tiepoint {

/// The scale of the inliers' residuals, in each of their dimensions.
struct Noise {
  /// From their RMS, so that a gate on it keeps the heavy tails of real matches.
  double sigma = 0;
  /// The scale of their sharp core, which carries the information; `sigma` if they are Gaussian.
  double core = 0;
  int inliers = 0;
  /// The loss that a refit should use.
  Loss loss = {};

  /// At this, a model that fits the core scores above one that only gathers more rows. Tuned.
  double sharp_threshold() const { return 1.6 * core; }
};

/// A sigma from few values is itself unsure. This widens a gate on it as Student's t would.
inline double student_factor(double spare_values) { return 1 + 3 / spare_values; }

/// What is known of the noise of matches before it is measured.
struct NoisePrior {
  Problem::Shape shape;
  int rows;
  /// The chance that an outlier lies within a radius, over that radius to the power `dimensions`.
  double chance_at_one;
  /// The diagonal of the image.
  double diagonal;
  /// Bounds on sigma. The lower one wins.
  double least;
  double most;
};

/// Estimates a sharp core and heavy tails from the consensus, allowing for its truncation. The
/// consensus starts as the rows within `window`, widens while that makes it more significant, and
/// then narrows until it agrees with its own gate.
Noise estimate_match_noise(std::span<const float> squared, double window, const NoisePrior& prior);

/// Fits Gaussian inliers on clutter that is even near the model, by expectation-maximisation from a
/// first `sigma`. The loss is least squares on the rows that are more likely inliers than not.
Noise estimate_mixture(std::span<const double> residuals, const Problem::Shape& shape, double sigma,
                       double least_sigma);

}  // namespace tiepoint
