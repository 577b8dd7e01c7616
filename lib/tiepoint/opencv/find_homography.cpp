#include "tiepoint/opencv/find_homography.h"

#include <stdexcept>

namespace tiepoint {
namespace {

Points<2> to_points(cv::InputArray array, const std::string& name) {
  cv::Mat values;
  array.getMat().convertTo(values, CV_64F);
  if (values.empty()) return {};
  if (const int rows = values.checkVector(2); rows >= 0) {
    return Points<2>::Map(values.ptr<double>(), rows, 2);
  }
  if (const int rows = values.checkVector(3); rows >= 0) {
    const auto homogeneous = Points<3>::Map(values.ptr<double>(), rows, 3).array();
    return homogeneous.leftCols<2>().colwise() / homogeneous.col(2);
  }
  throw std::invalid_argument(name +
                              " holds no 2D points; give a vector of points or an Nx2 matrix");
}

}  // namespace

cv::Mat findHomography(cv::InputArray srcPoints, cv::InputArray dstPoints, int method,
                       double ransacReprojThreshold, cv::OutputArray mask, int maxIters,
                       double confidence) {
  const auto estimate = find_homography_as_opencv(
      to_points(srcPoints, "srcPoints"), to_points(dstPoints, "dstPoints"),
      {method, ransacReprojThreshold, maxIters, confidence});
  if (mask.needed()) cv::Mat(estimate.inliers).copyTo(mask);
  if (!estimate.ok()) return {};
  cv::Mat matrix(3, 3, CV_64F);
  Points<3>::Map(matrix.ptr<double>(), 3, 3) = *estimate.model;
  return matrix;
}

cv::Mat findHomography(cv::InputArray srcPoints, cv::InputArray dstPoints, cv::OutputArray mask,
                       int method, double ransacReprojThreshold) {
  return findHomography(srcPoints, dstPoints, method, ransacReprojThreshold, mask);
}

}  // namespace tiepoint
