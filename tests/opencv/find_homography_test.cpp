#include "tiepoint/opencv/find_homography.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

#include "tiepoint/core/random.h"

namespace tiepoint {
namespace {

constexpr int kRansac = 8;

TEST(FindHomography, TakesAndReturnsWhatOpenCvDoes) {
  Random random(1);
  const auto pixel = [&] { return cv::Point2f(random.below(640), random.below(480)); };
  std::vector<cv::Point2f> a;
  std::vector<cv::Point2f> b;
  for (int row = 0; row < 60; ++row) {
    a.push_back(pixel());
    b.push_back(row < 40 ? a.back() + cv::Point2f(12, -7) : pixel());
  }
  const cv::Mat wanted(cv::Matx33d(1, 0, 12, 0, 1, -7, 0, 0, 1));
  std::vector<unsigned char> mask;
  EXPECT_LT(cv::norm(findHomography(a, b, kRansac, 3.0, mask), wanted), 1e-6);
  EXPECT_EQ(mask.size(), 60U);
  EXPECT_EQ(cv::countNonZero(mask), 40);
  EXPECT_LT(cv::norm(findHomography(cv::Mat(a).reshape(1), b), wanted), 1e-6);

  for (cv::Point2f& point : b) point = pixel();
  EXPECT_TRUE(findHomography(a, b, mask, kRansac).empty());
  EXPECT_EQ(cv::countNonZero(mask), 0);
  EXPECT_THROW(findHomography(a, b, 3), std::invalid_argument);
}

}  // namespace
}  // namespace tiepoint
