#include "tiepoint/ransac/scoring.h"

#include <numbers>
#include <vector>

#include "tiepoint/ransac/statistics.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/ransac/scoring.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

using Floats = Lanes<float>;

HWY_INLINE Floats exp(Floats x) { return hn::Exp(Floats::Tag(), x.raw); }

// Each gain is 1 at u = 0, where u is the squared residual over the squared threshold.

struct CountGain {
  HWY_INLINE Floats operator()(Floats /*u*/) const { return 1; }
};

/// MSAC (Torr and Zisserman 2000).
struct MsacGain {
  HWY_INLINE Floats operator()(Floats u) const { return 1 - u; }
};

/// MAGSAC++ (Barath et al. 2020): the likelihood marginalised over every noise level up to the
/// threshold's. Its weight for 4D matches is Γ(3/2, x) − Γ(3/2, X), with x = uX and X = 3.64²/2.
/// The loss is the integral of that, x (Γ(3/2, x) − Γ(3/2, X)) + γ(5/2, x).
struct MagsacGain {
  static constexpr double kEnd = 3.64 * 3.64 / 2;
  static constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;

  /// Γ(3/2, x) = e⁻ˣ√x + ½√π erfc(√x), with Abramowitz and Stegun's 7.1.25 for erfc.
  static HWY_INLINE Floats upper_gamma(Floats root, Floats decay) {
    const Floats t = 1 / (1 + 0.47047 * root);
    return decay * (root + kHalfRootPi * t * (0.3480242 + t * (0.7478556 * t - 0.0958798)));
  }

  static HWY_INLINE Floats loss(Floats x) {
    const Floats root = sqrt(x);
    const Floats decay = exp(-x);
    const Floats upper = upper_gamma(root, decay);
    const Floats lower = 1.5 * (kHalfRootPi - upper) - x * root * decay;
    return x * (upper - upper_gamma(std::sqrt(kEnd), std::exp(-kEnd))) + lower;
  }

  HWY_INLINE Floats operator()(Floats u) const { return 1 - loss(min(u, 1) * kEnd) / loss(kEnd); }
};

template <class Gain>
Support sum_gains(std::span<const float> squared, const float* weights, double threshold) {
  const Floats per_threshold = 1 / (threshold * threshold);
  Floats score = 0;
  Floats votes = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const Floats u = Floats::load(&squared[row]) * per_threshold;
    const Floats weight = Floats::load(weights + row);
    score += only(u <= 1, weight * Gain()(u));
    votes += only(u <= 1, weight);
  }
  return {score.sum(), threshold, votes.sum()};
}

Support score_at_threshold(Score score, std::span<const float> squared, const float* weights,
                           double threshold) {
  if (score == Score::msac) return sum_gains<MsacGain>(squared, weights, threshold);
  if (score == Score::magsac) return sum_gains<MagsacGain>(squared, weights, threshold);
  return sum_gains<CountGain>(squared, weights, threshold);
}

/// MLESAC (Torr and Zisserman 2000): the log likelihood of Gaussian inliers among uniform outliers,
/// less that of outliers alone, at the inlier share that EM finds. `peak` is the ratio of the two
/// densities at a residual of zero.
double mixture_likelihood(std::span<const float> squared, const float* weights, double sigma,
                          double peak) {
  constexpr int kIterations = 5;    // The paper reports two or three to converge.
  constexpr double kFarthest = 60;  // The largest exponent that leaves room in a float.
  std::vector<float> ratios(squared.size());
  Floats total = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const Floats exponent = Floats::load(&squared[row]) * (0.5 / (sigma * sigma));
    only(exponent < kFarthest, peak * exp(-min(exponent, kFarthest))).store(&ratios[row]);
    total += Floats::load(weights + row);
  }
  double share = 0.5;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    Floats inliers = 0;
    for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
      const Floats inlier = share * Floats::load(&ratios[row]);
      inliers += Floats::load(weights + row) * inlier / (inlier + (1 - share));
    }
    share = std::min(0.999F, inliers.sum() / total.sum());
  }
  Floats likelihood = 0;
  for (std::size_t row = 0; row < squared.size(); row += Floats::kCount) {
    const Floats density = share * Floats::load(&ratios[row]) + (1 - share);
    likelihood += Floats::load(weights + row) * Floats(hn::Log(Floats::Tag(), density.raw));
  }
  return likelihood.sum();
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(score_at_threshold);
HWY_EXPORT(mixture_likelihood);

ThresholdScoring::ThresholdScoring(Score score, double threshold, int dimensions, double alpha,
                                   double outlier_range)
    : score_(score),
      threshold_(threshold),
      dimensions_(dimensions),
      sigma_(threshold / chi_squared_gate(1, dimensions, alpha)),
      outlier_range_(outlier_range) {}

Support ThresholdScoring::evaluate(std::span<const float> squared, const Dataset& data) const {
  Support support =
      HWY_DYNAMIC_DISPATCH(score_at_threshold)(score_, squared, data.weights(), threshold_);
  if (score_ == Score::mlesac) {
    const double peak =
        std::pow(outlier_range_ / (sigma_ * std::sqrt(2 * std::numbers::pi)), dimensions_);
    support.score = HWY_DYNAMIC_DISPATCH(mixture_likelihood)(squared, data.weights(), sigma_,
                                                             std::min(peak, 1e30));
  }
  return support;
}

}  // namespace tiepoint
#endif
