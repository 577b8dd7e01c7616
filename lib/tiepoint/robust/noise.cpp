#include "tiepoint/robust/noise.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tiepoint/ransac/nfa.h"
#include "tiepoint/ransac/residuals.h"

namespace tiepoint {
namespace {

// For Gaussian residuals of 1 and 2 dimensions and a sigma of 1: the gate that keeps 99.9% of them,
// the share of their variance inside it, and their median.
constexpr std::array kGate = {3.2905, 3.7169};
constexpr std::array kVarianceKept = {0.9883, 0.9931};
constexpr std::array kMedian = {0.6745, 1.1774};

/// A quantile of the residuals within `threshold`, to a few percent; no less than threshold / 32.
double quantile_within(std::span<const float> squared, double threshold, double share) {
  const int count = count_within(squared, threshold);
  double low = threshold / 32;
  double high = threshold;
  for (int halving = 0; halving < 5; ++halving) {
    const double middle = std::sqrt(low * high);
    (count_within(squared, middle) > share * count ? high : low) = middle;
  }
  return std::sqrt(low * high);
}

/// Of `threshold` and its doubles, the one whose consensus is most significant. Widening only while
/// the RMS grows would run away along the near misses of a repeating pattern.
double most_significant(std::span<const float> squared, double threshold, double widest,
                        const NoisePrior& prior) {
  double best = threshold;
  double highest = 0;
  for (int worse = 0; threshold <= widest && worse < 2; threshold *= 2) {
    const Chance chance{prior.rows, prior.shape.fitted_rows(),
                        prior.chance_at_one * std::pow(threshold, prior.shape.dimensions)};
    const double value = chance.significance(count_within(squared, threshold));
    worse = value > highest ? 0 : worse + 1;
    if (value > highest) best = threshold;
    highest = std::max(highest, value);
  }
  return best;
}

Noise core_and_tails(std::span<const float> squared, double window, const NoisePrior& prior) {
  // All tuned.
  constexpr int kRounds = 8;
  constexpr int kSettledWithinOneIn = 50;
  constexpr double kSharpestCore = 0.3;
  // If this share of the consensus lies in this part of its gate, the rest are strays.
  constexpr double kBulk = 0.8;
  constexpr double kBulkWidth = 0.1;
  const int dimensions = prior.shape.dimensions;
  const double gate = kGate[dimensions - 1];

  const double significant = most_significant(squared, window, gate * prior.most, prior);
  double threshold = 2 * significant;
  Noise noise{threshold / gate, threshold / gate};
  double correction = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto [count, squares] = sum_within(squared, threshold);
    const double spare = count * dimensions - prior.shape.freedoms;
    if (spare <= 0) break;
    correction = std::sqrt(count * dimensions / spare);
    const int before = std::exchange(noise.inliers, static_cast<int>(count));
    const double sigma = std::sqrt(squares / spare / kVarianceKept[dimensions - 1]);
    noise.sigma = std::max(prior.least, std::min(prior.most, sigma * student_factor(spare)));
    threshold = std::min(threshold, gate * noise.sigma);
    if (std::abs(noise.inliers - before) <= noise.inliers / kSettledWithinOneIn) break;
  }
  if (correction == 0) return noise;
  threshold = std::min(threshold, significant);
  noise.core = std::max(
      prior.least, correction * quantile_within(squared, threshold, 0.5) / kMedian[dimensions - 1]);
  if (noise.core >= kSharpestCore * noise.sigma) return noise;

  // Either a few strays make up the RMS, or whole-pixel coordinates put half the residuals at zero,
  // which is no sharp core.
  const double bulk = quantile_within(squared, threshold, kBulk);
  NoisePrior narrower = prior;
  narrower.most = std::max(prior.least, bulk);
  if (bulk < kBulkWidth * threshold && narrower.most < prior.most) {
    return core_and_tails(squared, 2 * bulk, narrower);
  }
  noise.core = kSharpestCore * noise.sigma;
  return noise;
}

/// Detectors' errors have a sharp core and heavy tails, which a narrow loss fits best. Where the
/// RMS shows no such tails, a wide one wastes less of the data. The numbers are tuned.
Loss loss_for(const Noise& noise, const NoisePrior& prior) {
  // Ratios of sigma to the core, and the scale of the loss at each, in cores.
  constexpr double kHeavyTails = 1.12;
  constexpr double kNoTails = 0.97;
  constexpr double kNarrowScale = 2;
  constexpr double kWideScale = 5;
  // With this many inliers the scale is doubled, as the core is itself unsure.
  constexpr double kFewInliers = 10;
  // What is left of very precise matches is the lens, which a map should average over the image:
  // up to so many cores, and so much of the diagonal.
  constexpr double kLensCores = 6;
  constexpr double kLensError = 5e-4;
  constexpr double kCutoffSigmas = 4;

  const double gaussian =
      std::clamp((kHeavyTails - noise.sigma / noise.core) / (kHeavyTails - kNoTails), 0.0, 1.0);
  double scale = std::lerp(kNarrowScale, kWideScale, gaussian) * noise.core *
                 (1 + kFewInliers / std::max(1, noise.inliers));
  if (prior.shape.dimensions == 2) {
    scale = std::max(scale, std::min(kLensCores * noise.core, kLensError * prior.diagonal));
  }
  return {scale, std::max(2 * scale, kCutoffSigmas * noise.sigma)};
}

}  // namespace

Noise estimate_match_noise(std::span<const float> squared, double window, const NoisePrior& prior) {
  Noise noise = core_and_tails(squared, window, prior);
  noise.loss = loss_for(noise, prior);
  return noise;
}

}  // namespace tiepoint
