#include "tiepoint/ransac/residuals.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/ransac/residuals.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

using Floats = Lanes<float>;

template <std::size_t N>
HWY_INLINE std::array<int, N> count_each(std::span<const float> squared,
                                         std::array<double, N> thresholds) {
  const hn::RebindToSigned<Floats::Tag> tag;
  std::array<Floats, N> limits;
  std::array<hn::Vec<decltype(tag)>, N> sums;
  for (std::size_t k = 0; k < N; ++k) {
    limits[k] = thresholds[k] * thresholds[k];
    sums[k] = hn::Zero(tag);
  }
  const std::size_t end = squared.size();
#pragma GCC unroll 4
  for (std::size_t row = 0; row < end; row += Floats::kCount) {
    const Floats value = Floats::load(&squared[row]);
    for (std::size_t k = 0; k < N; ++k) {  // True is −1.
      const auto within = hn::RebindMask(tag, (value <= limits[k]).raw);
      sums[k] = hn::Sub(sums[k], hn::VecFromMask(tag, within));
    }
  }
  std::array<int, N> counts;
  for (std::size_t k = 0; k < N; ++k) counts[k] = hn::GetLane(hn::SumOfLanes(tag, sums[k]));
  return counts;
}

int count_one(std::span<const float> squared, double threshold) {
  return count_each<1>(squared, {threshold})[0];
}

std::array<int, 4> count_four(std::span<const float> squared, std::array<double, 4> thresholds) {
  return count_each(squared, thresholds);
}

SquareSum sum_plain(std::span<const float> squared, double threshold) {
  const Floats limit = threshold * threshold;
  Floats sum = 0;
  int count = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const Floats value = Floats::load(&squared[row]);
    sum += only(value <= limit, value);
    count += (value <= limit).count();
  }
  return {1.0 * count, sum.sum()};
}

SquareSum sum_weighted(std::span<const float> squared, double threshold, double sigma,
                       double odds) {
  constexpr double kFarthest = 60;  // The largest exponent that leaves room in a float.
  const Floats limit = threshold * threshold;
  const Floats rate = 0.5 / (sigma * sigma);
  Floats mass = 0;
  Floats squares = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const auto near = Floats::load(&squared[row]) <= limit;
    const Floats value = only(near, Floats::load(&squared[row]));
    const Floats growth = hn::Exp(Floats::Tag(), min(value * rate, kFarthest).raw);
    const Floats weight = only(near, 1 / (1 + odds * growth));
    mass += weight;
    squares += weight * value;
  }
  return {mass.sum(), squares.sum()};
}

Marked mark(double* __restrict residuals, std::size_t count, double threshold,
            std::uint8_t* __restrict inliers) {
  int within = 0;
  int missing = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double size = std::abs(residuals[i]);
    residuals[i] = size;
    inliers[i] = size <= threshold;
    within += size <= threshold;
    missing += std::isnan(size);
  }
  return {within, missing};
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(count_one);
HWY_EXPORT(count_four);
HWY_EXPORT(sum_plain);
HWY_EXPORT(sum_weighted);
HWY_EXPORT(mark);

int count_within(std::span<const float> squared, double threshold) {
  return HWY_DYNAMIC_DISPATCH(count_one)(squared, threshold);
}

std::array<int, 4> count_within_each(std::span<const float> squared,
                                     std::array<double, 4> thresholds) {
  return HWY_DYNAMIC_DISPATCH(count_four)(squared, thresholds);
}

SquareSum sum_within(std::span<const float> squared, double threshold) {
  return HWY_DYNAMIC_DISPATCH(sum_plain)(squared, threshold);
}

SquareSum sum_likely_inliers(std::span<const float> squared, double threshold, double sigma,
                             double odds) {
  return HWY_DYNAMIC_DISPATCH(sum_weighted)(squared, threshold, sigma, odds);
}

Marked mark_inliers(std::span<double> residuals, double threshold, std::uint8_t* inliers) {
  return HWY_DYNAMIC_DISPATCH(mark)(residuals.data(), residuals.size(), threshold, inliers);
}

std::vector<int> Residuals::rows(double threshold, int most) const {
  const int count = problem_.data().size();
  const auto limit = static_cast<float>(threshold * threshold);
  std::vector<int> found(std::min(count, most) + 1);
  int size = 0;
  for (int row = 0; row < count && size < most; ++row) {
    found[size] = row;
    size += squared_[row] <= limit;
  }
  found.resize(size);
  return found;
}

}  // namespace tiepoint
#endif
