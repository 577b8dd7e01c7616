#pragma once

#include <span>

namespace tiepoint {

/// The scale of the inliers' residuals, in each of their dimensions.
struct Noise {
  /// From their RMS, so that a gate on it keeps the heavy tails of real matches.
  double sigma = 0;
  /// From their median: the scale of the sharp core, which carries the information.
  double core = 0;
  /// The rows within the gate.
  int inliers = 0;
};

struct NoiseModel {
  int dimensions;
  /// The degrees of freedom that the fit took from the residuals.
  int freedoms;
  int rows;
  /// The chance that an outlier lies within a radius, over that radius to the power `dimensions`.
  double chance_at_one;
  /// Bounds on sigma.
  double least;
  double most;
};

/// Estimates the noise from the consensus, allowing for its truncation. The consensus starts as the
/// rows within `threshold`, widens while that makes it more significant, and then narrows until it
/// agrees with its own gate.
Noise estimate_noise(std::span<const float> squared, double threshold, const NoiseModel& model);

/// How many of the squared residuals, whose number is padded, lie within `threshold`.
int count_within(std::span<const float> squared, double threshold);

}  // namespace tiepoint
