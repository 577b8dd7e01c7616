#include "tiepoint/estimate/opencv_arguments.h"

#include <fmt/core.h>

#include <numeric>
#include <stdexcept>

namespace tiepoint {

Estimate<Eigen::Matrix3d> find_homography_as_opencv(const PointsView<2>& a, const PointsView<2>& b,
                                                    const OpenCvArguments& arguments) {
  enum {
    kAllPoints = 0,
    kLmeds = 4,
    kRansac = 8,
    kRho = 16,
    kFirstUsac = 32,
    kProsac = 37,
    kLastUsac = 38
  };
  const int method = arguments.method;
  const bool automatic = method == kAllPoints || method == kLmeds;
  if (!automatic && method != kRansac && method != kRho &&
      (method < kFirstUsac || method > kLastUsac)) {
    throw std::invalid_argument(fmt::format(
        "method is {}; give 0, or OpenCV's LMEDS, RANSAC, RHO or one of its USAC constants",
        method));
  }
  if (a.rows() < 4) {
    throw std::invalid_argument(
        fmt::format("there are {} matches; a homography needs 4", a.rows()));
  }
  RansacOptions options{.confidence = arguments.confidence, .max_trials = arguments.max_iterations};
  if (!automatic) {
    options.threshold = arguments.threshold > 0 ? arguments.threshold : OpenCvArguments().threshold;
  }
  std::vector<double> quality(method == kRho || method == kProsac ? a.rows() : 0);
  std::iota(quality.rbegin(), quality.rend(), 0.0);
  return find_homography(a, b, {quality}, options);
}

}  // namespace tiepoint
