#include "tiepoint/ransac/noise.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/ransac/noise.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

int count_below(std::span<const float> squared, double threshold) {
  using Floats = Lanes<float>;
  const hn::RebindToSigned<Floats::Tag> integers;
  const Floats limit = threshold * threshold;
  auto count = hn::Zero(integers);
#pragma GCC unroll 4
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const auto within = hn::RebindMask(integers, (Floats::load(&squared[row]) <= limit).raw);
    count = hn::Sub(count, hn::VecFromMask(integers, within));  // True is −1.
  }
  return hn::GetLane(hn::SumOfLanes(integers, count));
}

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

HWY_EXPORT(count_below);
HWY_EXPORT(sum_within);

int count_within(std::span<const float> squared, double threshold) {
  return HWY_DYNAMIC_DISPATCH(count_below)(squared, threshold);
}

namespace {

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

/// Of `threshold` and its multiples, the one whose consensus is least likely by chance. Widening
/// only while the RMS grows would run away along the near misses of a repeating pattern.
double most_telling(std::span<const float> squared, double threshold, double widest,
                    const NoiseModel& model) {
  const double rows = model.rows;
  const double fitted = 1.0 * model.freedoms / model.dimensions;
  const auto surprise = [&](double count, double radius) {  // Chernoff's bound on the binomial.
    const double chance = model.chance_at_one * std::pow(radius, model.dimensions);
    const double hits = count - fitted;
    const double misses = std::max(1e-9, rows - count);
    if (hits <= chance * (rows - fitted)) return 0.0;
    return hits * std::log(hits / ((rows - fitted) * chance)) +
           misses * std::log(misses / ((rows - fitted) * (1 - chance)));
  };
  double best = threshold;
  double highest = 0;
  for (int worse = 0; threshold <= widest && worse < 2; threshold *= 2) {
    const double value = surprise(count_within(squared, threshold), threshold);
    worse = value > highest ? 0 : worse + 1;
    if (value > highest) best = threshold;
    highest = std::max(highest, value);
  }
  return best;
}

}  // namespace

Noise estimate_noise(std::span<const float> squared, double threshold, const NoiseModel& model) {
  // For residuals of 1, 2 and 3 dimensions: the gate that keeps 99.9% of them, the share of their
  // variance inside it, and their median, all for a sigma of 1.
  constexpr std::array kGate = {3.2905, 3.7169, 4.0331};
  constexpr std::array kVarianceKept = {0.9883, 0.9931, 0.9949};
  constexpr std::array kMedian = {0.6745, 1.1774, 1.5382};
  constexpr int kRounds = 8;
  constexpr double kSharpest = 0.3;
  const int kind = model.dimensions - 1;

  const double telling = most_telling(squared, threshold, kGate[kind] * model.most, model);
  threshold = 2 * telling;
  Noise noise{threshold / kGate[kind], threshold / kGate[kind], 0};
  double correction = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto [count, sum] = HWY_DYNAMIC_DISPATCH(sum_within)(squared, threshold);
    const int spare = count * model.dimensions - model.freedoms;
    if (spare <= 0) break;
    correction = std::sqrt(1.0 * count * model.dimensions / spare);
    const int before = std::exchange(noise.inliers, count);
    // A sigma from few values is itself unsure, which widens the gate as in Student's t.
    const double sigma = std::sqrt(sum / spare / kVarianceKept[kind]) * (1 + 3.0 / spare);
    noise.sigma = std::clamp(sigma, model.least, model.most);
    threshold = std::min(threshold, kGate[kind] * noise.sigma);
    if (std::abs(count - before) <= count / 50) break;
  }
  if (correction == 0) return noise;
  threshold = std::min(threshold, telling);
  noise.core =
      std::max(model.least, correction * quantile_within(squared, threshold, 0.5) / kMedian[kind]);
  if (noise.core < kSharpest * noise.sigma) {
    // Either a few outliers make up the RMS, or whole-pixel coordinates put half the residuals at
    // zero, which is no sharp core.
    const double most = quantile_within(squared, threshold, 0.8);
    if (most < 0.1 * threshold) {
      NoiseModel narrower = model;
      narrower.most = std::max(model.least, most);
      if (narrower.most < model.most) return estimate_noise(squared, 2 * most, narrower);
    }
    noise.core = kSharpest * noise.sigma;
  }
  return noise;
}

}  // namespace tiepoint
#endif
