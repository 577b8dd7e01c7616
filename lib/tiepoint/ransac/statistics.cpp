#include "tiepoint/ransac/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <stdexcept>

namespace tiepoint {

double required_trials(double inlier_ratio, int sample_size, double confidence) {
  if (!(inlier_ratio >= 0 && inlier_ratio <= 1 && sample_size > 0 && confidence > 0 &&
        confidence < 1)) {
    throw std::invalid_argument(fmt::format(
        "inlier_ratio is {}, sample_size {} and confidence {}; give a ratio from 0 to 1, a size of "
        "at least 1, and a confidence between 0 and 1",
        inlier_ratio, sample_size, confidence));
  }
  // log1p, because 1 − wˢ rounds to 1 long before wˢ underflows.
  const double trials = std::log1p(-confidence) / std::log1p(-std::pow(inlier_ratio, sample_size));
  return std::max(1.0, std::ceil(trials));
}

double chi_squared_gate(double sigma, int dimensions, double alpha) {
  if (!(sigma >= 0 && dimensions > 0 && alpha > 0 && alpha < 1)) {
    throw std::invalid_argument(fmt::format(
        "sigma is {}, dimensions {} and alpha {}; give a sigma of 0 or more, at least 1 dimension, "
        "and an alpha between 0 and 1",
        sigma, dimensions, alpha));
  }
  // The general inverse takes microseconds, a large share of a whole estimate.
  using Quick = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  if (dimensions == 1) return sigma * std::sqrt(2.0) * boost::math::erfc_inv(alpha, Quick());
  if (dimensions == 2) return sigma * std::sqrt(-2 * std::log(alpha));
  return sigma * std::sqrt(2 * boost::math::gamma_q_inv(dimensions / 2.0, alpha, Quick()));
}

}  // namespace tiepoint
