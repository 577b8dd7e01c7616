#pragma once

#include "tiepoint/estimate/homography.h"

namespace tiepoint {

/// The arguments of cv::findHomography, for its stand-ins in C++ and Python.
struct OpenCvArguments {
  /// One of OpenCV's constants. It decides only whether the threshold applies, and whether the rows
  /// are sorted best first.
  int method = 0;
  double threshold = 3;
  /// 0 for Tiepoint's own budget.
  int max_iterations = 0;
  double confidence = 0.995;
};

/// Throws for fewer than four matches, as OpenCV does.
Estimate<Eigen::Matrix3d> find_homography_as_opencv(const PointsView<2>& a, const PointsView<2>& b,
                                                    const OpenCvArguments& arguments);

}  // namespace tiepoint
