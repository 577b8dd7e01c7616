#pragma once

namespace tiepoint {

/// The samples needed to draw a clean one with probability `confidence`: ⌈ln(1−P) / ln(1−wˢ)⌉.
/// A whole number, but often too large for an integer, and infinite where there are no inliers.
double required_trials(double inlier_ratio, int sample_size, double confidence);

/// σ√χ²_d(1−α): the distance that all but a share `alpha` of residuals stay within, where each of
/// their `dimensions` components is Gaussian with deviation `sigma`.
double chi_squared_gate(double sigma, int dimensions, double alpha);

}  // namespace tiepoint
