#pragma once

#include <Eigen/Geometry>
#include <opencv2/imgproc.hpp>

namespace tiepoint::testing {

/// Grey clouds with detail at every scale.
inline cv::Mat texture(cv::Size size, int seed = 1) {
  cv::RNG random(seed);
  cv::Mat sum(size, CV_32F, 128);
  for (int grain = 3; grain < 100; grain *= 2) {
    cv::Mat noise(size / grain + cv::Size(2, 2), CV_32F);
    random.fill(noise, cv::RNG::NORMAL, 0, 18);
    cv::resize(noise, noise, size, 0, 0, cv::INTER_CUBIC);
    sum += noise;
  }
  sum.convertTo(sum, CV_8U);
  return sum;
}

/// Like `cv::Mat::forEach`, but on the calling thread, which ThreadSanitizer can follow.
template <class Pixel>
void for_each_pixel(cv::Mat& picture, const auto& visit) {
  for (int y = 0; y < picture.rows; ++y) {
    for (int x = 0; x < picture.cols; ++x) visit(picture.at<Pixel>(y, x), x, y);
  }
}

inline cv::Mat colour_texture(cv::Size size) {
  cv::Mat colour;
  cv::merge(std::vector{texture(size, 1), texture(size, 2), texture(size, 3)}, colour);
  return colour;
}

inline cv::Mat warped(const cv::Mat& a, const Eigen::Matrix3d& b_from_a) {
  cv::Mat b;
  cv::warpPerspective(a, b, cv::Matx33d(b_from_a.data()).t(), a.size(), cv::INTER_CUBIC);
  return b;
}

inline Eigen::Vector2d mapped(const Eigen::Matrix3d& b_from_a, const Eigen::Vector2d& point) {
  return (b_from_a * point.homogeneous()).hnormalized();
}

/// The largest distance between two maps, over the middle half of a picture.
inline double gap(const Eigen::Matrix3d& found, const Eigen::Matrix3d& truth, cv::Size size) {
  double largest = 0;
  for (const double x : {0.25, 0.75}) {
    for (const double y : {0.25, 0.75}) {
      const Eigen::Vector2d point(x * size.width, y * size.height);
      largest = std::max(largest, (mapped(found, point) - mapped(truth, point)).norm());
    }
  }
  return largest;
}

inline double mean_difference(const cv::Mat& a, const cv::Mat& b) {
  return cv::norm(a, b, cv::NORM_L1) / static_cast<double>(a.total() * a.channels());
}

}  // namespace tiepoint::testing
