#include "tiepoint/ransac/noise.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/ransac/noise.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// The number and the sum of the squared residuals within `threshold`.
std::pair<int, double> sum_within(std::span<const float> squared, double threshold) {
  using Floats = Lanes<float>;
  const Floats limit = threshold * threshold;
  Floats sum = 0;
  int count = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const Floats value = Floats::load(&squared[row]);
    sum += only(value <= limit, value);
    count += (value <= limit).count();
  }
  return {count, sum.sum()};
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(sum_within);

int count_within(std::span<const float> squared, double threshold) {
  return HWY_DYNAMIC_DISPATCH(sum_within)(squared, threshold).first;
}

namespace {

/// The median of the `count` residuals within `threshold`, to a few percent.
double median_within(std::span<const float> squared, double threshold, int count) {
  double low = threshold / 64;
  double high = threshold;
  for (int halving = 0; halving < 6; ++halving) {
    const double middle = std::sqrt(low * high);
    (2 * count_within(squared, middle) > count ? high : low) = middle;
  }
  return std::sqrt(low * high);
}

}  // namespace

Noise estimate_noise(std::span<const float> squared, double threshold, const NoiseModel& model) {
  // For residuals of 1, 2 and 3 dimensions: the gate that keeps 99.9% of them, the share of their
  // variance inside it, and their median, all for a sigma of 1.
  constexpr std::array kGate = {3.2905, 3.7169, 4.0331};
  constexpr std::array kVarianceKept = {0.9883, 0.9931, 0.9949};
  constexpr std::array kMedian = {0.6745, 1.1774, 1.5382};
  // Tails heavier than this are near misses and other structures, not noise.
  constexpr double kHeaviestTail = 2;
  constexpr int kRounds = 8;
  const int kind = model.dimensions - 1;

  Noise noise;
  double correction = 1;
  for (int round = 0; round < kRounds; ++round) {
    const auto [count, sum] = HWY_DYNAMIC_DISPATCH(sum_within)(squared, threshold);
    const int values = count * model.dimensions;
    const int spare = values - model.freedoms;
    if (spare <= 0) {
      if (round == 0) noise = {threshold / kGate[kind], threshold / kGate[kind], count};
      break;
    }
    correction = std::sqrt(1.0 * values / spare);
    const int before = std::exchange(noise.inliers, count);
    noise.sigma = std::sqrt(sum / spare / kVarianceKept[kind]);
    // A sigma from few values is itself unsure, which widens the gate as in Student's t.
    noise.sigma = std::clamp(noise.sigma * (1 + 3.0 / spare), model.least, model.most);
    threshold = kGate[kind] * noise.sigma;
    if (std::abs(count - before) <= count / 50) break;
  }
  if (noise.core > 0) return noise;
  noise.core = correction * median_within(squared, threshold, noise.inliers) / kMedian[kind];
  noise.core = std::max(model.least, noise.core);
  // The median of a few values says little.
  const double doubt = 1 + 20.0 / noise.inliers;
  noise.sigma = std::min(noise.sigma, kHeaviestTail * doubt * noise.core);
  return noise;
}

}  // namespace tiepoint
#endif
