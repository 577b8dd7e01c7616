#pragma once

#include <opencv2/core/mat.hpp>

#include "tiepoint/estimate/opencv_arguments.h"

namespace tiepoint {

/// A stand-in for cv::findHomography, with its arguments and results: a CV_64F matrix, or an empty
/// one where the matches support none, and an Nx1 CV_8U mask.
cv::Mat findHomography(cv::InputArray srcPoints, cv::InputArray dstPoints,
                       int method = OpenCvArguments().method,
                       double ransacReprojThreshold = OpenCvArguments().threshold,
                       cv::OutputArray mask = cv::noArray(),
                       int maxIters = OpenCvArguments().max_iterations,
                       double confidence = OpenCvArguments().confidence);

cv::Mat findHomography(cv::InputArray srcPoints, cv::InputArray dstPoints, cv::OutputArray mask,
                       int method = OpenCvArguments().method,
                       double ransacReprojThreshold = OpenCvArguments().threshold);

}  // namespace tiepoint
