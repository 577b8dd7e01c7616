#include "tiepoint/estimate/estimate.h"

#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/estimate/estimate.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

std::pair<int, int> classify_rows(double* __restrict residuals, std::size_t count, double threshold,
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

HWY_EXPORT(classify_rows);

int Evidence::mark_inliers() {
  inliers.resize(residuals.size());
  const auto [within, missing] = HWY_DYNAMIC_DISPATCH(classify_rows)(
      residuals.data(), residuals.size(), threshold, inliers.data());
  inlier_count = within;
  return missing;
}

void Evidence::clear_rows(int rows) {
  inliers.assign(rows, 0);
  residuals.assign(rows, std::nan(""));
  inlier_count = 0;
}

}  // namespace tiepoint
#endif
